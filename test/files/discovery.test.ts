import { execFile } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import {
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { createFolderWatch } from "../../src/confine/discovery/folder-watch.ts";
import { pathsNamedIn } from "../../src/confine/discovery/places.ts";
import { createWalk, type Wanted } from "../../src/confine/discovery/walk.ts";
import { landlockAbi } from "../../src/confine/kernel/landlock.ts";
import { tryLibc } from "../../src/confine/kernel/libc.ts";
import { createMounts } from "../../src/confine/mounts.ts";
import { FILE_LIMITS } from "../../src/core/limits/files.ts";
import { createPrograms } from "../../src/core/programs.ts";
import { CLI, testUser } from "../support/cli.ts";
import { lacks, lacksProgram, lacksRoot } from "../support/needs.ts";
import { scratch, type Tree, writeTree } from "../support/scratch.ts";

const libc = tryLibc();
const lacksSandbox = () => lacks("Landlock", libc !== undefined && landlockAbi(libc) > 0);
const { privateKey: KEY, publicKey: PUBLIC } = generateKeyPairSync("ed25519", {
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
});
const PGPASS = "db:5432:shop:shop:hunter2ZQX\n";
const DEEP = "a/b/c/d/e/f/g/h";

describe.each([
  ["with inotify", () => createFolderWatch(libc)],
  ["by polling", () => undefined],
])("the walk, %s,", (_, watch) => {
  function walkOf(files: Tree) {
    const top = scratch({ "place/.keep": "", ...files });
    const kind: Wanted = ({ name }) => name === "wanted";
    const mounts = createMounts(createPrograms({}));
    const walk = createWalk({
      tops: [top],
      places: [join(top, "place")],
      kinds: [kind],
      mounts,
      watch: watch(),
    });
    onTestFinished(walk.close);
    const at = (name: string) => join(top, name);
    const find = async (...named: string[]) =>
      (await walk.find(kind, named.map(at))).map((path) => relative(top, path)).sort();
    return { top, at, find, walk };
  }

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

  it("looks again for a kind that is asked for late", async () => {
    const { at, find, walk } = walkOf({ "place/one/late": "" });
    await find();
    expect(await walk.find(({ name }) => name === "late")).toEqual([at("place/one/late")]);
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
    const client = new Client({ name: "test", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(new StdioClientTransport(user.stdio()));
    async function run(command: string) {
      const { content } = await client.callTool({ name: "run_readonly_command", arguments: { command } });
      return content.map((part) => (part.type === "text" ? part.text : "")).join("");
    }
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
