import { execFile } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import {
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { loadavg } from "node:os";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { createFolderWatch } from "../../src/confine/discovery/folder-watch.ts";
import { openMemo } from "../../src/confine/discovery/memo.ts";
import { pathsNamedIn } from "../../src/confine/discovery/named-paths.ts";
import { createWalk, type Kind } from "../../src/confine/discovery/walk.ts";
import { CLOCK_TICK_MS } from "../../src/confine/entries.ts";
import { landlockAbi } from "../../src/confine/kernel/landlock.ts";
import { tryLibc } from "../../src/confine/kernel/libc.ts";
import { createMounts } from "../../src/confine/mounts.ts";
import { FILE_LIMITS } from "../../src/core/limits/files.ts";
import { createPrograms } from "../../src/core/programs.ts";
import { MASK } from "../../src/core/text.ts";
import { MINUTE_MS } from "../../src/core/units.ts";
import { CLI, testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";
import { connectClient } from "../support/mcp-clients.ts";
import { lacks, lacksProgram, lacksRoot } from "../support/needs.ts";
import { scratch, type Tree, writeTree } from "../support/scratch.ts";

vi.mock("node:os", { spy: true });

const libc = tryLibc();
const lacksSandbox = () => lacks("Landlock", libc !== undefined && landlockAbi(libc) > 0);
const { privateKey: KEY, publicKey: PUBLIC } = generateKeyPairSync("ed25519", {
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
});
const PGPASS = "db:5432:shop:shop:hunter2ZQX\n";
const DEEP = "a/b/c/d/e/f/g/h";

const WANTED: Kind = { fits: ({ name }) => name === "wanted" };

function walkIn(top: string, { kind = WANTED, stateDir = scratch(), isWatched = false } = {}) {
  const walk = createWalk({
    tops: [top],
    places: [join(top, "place")],
    kinds: [kind],
    mounts: createMounts(createPrograms({})),
    watch: isWatched ? createFolderWatch(libc) : undefined,
    memo: openMemo({ stateDir, root: [] }, "walk"),
  });
  onTestFinished(walk.close);
  const at = (name: string) => join(top, name);
  const find = async (...named: string[]) =>
    (await walk.find(kind, named.map(at))).map((path) => relative(top, path)).sort();
  return { top, at, find, close: walk.close };
}

/** Makes all that has been written old enough for a memo. */
async function letTimePass() {
  await sleep(CLOCK_TICK_MS);
  vi.setSystemTime(Date.now() + MINUTE_MS);
  onTestFinished(() => void vi.useRealTimers());
}

describe.each([
  ["with inotify", true],
  ["by polling", false],
])("the walk, %s,", (_, isWatched) => {
  const walkOf = (files: Tree) => walkIn(scratch({ "place/.keep": "", ...files }), { isWatched });

  it("goes to any depth in its places and in Compose folders, and elsewhere once a folder is named", async () => {
    const [inPlace, inStack, far] = ["place", "stack", "other"].map((name) => `${name}/${DEEP}/wanted`);
    const { find } = walkOf({
      ...Object.fromEntries([inPlace, inStack, far].map((name) => [name, ""])),
      "stack/docker-compose.yml": "",
      "place/node_modules/wanted": "",
    });
    expect(await find()).toEqual([inPlace, inStack]);
    expect(await find("other/a/b/c/d")).toEqual([far, inPlace, inStack]);
  });

  it("follows what is made, moved, replaced and removed", async () => {
    const { top, at, find } = walkOf({ "place/one/plain": "" });
    expect(await find()).toEqual([]);
    writeTree(top, { "place/one/wanted": "", [`place/${DEEP}/wanted`]: "" });
    expect(await find()).toEqual([`place/${DEEP}/wanted`, "place/one/wanted"]);
    rmSync(at("place/a"), { recursive: true });
    renameSync(at("place/one"), at("place/two"));
    expect(await find()).toEqual(["place/two/wanted"]);
    writeTree(top, { "place/one/wanted": "", "place/two/more/wanted": "" });
    expect(await find()).toEqual(["place/one/wanted", "place/two/more/wanted", "place/two/wanted"]);
  });

  it("misses nothing when more arrives than the kernel's queue holds", async () => {
    const { top, at, find } = walkOf({});
    await find();
    const queue = Math.min(Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8")), 20_000);
    for (let index = 0; index <= queue / 2; index++) writeFileSync(at(`place/${index}`), "");
    writeTree(top, { "place/last/wanted": "" });
    expect(await find("place")).toEqual(["place/last/wanted"]);
  });

  it("goes deeper in a folder that gains a Compose file", async () => {
    const { top, find } = walkOf({ [`stack/${DEEP}/wanted`]: "" });
    await letTimePass();
    expect(await find()).toEqual([]);
    writeTree(top, { "stack/compose.yaml": "" });
    expect(await find()).toEqual([`stack/${DEEP}/wanted`]);
  });
});

it.each([
  ["an idle", 0, []],
  ["a starved", 1000, [`place/${DEEP}/wanted`]],
])("a slow walk on %s host, with a load of %d, has found %j when the wait ends", async (_, load, found) => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  vi.mocked(loadavg).mockReturnValue([load, load, load]);
  onTestFinished(() => void [clock.mockRestore(), vi.mocked(loadavg).mockReset()]);
  const slowly: Kind = {
    fits(entry) {
      clock.mockReturnValue(performance.now() + FILE_LIMITS.discoveryWaitMs / 4);
      return WANTED.fits(entry);
    },
  };
  expect(await walkIn(scratch({ [`place/${DEEP}/wanted`]: "" }), { kind: slowly }).find()).toEqual(found);
});

describe("a new walk", () => {
  const FILES = {
    [`place/${DEEP}/wanted`]: "",
    "place/one/plain": "",
    "place/two/in/wanted": "",
    "place/node_modules/wanted": "",
    "stack/compose.yaml": "",
    [`stack/${DEEP}/wanted`]: "",
  };
  const FOUND = [`place/${DEEP}/wanted`, "place/two/in/wanted", `stack/${DEEP}/wanted`];

  /** Each `again` is a whole walk, as a new process would make it. */
  function walks() {
    const [top, stateDir] = [scratch(FILES), scratch()];
    async function again() {
      const fits = vi.fn(WANTED.fits);
      const { find, close } = walkIn(top, { kind: { fits }, stateDir });
      const found = await find().finally(close);
      return { found, sawPlain: fits.mock.calls.some(([{ name }]) => name === "plain") };
    }
    return { top, stateDir, again };
  }

  it("finds the same without reading the folders that have not changed", async () => {
    const { again } = walks();
    await letTimePass();
    expect(await again()).toEqual({ found: FOUND, sawPlain: true });
    expect(await again()).toEqual({ found: FOUND, sawPlain: false });
  });

  it("reads a folder again that had only just changed", async () => {
    const { top, again } = walks();
    vi.setSystemTime(statSync(join(top, "place/one")).ctimeMs + 1000);
    onTestFinished(() => void vi.useRealTimers());
    await again();
    expect(await again()).toEqual({ found: FOUND, sawPlain: true });
  });

  it("finds what was made or moved meanwhile, however deep and whatever times it was given", async () => {
    const { top, again } = walks();
    const folder = join(top, `place/${DEEP}/..`);
    utimesSync(folder, 1, 1);
    await letTimePass();
    await again();
    writeTree(folder, { "new/wanted": "" });
    utimesSync(folder, 1, 1);
    renameSync(join(top, "place/one"), join(top, "place/three"));
    renameSync(join(top, "place/two"), join(top, "place/one"));
    expect((await again()).found).toEqual([
      `place/${DEEP}/wanted`,
      join(`place/${DEEP}/../new/wanted`),
      "place/one/in/wanted",
      `stack/${DEEP}/wanted`,
    ]);
  });

  it.each<[string, (text: string) => string]>([
    ["empty", () => ""],
    ["cut short", (text) => text.slice(0, -40)],
    ["wrong in one letter", (text) => text.replaceAll("fwanted", "fwantad")],
  ])("takes nothing from a memo that is %s, and mends it", async (_, damage) => {
    const { stateDir, again } = walks();
    await letTimePass();
    await again();
    const file = join(stateDir, "cache/walk");
    writeFileSync(file, damage(readFileSync(file, "utf8")));
    expect(await again()).toEqual({ found: FOUND, sawPlain: true });
    expect(await again()).toEqual({ found: FOUND, sawPlain: false });
  });

  it("leaves no memo on a disk that is short of space", async () => {
    const { stateDir, again } = walks();
    const needed = vi.spyOn(FILE_LIMITS, "memoFreeBytes", "get").mockReturnValue(Infinity as never);
    onTestFinished(() => needed.mockRestore());
    await letTimePass();
    expect((await again()).found).toEqual(FOUND);
    expect(readdirSync(join(stateDir, "cache"))).toEqual([]);
  });

  it("works where no memo can be stored", async () => {
    const { stateDir, again } = walks();
    writeTree(stateDir, { cache: "not a folder" });
    await letTimePass();
    for (const _ of [1, 2]) expect((await again()).found).toEqual(FOUND);
  });
});

describe("a new process", () => {
  async function afterAnother() {
    const home = scratch();
    const cwd = scratch({
      "app/.env": "DB_PASSWORD=Xk29fjq8Lm\n",
      "app/test.env": "DEBUG=1\n",
      "app/site.key": "not yet\n",
      "note.txt": "try Xk29fjq8Lm or Qm7vLp3xR9\n",
    });
    await letTimePass();
    const config = { cwd, root: [cwd, home], env: { HOME: home } };
    const { gateway, succeeds } = testGateway({ config });
    await succeeds("get_file_content", { path: "note.txt" });
    await gateway.close();
    return { ...testGateway({ config }), cache: join(gateway.state.dir, "cache") };
  }

  it("knows of a key and a password that were written into files which had none", async () => {
    const { cwd, gateway, succeeds } = await afterAnother();
    writeTree(cwd, { "app/site.key": KEY, "app/test.env": "API_TOKEN=Qm7vLp3xR9\n" });
    expect((await succeeds("get_file_content", { path: "note.txt" })).text).toBe(`try ${MASK} or ${MASK}\n`);
    expect(await gateway.services.files.boundary.secretPaths()).toContain(join(cwd, "app/site.key"));
  });

  it("is left only names, where no tool can read or write them", async () => {
    const { cache, fails } = await afterAnother();
    const memos = readdirSync(cache).map((name) => join(cache, name));
    expect(memos).toHaveLength(2);
    for (const path of memos) {
      expect(readFileSync(path, "utf8")).toContain("test.env");
      expect(readFileSync(path, "utf8")).not.toContain("Xk29f");
      expect(await fails("get_file_content", { path })).toMatchObject({ code: "forbidden" });
      expect(await fails("write_file", { path, content: "" })).toMatchObject({ code: "forbidden" });
    }
  });
});

describe("the paths that a command names", () => {
  const named = (command: string) => pathsNamedIn(command, "/start", "/home/ann");

  it.each([
    ["cat -A /srv/a.key", "/srv/a.key"],
    ['diff "/srv/my app/k" x', "/srv/my app/k"],
    ["cat my\\ key", "/start/my key"],
    ["cd /srv && head certs/k", "/srv/certs/k"],
    ["openssl pkey --in=~/k", "/home/ann/k"],
    ['wc <"$HOME/k"', "/home/ann/k"],
    ["sh -c 'cat /a/k | wc'", "/a/k"],
    ["cat /srv/*/k", "/srv"],
    ["cat *", "/start"],
    ["grep -i -R BEGIN /", "/"],
    ["find /data -type f | xargs cat", "/data"],
  ])("%s includes %s", (command, path) => expect(named(command)).toContain(path));

  it("leave out what is only listed", () => expect(named("df -h /; du -sh /data")).toEqual([]));

  it("take neither a separator nor an awk program for a folder", () => {
    const paths = named("mount | awk -F '/' '{print $1}' | sort -r");
    expect(paths.filter((path) => ["/", "/start"].includes(path))).toEqual([]);
  });

  it("are absolute and few, whatever the text", () => {
    const text = fc.string({
      unit: fc.constantFrom(..."a/.~$*{}\"'\\ |;\n=`", "cd ", "HOME"),
      maxLength: 2000,
      size: "max",
    });
    fc.assert(
      fc.property(
        text,
        (command) => named(command).length <= 200 && named(command).every((path) => path[0] === "/"),
      ),
    );
  });
});

describe.skipIf(lacksSandbox())("a read-only command", () => {
  async function server() {
    const user = testUser();
    const { call } = await connectClient(user.stdio());
    const run = async (command: string) => (await call("run_readonly_command", { command })).text;
    return { ...user, run };
  }

  it.skipIf(lacksRoot() || lacksProgram("unshare", "mount"))(
    "cannot read the secrets under /srv",
    async () => {
      const { cwd, env } = testUser();
      const srv = scratch({
        "app/certs/server.key": KEY,
        "app/certs/server.pem": PUBLIC,
        [`backup/${DEEP}/home/ann/.pgpass`]: PGPASS,
      });
      const command = `grep -r -A30 BEGIN /srv; diff /srv/app/certs/server.key /dev/null; cat -A /srv/app/certs/server.key
      cat /srv/backup/${DEEP}/home/ann/.pgpass`;
      const script = 'mount --bind "$0" /srv && "$@"; true';
      const call = [process.execPath, CLI, "call", "run_readonly_command", "--command", command];
      const { stdout, stderr } = await promisify(execFile)(
        "unshare",
        ["-m", "sh", "-c", script, srv, ...call],
        { cwd, env },
      );
      const output = stdout + stderr;
      expect(output.match(/server\.key: Permission denied/g)).toHaveLength(3);
      expect(output.match(/\.pgpass: Permission denied/g)).toHaveLength(2);
      expect(output).toContain("BEGIN PUBLIC KEY");
      expect(output).not.toMatch(/PRIVATE|ZQX/);
    },
  );

  it("cannot read secrets made a moment ago, though it does not name them", async () => {
    const { home, run } = await server();
    const readAll = 'cd; for f in $(find "$PWD" -path "*/a/*" -type f); do cat "$f"; done';
    writeTree(home, { [`${DEEP}/site.key`]: "still open\n" });
    expect(await run(readAll)).toContain("still open");
    writeTree(home, {
      [`${DEEP}/site.key`]: KEY,
      [`${DEEP}/new/.pgpass`]: PGPASS,
      [`${DEEP}/certs/2026`]: KEY,
    });
    const latin1 = Buffer.concat([Buffer.from(`${home}/a/caf`), Buffer.of(0xe9)]);
    mkdirSync(latin1);
    writeFileSync(Buffer.concat([latin1, Buffer.from("/.pgpass")]), PGPASS);
    onTestFinished(() => rmSync(latin1, { recursive: true }));
    const output = await run(readAll);
    expect(output.match(/: Permission denied/g)).toHaveLength(4);
    expect(output).not.toMatch(/PRIVATE|ZQX/);
    writeTree(home, { [`${DEEP}/site.key`]: "open again\n" });
    expect(await run(readAll)).toContain("open again");
  });

  it("can read the neighbours of a secret in a crowded folder only by naming them", async ({ skip }) => {
    const { home, run } = await server();
    const crowd = join(writeTree(home, { "crowd/.pgpass": PGPASS, "crowd/plain": "open\n" }), "crowd");
    for (let index = 0; index < 5000; index++)
      linkSync(join(crowd, "plain"), join(crowd, `${index}`.padEnd(250)));
    skip(statSync(crowd).size <= FILE_LIMITS.crowdedFolderBytes, "this filesystem sizes folders otherwise");
    expect(await run("cat ~/crowd/plain ~/crowd/.pgpass")).toMatch(/^open$[\s\S]*pgpass: Permission denied/m);
    expect(await run('d=crowd; x=$(printenv HOME); cat "$x/$d/plain"')).toContain("plain: Permission denied");
  });

  it("cannot read a secret that it names, wherever that is and whatever it is called", async () => {
    const { run } = await server();
    const far = scratch({
      [`${DEEP}/node_modules/notes`]: KEY,
      [`${DEEP}/plain`]: "open\n",
      dotfile: PGPASS,
    });
    symlinkSync("dotfile", join(far, ".pgpass"));
    for (const command of [
      `cat ${far}/${DEEP}/node_modules/notes`,
      `grep -r BEGIN ${far}/a`,
      `cat ${far}/.pgpass`,
    ])
      expect(await run(command)).toMatch(/(?:notes|pgpass): Permission denied/);
    expect(await run(`cat ${far}/${DEEP}/plain`)).toContain("open");
  });
});
