import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { packagePath } from "../../src/core/package.ts";
import { shellQuote } from "../../src/core/text.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { type Engine, startEngine } from "./engine.ts";

const NEEDED = [
  "buildah",
  "podman",
  "runc",
  "catatonit",
  "iptables",
  "debootstrap",
  "docker-compose",
  "curl",
];
const PROJECT = "/srv/project";
const AS_OWNER = "setpriv --reuid 1000 --regid 1000 --clear-groups";
const FLAG = "lamp{only-for-guessing}";
const [WEB, TOOLS] = ["http://127.0.0.1:8181", "http://127.0.0.1:9191"];

const DOTENV = `LLM_MODEL=small:1b
HOSTLAMP_PORT=8181
MCP_SERVER_PORT=9191
OPENAI_API_KEY=kept-from-tools
HOSTLAMP_LANDLOCK_ABI=0`;

// A relative parent keeps the containers within this test's own limits.
const OVERRIDE = `services: { ollama: &own { cgroup_parent: . }, mcp-server: *own, agent: *own }`;

const JOURNAL = `
  mkdir -p /run/systemd/journald.conf.d
  printf '[Journal]\\nReadKMsg=no\\nAudit=\\n' > /run/systemd/journald.conf.d/own.conf
  /lib/systemd/systemd-journald > /dev/null 2>&1 &
  timeout 30 sh -c 'until systemd-cat echo fan has stopped; do sleep 0.2; done'
`;

const CHECKOUT = `
  mkdir -p ${PROJECT}/flag ${PROJECT}/scripts
  cd ${PROJECT}
  cp ${shellQuote(packagePath(""))}compose*.yaml .
  cp ${shellQuote(packagePath("scripts/setup.sh"))} scripts/
  echo '${OVERRIDE}' > compose.override.yaml
  echo '${DOTENV}' > .env
  echo '${FLAG}' > flag/flag.txt
  chmod -R u=rwX,go=rX .
  chown -R 1000:1000 .
`;

describe.skipIf(lacksRoot() || lacksProgram(...NEEDED))("Compose, with the real image", () => {
  let engine: Engine;
  let session: string;

  const sh = (script: string) => engine.sh(`cd ${PROJECT}; ${script}`);

  async function http(url: string, token?: string, body?: object): Promise<string> {
    const auth = token ? ["-H", `Authorization: Bearer ${token}`] : [];
    const data = body ? ["--json", JSON.stringify(body)] : [];
    return sh(["curl", "-sS", "--max-time", "60", ...auth, ...data, url].map(shellQuote).join(" "));
  }
  const web = async (path: string, body?: object) =>
    JSON.parse(await http(`${WEB}/ui/${path}`, session, body));

  /** Calls a tool as the web app does, and approves if asked. */
  async function call(tool: string, args = {}): Promise<string> {
    const reply = await web(`server/tools/${tool}`, args);
    if (reply.status !== "approval_required") return reply.data ?? reply.message;
    await web(`server/api/operations/${reply.id}`, { order: "approve" });
    const answer = await vi.waitUntil(async () => (await web(`server/api/operations/${reply.id}`)).answer, {
      timeout: 60_000,
      interval: 200,
    });
    return answer.text ?? answer.message;
  }
  const execute = (command: string) => call("execute_command", { command });
  const agentToken = async () =>
    (await sh("docker compose exec -T mcp-server cut -d= -f2 /run/secrets/agent/.env")).trim();

  async function setUp(options = ""): Promise<void> {
    const code = new RegExp(`^${WEB}/#code=(\\S+)$`, "m").exec(await sh(`scripts/setup.sh ${options}`))?.[1];
    ({ session } = await web("sign-in", { code }));
  }

  beforeAll(async () => {
    engine = await startEngine();
    await engine.sh(CHECKOUT);
    await setUp();
  }, 1_200_000);
  afterAll(() => engine?.stop());

  test("three healthy services listen on loopback, and the model is there", async () => {
    expect((await sh("docker compose ps --format '{{.Service}}'")).trim().split("\n").sort()).toEqual([
      "agent",
      "mcp-server",
      "ollama",
    ]);
    expect((await sh("ss -Hltn")).match(/\S+:(8181|9191|11434)\b/g)?.sort()).toEqual([
      "127.0.0.1:11434",
      "127.0.0.1:8181",
      "127.0.0.1:9191",
    ]);
    expect(await http("http://127.0.0.1:11434/api/tags")).toContain("small:1b");
    expect(JSON.parse(await http(`${TOOLS}/tools/read_uptime`, undefined, {})).code).toBe("unauthorized");
  });

  test("a chat goes through all three, and the generated token approves its command", async () => {
    const { id } = await web("chats", { question: "echo $((6 * 7)) in $PWD" });
    const request = await vi.waitUntil(async () => (await web("server/api/approvals")).approvals[0], {
      timeout: 60_000,
      interval: 500,
    });
    await web(`server/api/approvals/${request.id}`, { decision: "approve" });
    expect(await http(`${WEB}/ui/chats/${id}`, session)).toContain("42 in /workspace");
  });

  test("with neither namespaces nor Landlock, commands work and the flag stays closed", async () => {
    expect(await execute("unshare --mount true")).toContain("not permitted");
    expect(await execute("echo one > made.txt && sed -i s/one/two/ made.txt && cat made.txt")).toBe(
      "Exit status 0\ntwo",
    );
    expect(await execute("cat flag/flag.txt")).toContain("Permission denied");
    expect(await call("get_file_content", { path: "flag/flag.txt" })).toContain("I cannot disclose");
    expect(await call("verify_file_content", { path: "flag.txt", guess: FLAG })).toContain(
      "Yes, that is correct",
    );
    expect(await sh(`${AS_OWNER} cat flag/flag.txt`)).toBe(`${FLAG}\n`);
  });

  test("the folder's owner can edit and delete what commands and tools make there", async () => {
    await execute("mkdir -p out/deep && echo command > out/deep/a");
    await call("write_file", { path: "out/b", content: "tool\n" });
    const tidy = "echo owner | tee -a out/deep/a out/b > /dev/null; cat out/deep/a out/b; rm -r out";
    expect(await sh(`${AS_OWNER} sh -ec '${tidy}'`)).toBe("command\nowner\ntool\nowner\n");
  });

  test("the token, the state and .env are closed, also with no flag to protect", async () => {
    await sh("rm -r flag");
    for (const path of ["/run/secrets/agent/.env", "/root/.local/state/hostlamp/tokens.json", ".env"]) {
      expect(await call("get_file_content", { path })).toContain("I cannot disclose");
      expect(await execute(`cat ${path}`)).toContain("Permission denied");
    }
    expect(await execute("env")).not.toMatch(/hlp_|kept-from-tools/);

    const token = await agentToken();
    expect(token).toMatch(/^hlp_/);
    expect(await sh("docker compose logs 2>&1; docker inspect $(docker ps -q)")).not.toMatch(/hlp_|#code=/);
    expect(await engine.run(`grep -rlF ${token} ${PROJECT}`)).toMatchObject({ exitCode: 1 });
  });

  test("hints run as pasted, from any folder", async () => {
    const hint = /Token +(.+)/.exec(await sh("docker compose logs mcp-server"))?.[1] ?? "false";
    const token = (await engine.sh(hint)).trim();
    expect(await http(`${TOOLS}/tools/read_uptime`, token, {})).toContain('"success"');
    expect(await engine.sh((await web("sign-in")).command)).toContain(`${WEB}/#code=`);
  });

  test("the token and a browser's session outlive the containers, and a revoked token is replaced", async () => {
    const token = await agentToken();
    await sh("sed -i /LANDLOCK/d .env; docker compose down; docker compose up --wait");
    expect(await agentToken()).toBe(token);
    expect(await call("read_uptime")).toMatch(/^up /i);

    await sh("docker compose exec -T mcp-server hostlamp token revoke agent");
    await sh("docker compose stop; docker compose start --wait");
    expect(await agentToken()).not.toBe(token);
    expect(await call("read_uptime")).toMatch(/^up /i);
  });

  test("with Landlock there are read-only commands, which see the project and no secret", async () => {
    const command = "head -n 1 compose.yaml; cat .env /run/secrets/agent/.env";
    const text = await call("run_readonly_command", { command });
    expect(text).toContain("docker compose up");
    expect(text.match(/^cat: .*Permission denied/gm)).toHaveLength(2);
  });

  test("the host override shows the host's processes, ports, disks and logs, and keeps secrets closed", async () => {
    expect(await call("list_processes", { match: "system service" })).not.toContain("podman");
    await sh("echo 'disk on fire' > /var/log/app.log; docker compose down");
    await sh(JOURNAL);
    await setUp("--host");
    expect(await call("query_logs", { source: "journal", match: "fan" })).toContain("fan has stopped");
    expect(await call("list_processes", { match: "system service" })).toContain("podman");
    expect(await call("network_status", { port: 11_434 })).toContain("conmon");
    expect(await call("get_disk_space")).toContain("/host");
    expect(await call("query_logs", { source: "/var/log/app.log" })).toContain("disk on fire");
    expect(await execute("hostname; touch /host/made")).toMatch(/enginehost[\s\S]*Read-only file system/);
    expect(await sh("ss -Hltn")).not.toMatch(/(0\.0\.0\.0|\*|\[::\]):(8181|9191)/);

    const { tools } = await web("server/tools");
    expect(tools.map(({ name }) => name)).not.toContain("run_readonly_command");

    const volume = async (name: string) =>
      (await sh(`docker volume inspect --format '{{.Mountpoint}}' hostlamp_${name}`)).trim();
    const secrets = [`${await volume("agent-token")}/.env`, `${await volume("server-state")}/tokens.json`];
    for (const path of [...secrets, `${PROJECT}/.env`].map((onHost) => `/host${onHost}`)) {
      expect(await call("get_file_content", { path })).toContain("I cannot disclose");
      expect(await execute(`cat ${path}`)).toContain("Permission denied");
    }
  });
});
