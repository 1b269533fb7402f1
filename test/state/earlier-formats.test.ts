// Each fixtures/format-N is what a release wrote for a user at /home/example. Never edit one: a new format gets a new folder.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createChatStore } from "../../src/agent/chat-store.ts";
import { loadConfig } from "../../src/config/config.ts";
import { packagePath } from "../../src/core/package.ts";
import { HOUR_MS } from "../../src/core/units.ts";
import { createState } from "../../src/state/state.ts";
import { testUser } from "../support/cli.ts";
import { writeTree } from "../support/scratch.ts";

const DEFAULT_TOKEN = "hlp_nhf2I6O4MB1YS9cJVU8ThhV2Mt-CORYfyqGpL9sbNyk";
const MONITOR_TOKEN = "hlp_99pFQpfgEin5HZEYnPzlU7J1UlckvQ5l7osUePeNddw";

function frozenFiles(folder: string, home: string, format = 1): [name: string, text: string][] {
  const pathOf = (name: string) => join(packagePath(`test/state/fixtures/format-${format}`), folder, name);
  return readdirSync(pathOf(""), { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(pathOf(name)).isFile())
    .map((name) => [name, readFileSync(pathOf(name), "utf8").replaceAll("/home/example", home)]);
}

/** Puts right only what is bound to the machine and the hour of writing: inodes, the owner and a request's expiry. */
function transplant([name, text]: [string, string]): [string, string] {
  if (name.startsWith("protected/")) {
    const { path } = JSON.parse(text);
    const { dev, ino, birthtimeNs } = statSync(path, { bigint: true });
    return [
      `protected/${createHash("sha256").update(path).digest("hex").slice(0, 32)}.json`,
      text.replace(/"identity":\[.*?\]/, `"identity":["${dev}","${ino}","${birthtimeNs}"]`),
    ];
  }
  if (name.startsWith("approvals/"))
    return [name, text.replace(/(?<="expiresAt":")[^"]+/, new Date(Date.now() + HOUR_MS).toISOString())];
  return [name, text.replace('"uid":0,"gid":0', `"uid":${process.getuid()},"gid":${process.getgid()}`)];
}

function upgradedUser() {
  const user = testUser();
  const { home } = user;
  const [work, configDir, stateDir] = ["work", ".config/hostlamp", ".local/state/hostlamp"].map((folder) =>
    join(home, folder),
  );
  writeTree(work, Object.fromEntries(frozenFiles("work", home)));
  writeTree(configDir, Object.fromEntries(frozenFiles("config", home)));
  renameSync(join(configDir, "dotenv"), join(configDir, ".env"));
  writeTree(stateDir, Object.fromEntries(frozenFiles("state", home).map(transplant)));
  const json = async (...args: string[]) => JSON.parse((await user.run(...args, "--json")).stdout);
  return { ...user, work, configDir, stateDir, json };
}

test("config.toml and .env still give their settings", async () => {
  const { env, work } = upgradedUser();
  expect(await loadConfig({ env })).toMatchObject({
    protect: [`${work}/salaries.csv`],
    maxSteps: 5,
    model: "qwen3:8b",
  });
});

test("every key of config.toml is still known, in the forms that it took", async () => {
  const { env, work, configDir } = upgradedUser();
  expect(await loadConfig({ env, configFile: join(configDir, "every-setting.toml") })).toMatchObject({
    readOnly: true,
    tools: ["read_uptime", "control_service"],
    root: ["/var/log", work],
    protect: ["/srv/keys"],
    approval: "client",
    port: 8443,
    hosts: [{ name: "nas" }, { name: "web1", address: "deploy@web1.example", groups: ["web"] }],
    preApproved: [{ token: "n8n", tool: "control_service", arguments: { name: "nginx", action: "reload" } }],
  });
});

test("tokens still work, within their limits", async () => {
  const user = upgradedUser();
  expect(await user.token()).toBe(DEFAULT_TOKEN);
  expect(await user.json("token", "list")).toMatchObject([
    { name: "default", scopes: ["read", "change"] },
    { name: "monitor", scopes: ["read"], tools: ["read_uptime"], expiresAt: "2999-01-01T00:00:00.000Z" },
  ]);
  const { url } = await user.serve("--no-ui");
  const statusOf = async (token: string, tool: string) =>
    (await fetch(`${url}/tools/${tool}`, { method: "POST", headers: { authorization: `Bearer ${token}` } }))
      .status;
  expect(await statusOf(MONITOR_TOKEN, "read_uptime")).toBe(200);
  expect(await statusOf(MONITOR_TOKEN, "list_directory")).toBe(403);
  expect(await statusOf(DEFAULT_TOKEN, "list_directory")).toBe(200);
});

test("the audit record is read whole, and goes on", async () => {
  const { run, stateDir } = upgradedUser();
  const entriesIn = (text: string) =>
    text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  const stored = entriesIn(readFileSync(join(stateDir, "audit.jsonl"), "utf8"));
  expect(stored).toHaveLength(11);
  await run("call", "read_uptime");
  expect(entriesIn((await run("audit", "--json")).stdout)).toMatchObject([
    ...stored.map(({ format: _, ...entry }) => entry),
    { tool: "read_uptime", outcome: "success" },
  ]);
});

test("a waiting request can still be seen, and says that the call must be repeated", async () => {
  const { run, json } = upgradedUser();
  expect(await json("approve", "39289eec")).toMatchObject([
    {
      id: "39289eec",
      status: "void",
      caller: "cli",
      tool: "write_file",
      preview: expect.stringContaining("+welcome"),
    },
  ]);
  expect(await run("approve", "39289eec", "--yes")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("must be repeated"),
  });
});

test("protected files stay closed, also one that was moved during the upgrade", async () => {
  const { json, work } = upgradedUser();
  const read = (name: string) => json("call", "get_file_content", "--path", join(work, name));
  renameSync(join(work, "diary.txt"), join(work, "moved.txt"));
  expect(await json("protect")).toContainEqual({ path: `${work}/diary.txt`, origin: "command" });
  expect(await read("moved.txt")).toMatchObject({ code: "forbidden" });
  expect(await read("salaries.csv")).toMatchObject({ code: "forbidden" });
  expect(await read("app.conf")).toMatchObject({ text: "port = 8080\nname = café\n" });
});

test("changes can still be undone", async () => {
  const { run, json, work } = upgradedUser();
  expect(await json("undo", "--list")).toMatchObject([
    { id: "c684fb95", kind: "created", path: `${work}/notes/todo.txt` },
    { id: "cadc6b00", kind: "modified", path: `${work}/app.conf` },
  ]);
  expect(await run("undo")).toMatchObject({ status: 0 });
  expect(existsSync(join(work, "notes"))).toBe(false);
  expect(await run("undo", "cadc6b00")).toMatchObject({ status: 0 });
  expect(readFileSync(join(work, "app.conf"), "utf8")).toBe("port = 80\nname = café\n");
});

test("a chat opens with all its parts", () => {
  const chats = createChatStore(createState(upgradedUser().stateDir));
  const [{ id, title }] = chats.summaries();
  expect(title).toBe("Which port does the app use?");
  expect(chats.load(id).turns).toMatchObject([
    {
      question: title,
      model: "qwen3:8b",
      status: "done",
      parts: [
        { type: "reasoning", text: "The file will say." },
        { type: "tool", name: "get_file_content", args: { path: "app.conf" }, status: "done" },
        { type: "text", text: "It listens on port 8080." },
      ],
      usage: { inputTokens: 200, outputTokens: 20 },
    },
  ]);
});

test("format 2's operations open with their output and diffs, and its set of changes can be undone", async () => {
  const { home, run } = testUser();
  const [work, stateDir] = [join(home, "work"), join(home, ".local/state/hostlamp")];
  writeTree(work, Object.fromEntries(frozenFiles("work", home, 2)));
  const stored = frozenFiles("state", home, 2);
  writeTree(stateDir, Object.fromEntries(stored));
  // What is bound to the machine and the hour of writing: inodes, the owner and the age of the trash.
  const inPlace = (key: string, value) => {
    if (key === "timeMs") return Date.now();
    if (key === "attributes") return { ...value, uid: process.getuid(), gid: process.getgid() };
    return value?.inode && value.to ? { ...value, inode: String(statSync(value.to).ino) } : value;
  };
  for (const [name, text] of stored.filter(([name]) => /^changes.*\.json$/.test(name)))
    writeTree(stateDir, { [name]: JSON.stringify(JSON.parse(text, inPlace)) });

  const shown = async (id: string) => (await run("operations", id)).stdout;
  expect(await shown("f70d17a8")).toMatch(/exit 3\n.*Approved by cli.*\nchecking\n.*failed: exit status 3/s);
  expect(await shown("66de8254")).toMatch(/reboot\nDenied by cli/);
  expect(await shown("b699748e")).toContain("+welcome");
  expect(await shown("fff4b02d")).toMatch(/\+port = 8080.*4\. done/s);
  expect((await run("audit", "--outcome", "failed")).stdout).toContain("request f70d17a8");

  expect(await run("undo", "fff4b02d")).toMatchObject({ status: 0 });
  const files = readdirSync(work).map((name) => [name, readFileSync(join(work, name), "utf8")]);
  expect(Object.fromEntries(files)).toEqual({
    "app.conf": "port = 80\n",
    "old.txt": "old\n",
    "stale.txt": "gone\n",
  });
});
