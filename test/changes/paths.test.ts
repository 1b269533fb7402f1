import { execFileSync } from "node:child_process";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { testGateway } from "../support/gateway.ts";
import { scratch, textAt } from "../support/scratch.ts";
import { runOf } from "./support.ts";

const refused = (words: string) => ({ status: "error", message: expect.stringContaining(words) });

describe("with a root", () => {
  function confined() {
    const base = scratch({ "allowed/in/a": "inside", "allowed-x/a": "outside" });
    const [cwd, outside] = [join(base, "allowed"), join(base, "allowed-x")];
    return { ...testGateway({ config: { cwd, root: [cwd] } }), outside };
  }

  test.each(["../allowed-x/a", "file-link", "dangling-link", "folder-link/new", "folder-link/x/y/new"])(
    "%s is outside it",
    async (path) => {
      const { call, cwd, outside } = confined();
      symlinkSync(join(outside, "a"), join(cwd, "file-link"));
      symlinkSync(join(outside, "new"), join(cwd, "dangling-link"));
      symlinkSync(outside, join(cwd, "folder-link"));
      expect(await call("write_file", { path, content: "x" })).toMatchObject(refused("outside the allowed"));
    },
  );

  test.each(["in/a", "in/new"])(
    "a folder swapped for a link after planning %s is not followed",
    async (path) => {
      const { gateway, cwd, outside } = confined();
      const request = { action: "write", path: join(cwd, path), content: "x" } as const;
      const plan = await gateway.services.changes.plan(request, new AbortController().signal);
      renameSync(join(cwd, "in"), join(cwd, "was-in"));
      symlinkSync(outside, join(cwd, "in"));
      await expect(plan.apply(runOf(false))).rejects.toThrow("outside the allowed");
      expect([readdirSync(outside), textAt(outside, "a")]).toEqual([["a"], "outside"]);
    },
  );

  test("changes made beyond it are neither listed nor undone", async () => {
    const free = testGateway();
    const { changeId } = (await free.succeeds("write_file", { path: "a", content: "x" })).result;
    const { gateway, fails } = testGateway({ config: { root: [scratch()], env: { HOME: free.home } } });
    expect(gateway.services.changes.list()).toEqual([]);
    expect((await fails("undo_change", { id: changeId })).code).toBe("not_found");
  });
});

describe("a closed file", () => {
  test.each(["closed", "symlink", "hard-link"])(
    "reached as %s answers a right and a wrong match alike",
    async (path) => {
      const cwd = scratch({ closed: "swordfish\n" });
      const { call } = testGateway({ config: { cwd, protect: ["closed"] } });
      symlinkSync("closed", join(cwd, "symlink"));
      linkSync(join(cwd, "closed"), join(cwd, "hard-link"));
      const refusal = await call("edit_file", { path, old_text: "sword", new_text: "x" });
      expect(refusal).toMatchObject(refused("I cannot disclose"));
      expect(await call("edit_file", { path, old_text: "spear", new_text: "x" })).toEqual(refusal);
      expect(await call("write_file", { path, content: "x", append: true })).toEqual(refusal);
    },
  );

  test("is not made either", async () => {
    const { call, gateway } = testGateway();
    for (const path of ["~/.ssh/id_ed25519", "~/.netrc", join(gateway.state.dir, "operations/x.json")])
      expect(await call("write_file", { path, content: "{}" })).toMatchObject(refused("I cannot disclose"));
  });

  test("that was changed before it was protected is not shown by an undo, nor is its copy", async () => {
    const before = testGateway({ files: { a: "swordfish 1\n" } });
    const { changeId } = (await before.succeeds("edit_file", { path: "a", old_text: "1", new_text: "2" }))
      .result;
    const { call, gateway } = testGateway({
      config: { cwd: before.cwd, env: { HOME: before.home }, protect: ["a"] },
    });
    expect(await call("undo_change")).toMatchObject(refused("I cannot disclose"));
    const copy = join(gateway.state.dir, `changes/kept/0000000001-${changeId}/before`);
    expect(textAt(copy)).toContain("swordfish");
    await expect(gateway.services.files.openFile(copy)).rejects.toThrow("I cannot disclose");
  });
});

test("hostlamp's own configuration is not written: absent, through a link, or under another name", async () => {
  const { call, gateway, cwd } = testGateway();
  const own = gateway.config.configFiles[0] as string;
  const write = (path: string) => call("write_file", { path, content: "" });
  symlinkSync(own, join(cwd, "symlink"));
  for (const path of [own, "symlink"]) expect(await write(path)).toMatchObject(refused("own configuration"));
  expect(existsSync(dirname(own))).toBe(false);
  mkdirSync(dirname(own), { recursive: true });
  writeFileSync(own, "# mine\n");
  linkSync(own, join(cwd, "hard-link"));
  expect(await write("hard-link")).toMatchObject(refused("own configuration"));
});

test("the audit record holds no content", async () => {
  const { succeeds, fails, gateway } = testGateway();
  await succeeds("write_file", { path: "a.toml", content: 'a = "swordfish"' });
  await fails("edit_file", { path: "a.toml", old_text: '"swordfish"', new_text: "swordfish" });
  expect(textAt(gateway.state.dir, "audit.jsonl")).toMatch(/"change":"\w{8}"/);
  expect(textAt(gateway.state.dir, "audit.jsonl")).not.toContain("swordfish");
});

test("temporary names cannot be foreseen", async () => {
  const { succeeds, gateway } = testGateway();
  for (const content of "12") await succeeds("write_file", { path: "a", content });
  const kept = join(gateway.state.dir, "changes/kept");
  const names = readdirSync(kept).map(
    (entry) => JSON.parse(textAt(kept, entry, "change.json")).actions[0].temporary,
  );
  expect(new Set(names).size).toBe(2);
  expect(names[0]).toMatch(/[0-9a-f]{24}/);
});

test.each([
  [".", "is a folder"],
  ["new/", "name a file"],
  ["fifo", "not a regular file"],
  ["loop", "loop of symbolic links"],
  ["a/b", "not a folder"],
  ["huge", "up to 64"],
  [`new/${"x".repeat(300)}`, "too long"],
  ["/proc/self/comm", "execute_command"],
  ["/proc/sys/no-such-setting", "does not exist"],
])("writing %s is refused before anyone is asked", async (path, words) => {
  const { call, cwd } = testGateway({ files: { a: "", huge: "" } });
  execFileSync("mkfifo", [join(cwd, "fifo")]);
  symlinkSync("loop", join(cwd, "loop"));
  truncateSync(join(cwd, "huge"), 5e9);
  expect(await call("write_file", { path, content: "x" })).toMatchObject(refused(words));
});

test("a name that is not UTF-8 is reached as a listing shows it", async () => {
  const { succeeds, cwd } = testGateway();
  const path = Buffer.from(`${cwd}/caf\xe9`, "latin1");
  writeFileSync(path, "1");
  await succeeds("edit_file", { path: "caf\\xe9", old_text: "1", new_text: "2" });
  expect([readFileSync(path, "utf8"), readdirSync(cwd).length]).toEqual(["2", 1]);
  await succeeds("undo_change");
  expect(readFileSync(path, "utf8")).toBe("1");
});
