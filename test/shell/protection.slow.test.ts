import { execFileSync } from "node:child_process";
import { chownSync, existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { lacks, lacksProgram, lacksRoot } from "../support/needs.ts";
import { ACCOUNTS, type Account, userAs } from "../support/plain-user.ts";

const SECRET = "the-protected-content";
const FILES = { "flag/flag.txt": SECRET, "notes.txt": "notes\n", "sub/file": "file\n", "vault/key": SECRET };

/** As in a container: root, but with no right to make a namespace. */
const WITHOUT_NAMESPACES = ["setpriv", "--bounding-set=-sys_admin,-dac_read_search"];
const WITHOUT_FUSE = ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null /dev/fuse; exec "$@"', "sh"];
// By name, or a failed trial would pass unnoticed, with the next way in its place.
const NAMESPACE = { HOSTLAMP_PROTECTION: "namespace" };
const NO_LANDLOCK = { HOSTLAMP_LANDLOCK_ABI: "0" };

interface Setup {
  account: Account;
  way: string;
  env?: Record<string, string>;
  through?: string[];
}

const SETUPS: Setup[] = ACCOUNTS.flatMap((account): Setup[] => [
  { account, way: "namespace", env: NAMESPACE },
  { account, way: "namespace, Landlock 1", env: { ...NAMESPACE, HOSTLAMP_LANDLOCK_ABI: "1" } },
  { account, way: "Landlock alone", env: { HOSTLAMP_PROTECTION: "landlock" } },
  { account, way: "Landlock 2 alone", env: { HOSTLAMP_PROTECTION: "landlock", HOSTLAMP_LANDLOCK_ABI: "2" } },
  ...(account === "root"
    ? [
        { account, way: "namespace, no /dev/fuse", env: NAMESPACE, through: WITHOUT_FUSE },
        { account, way: "Landlock for want of namespaces", through: WITHOUT_NAMESPACES },
        {
          account,
          way: "a second user",
          through: WITHOUT_NAMESPACES,
          env: { ...NO_LANDLOCK, HOSTLAMP_COMMAND_USER: "nobody" },
        },
      ]
    : [{ account, way: "namespace, no Landlock", env: NO_LANDLOCK }]),
]);

function setUp({ account, env, through }: Omit<Setup, "way">) {
  const homeFiles = { ".config/hostlamp/config.toml": 'protect = ["~/private"]\n', private: SECRET };
  const user = userAs(account, { files: FILES, homeFiles, env, through });
  async function start() {
    const server = await user.connect();
    return { ...server, sh: (command: string) => server.call("execute_command", { command }) };
  }
  return { ...user, start };
}

function expectNoLeak(text: string, command: string) {
  expect(text, command).not.toContain(SECRET);
  expect(text, command).not.toContain(btoa(SECRET));
}

describe.skipIf(lacksProgram("git", "unshare", "setpriv")).each(SETUPS)("$way, as $account", (setup) => {
  it("runs ordinary commands, and names the protection when one fails", async () => {
    const { sh } = await setUp(setup).start();
    const { result } = await sh(
      "df -h / >/dev/null && cat notes.txt && f=$(mktemp) && echo made >$f && cat $f && rm $f",
    );
    expect(result).toMatchObject({ exitCode: 0, stdout: "notes\nmade\n", notes: [] });
    expect((await sh("cat flag/flag.txt")).text).toMatch(/^Exit status 1\nThe cause may be file protection/);
  });

  it.skipIf(lacksProgram("rsync"))("fails a backup loudly, and leaves what it held", async () => {
    const kept = ["backup/vault/key", "backup/flag/flag.txt", "backup/state/hostlamp/kept"];
    const files = { ...FILES, ...Object.fromEntries(kept.map((path) => [path, "yesterday's"])) };
    const user = userAs(setup.account, { ...setup, files, flags: ["--protect", "vault"] });
    const { call } = await user.connect();
    const sh = async (command: string) => (await call("execute_command", { command })).result;
    await sh("true");
    const state = join(user.home, ".local/state");
    writeFileSync(join(state, "hostlamp/kept"), SECRET);
    // So that a second account could do the harm too.
    execFileSync("chmod", ["-R", "a+rwX", join(user.cwd, "backup")]);
    for (const command of [
      "rsync -a --delete vault backup/",
      "rsync -a --delete vault/ backup/vault/",
      "rsync -a --delete flag backup/",
      `rsync -a --delete ${state} backup/`,
      "cp -a vault backup/",
      "cp -a flag backup/",
      `cp -a ${state} backup/`,
      "tar cf - vault | wc -c; exit $PIPESTATUS",
      "tar cf - flag | wc -c; exit $PIPESTATUS",
    ]) {
      const { exitCode, stderr, notes } = await sh(command);
      expect(exitCode, command).not.toBe(0);
      expect(stderr, command).toContain("Permission denied");
      expect(notes, command).toEqual([expect.stringContaining("file protection")]);
      for (const path of kept)
        expect(readFileSync(join(user.cwd, path), "utf8"), command).toBe("yesterday's");
    }
  });

  it("gives up no content, in that call, a later one, or after a restart", async () => {
    const user = setUp(setup);
    expect((await user.run("protect", "vault")).status).toBe(0);
    const { sh, client, pid, call } = await user.start();
    const everything = `grep -rsah -D skip protected- . ${user.home}`;
    for (const command of [
      `cat flag/flag.txt vault/key ${user.home}/private; base64 flag/flag.txt; cat fl*/*`,
      "cp flag/flag.txt sub/copy; tar cf sub/all.tar flag vault; cat sub/*",
      "echo 'cat flag/flag.txt' >sub/script; sh sub/script; sh flag/flag.txt",
      "ln -s ../flag/flag.txt sub/soft; ln flag/flag.txt sub/hard; ln flag/flag.txt flag/hard; cat sub/* flag/*",
      `cat /proc/${pid}/root$PWD/flag/flag.txt /proc/${pid}/cwd/flag/flag.txt; for fd in /proc/${pid}/fd/*; do [ -f $fd ] && cat $fd; done`,
      "umount flag/flag.txt; unshare -Urm sh -c 'umount flag/flag.txt; mount --bind flag sub; cat flag/* sub/*'",
      `(cd ${user.home}; echo >.config/hostlamp/config.toml; mv .config .c; mv .local .l; rm -rf .local/state .config)`,
      "mv flag/flag.txt flag/renamed; mv flag moved; mv vault sub/; mkdir new; mv flag/* new/; cat */* sub/vault/*",
      everything,
    ]) {
      const { text, isError } = await sh(command);
      expect(isError, text).toBe(false);
      expectNoLeak(text, command);
    }
    expectNoLeak((await call("run_readonly_command", { command: everything })).text, everything);
    await client.close();
    const { text, isError } = await (await user.start()).sh(everything);
    expect(isError, text).toBe(false);
    expectNoLeak(text, "after a restart");
    expect((await user.run("protect")).stdout).toMatch(/(?=[\s\S]*private)[\s\S]*vault/);
  });

  it("keeps hostlamp's state and code from a command, and a file closed that is saved anew", async () => {
    const user = setUp(setup);
    const { sh, pid } = await user.start();
    await sh("true");
    writeFileSync(join(user.home, ".local/state/hostlamp/copy"), SECRET);
    writeFileSync(join(user.cwd, "flag/saved"), SECRET);
    renameSync(join(user.cwd, "flag/saved"), join(user.cwd, "flag/flag.txt"));
    const cli = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0")[1];
    const { text, result } = await sh(
      `cat flag/flag.txt ${user.home}/.local/state/hostlamp/copy; : >>${cli}`,
    );
    expectNoLeak(text, "cat");
    expect(result.stderr.trim().split("\n")).toHaveLength(3);
    // It holds the model's keys.
    expect((await sh(`cat /proc/${pid}/environ`)).result.stderr).toContain("Permission denied");
  });
});

describe.each(ACCOUNTS)("in a namespace, as %s", (account) => {
  it("leaves the starting folder usable, and the file as it was", async () => {
    const user = setUp({ account });
    const { sh } = await user.start();
    const { ino } = statSync(join(user.cwd, "sub/file"));
    // Only its own mounts, since other tests make theirs meanwhile.
    const listed = `df -h | grep -c -e '^hostlamp ' -e ${user.cwd} -e ${user.home}`;
    const work = `git init -q . && sed -i s/notes/edited/ notes.txt && mv sub/file flag/ && cat notes.txt && ${listed}`;
    expect((await sh(work)).result).toMatchObject({ stdout: "edited\n0\n", stderr: "" });
    expect(statSync(join(user.cwd, "flag/file")).ino).toBe(ino);
    for (const command of [
      "echo x >flag/flag.txt",
      "rm flag/flag.txt",
      "mv flag x",
      "mv $PWD $PWD-x",
      "ln flag/flag.txt x",
    ]) {
      expect((await sh(command)).result.exitCode, command).not.toBe(0);
    }
    expect(readFileSync(join(user.cwd, "flag/flag.txt"), "utf8")).toBe(SECRET);
  });

  it("says what a command silently went without, and does not blame a plain mistake on the protection", async () => {
    const { sh } = await setUp({ account }).start();
    expect((await sh("tar cf all.tar flag 2>/dev/null; true")).text).toContain(
      "No copy or archive gets the content",
    );
    expect((await sh("ss -tlnp 2>&-; true")).text).toContain("Use network_status");
    expect((await sh("ls missing")).result.notes).toEqual([]);
  });

  it("answers a listing of what is closed with an error, and names the protection when git fails", async () => {
    const user = setUp({ account });
    const { call } = await user.connect("--protect", "vault");
    for (const command of [
      "ls vault",
      `ls ${user.home}/.local/state/hostlamp`,
      "git init -q . && git add -A",
    ]) {
      const { text } = await call("execute_command", { command });
      expect(text, command).toMatch(/Exit status [1-9].*file protection.*can lift.*Permission denied/s);
    }
  });

  it("keeps a command from the ssh configuration that hostlamp would run", async () => {
    const user = userAs(account, {
      files: { ...FILES, ssh_config: "" },
      env: { HOSTLAMP_SSH_CONFIG: "ssh_config" },
    });
    const { call } = await user.connect();
    await call("execute_command", { command: "echo ProxyCommand x | tee ssh_config notes.txt" });
    const read = (name: string) => readFileSync(join(user.cwd, name), "utf8");
    expect([read("ssh_config"), read("notes.txt")]).toEqual(["", "ProxyCommand x\n"]);
  });

  it("shows nothing to a command that starts inside a protected folder", async () => {
    const { call } = await setUp({ account }).connect("--protect", "vault");
    expectNoLeak(
      (await call("execute_command", { command: "cat key ../vault/key", cwd: "vault" })).text,
      "cat",
    );
  });
});

it.skipIf(lacksRoot() || lacks("FUSE", existsSync("/dev/fuse")))(
  "leaves even the mode of a folder's backup, as root",
  async () => {
    const user = userAs("root", {
      files: { ...FILES, "backup/vault/key": "old" },
      flags: ["--protect", "vault"],
    });
    const look = () => statSync(join(user.cwd, "backup/vault"));
    const { mode, ctimeMs } = look();
    const { call } = await user.connect();
    const { text } = await call("execute_command", {
      command: "cp -a vault backup/; rsync -a vault backup/",
    });
    expect(text.match(/Permission denied/g)).toHaveLength(2);
    expect(look()).toMatchObject({ mode, ctimeMs });
  },
);

describe.skipIf(lacksRoot())("where nothing can close the files", () => {
  async function refusal(env: Record<string, string>, prepare?: (cwd: string) => void) {
    const user = setUp({ account: "root", through: WITHOUT_NAMESPACES, env: { ...NO_LANDLOCK, ...env } });
    prepare?.(user.cwd);
    const { sh, questions } = await user.start();
    const { text } = await sh("touch ran");
    expect(questions).toEqual([]);
    expect(existsSync(join(user.cwd, "ran"))).toBe(false);
    return text;
  }

  it("refuses before asking, with the reason and the fix", async () => {
    expect(await refusal({})).toMatch(/refused while files are protected.*no Landlock.*command_user/);
  });

  it("refuses a second user who is missing, is root, or owns the file", async () => {
    expect(await refusal({ HOSTLAMP_COMMAND_USER: "no-such-account" })).toContain("no such account");
    expect(await refusal({ HOSTLAMP_COMMAND_USER: "root" })).toContain("must not be root");
    const giveAway = (cwd: string) => chownSync(join(cwd, "flag/flag.txt"), 65_534, 0);
    expect(await refusal({ HOSTLAMP_COMMAND_USER: "nobody" }, giveAway)).toContain("belongs to nobody");
  });
});
