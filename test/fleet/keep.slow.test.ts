// A set with confirm_seconds on another host. Here is the account `plain`, and there is root, behind a real sshd.
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";

const HERE = { user: "plain" };
const FILE = "/etc/ssh/sshd_config.d/trial.conf";

// Connections are shared, as many people have it. One that is open outlives a lock-out.
const FURNISH = `
  mkdir -p ~/.ssh ~/.config/hostlamp
  ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
  printf 'StrictHostKeyChecking no\\nLogLevel ERROR\\nControlMaster auto\\nControlPath ~/.ssh/shared\\nControlPersist 600\\n' > ~/.ssh/config
  chmod 600 ~/.ssh/config
  echo 'hosts = [{ name = "web1", address = "root@127.0.0.1" }]' > ~/.config/hostlamp/config.toml`;

describe.skipIf(lacksContainers())("a change to another host's sshd", () => {
  let host: Container;
  beforeAll(async () => {
    host = await startContainer();
    await host.sh(FURNISH, HERE);
    await host.sh(`
      install -D -m 600 /home/plain/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
      usermod -p '*' root; systemctl start ssh`);
  });
  afterEach(() => host.sh(`rm -f ${FILE}`));
  afterAll(() => host?.stop());

  const hostlamp = (...args: string[]) => host.run(["hostlamp", ...args], HERE);
  const isInPlace = async () => (await host.run(["test", "-e", FILE])).exitCode === 0;

  /** Gives the id here of a set that is applied there, and waits to be kept. */
  async function applied(content: string, seconds: number): Promise<string> {
    const questions: string[] = [];
    const { call, client } = await connectClient(host.commandLine(["hostlamp", "mcp"], HERE), {
      onQuestion: (message) => questions.push(message) && YES,
    });
    const steps = [
      { action: "write", path: FILE, content },
      { action: "reload", name: "ssh" },
    ];
    const args = { host: "web1", title: "Try it", steps, confirm_seconds: seconds };
    let { text } = await call("apply_changes", args);
    for (let round = 0; round < 3 && text.startsWith("Still running"); round++)
      ({ text } = await call("apply_changes", args));
    await client.close();
    expect(text).toMatch(/^Applied for now.*On web1: Try it/);
    expect(questions).toEqual([expect.stringContaining(`taken back after ${seconds} s`)]);
    expect(await isInPlace()).toBe(true);
    return /operation (\w{8})/.exec(text)?.[1] as string;
  }

  test("stays once it is kept here", async () => {
    const { stdout, exitCode } = await hostlamp(
      "operations",
      await applied("MaxSessions 9\n", 120),
      "--keep",
    );
    expect([stdout, exitCode]).toEqual([expect.stringMatching(/On web1: Applied\..*: done/s), 0]);
    expect(await isInPlace()).toBe(true);
    await host.until("! systemctl list-units --all --no-legend 'hostlamp-operation-*' | grep -q .");
  });

  test("is taken back by a Stop here, even if it has locked us out", async () => {
    const { stdout } = await hostlamp("operations", await applied("DenyUsers root\n", 120), "--stop");
    expect(stdout).toMatch(/NOT APPLIED.*the user stopped it.*Reloaded ssh/s);
    expect(await isInPlace()).toBe(false);
  });

  test("is taken back when nobody answers", async () => {
    const id = await applied("DenyUsers root\n", 6);
    await host.until(`[ ! -e ${FILE} ]`);
    await host.until(`su plain -c 'hostlamp operations ${id}' | grep -q 'failed: .*did not keep it'`);
  });

  test("is not kept if ssh would no longer let us in, and the person is told why", async () => {
    const { stdout, exitCode } = await hostlamp(
      "operations",
      await applied("DenyUsers root\n", 15),
      "--keep",
    );
    expect(stdout).toMatch(/Not kept yet.*refused the key.*NOT APPLIED.*did not keep it/s);
    expect([exitCode, await isInPlace()]).toEqual([1, false]);
  });
});
