import { readdirSync, readlinkSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testGateway } from "../support/gateway.ts";
import { textAt } from "../support/scratch.ts";
import { runOf } from "./support.ts";

describe("write_file", () => {
  test("asks with the whole diff, and writes nothing until then", async () => {
    const { asks, cwd } = testGateway({ files: { a: "one\ntwo\nthree\n" } });
    const request = await asks("write_file", { path: "a", content: "four\n" });
    expect(request.title).toBe(`Overwrite the whole of ${cwd}/a: 3 lines will be replaced by 1 line`);
    expect(request.preview).toBe(`--- ${cwd}/a\n+++ ${cwd}/a\n@@ -1,3 +1,1 @@\n-one\n-two\n-three\n+four\n`);
    expect(textAt(cwd, "a")).toBe("one\ntwo\nthree\n");
  });

  test("a file wiped by a model that meant to append can be restored", async () => {
    const { succeeds, cwd } = testGateway({ files: { a: "one\ntwo\n" } });
    const { result } = await succeeds("write_file", { path: "a", content: "three\n" });
    expect(result).toMatchObject({ kind: "modified", linesAdded: 1, linesRemoved: 2 });
    await succeeds("undo_change", { id: result.changeId });
    expect(textAt(cwd, "a")).toBe("one\ntwo\n");
  });

  test("appends, to a missing file too", async () => {
    const { succeeds, cwd } = testGateway();
    await succeeds("write_file", { path: "a", content: "one\n", append: true });
    await succeeds("write_file", { path: "a", content: "two\n", append: true });
    expect(textAt(cwd, "a")).toBe("one\ntwo\n");
  });

  test("tells the person and the model when appended text joins the last line", async () => {
    const { asks, succeeds } = testGateway({ files: { a: "a=1" } });
    const append = (content: string) => ({ path: "a", content, append: true });
    expect((await asks("write_file", append("b=2"))).title).toContain("JOINED to its last line");
    expect((await succeeds("write_file", append("b=2"))).text).toContain("was joined to it");
    for (const content of ["\nc=3\n", "d=4\n"])
      expect((await succeeds("write_file", append(content))).text).not.toContain("joined");
  });

  test("makes missing folders, but only once approved", async () => {
    const { asks, succeeds, cwd } = testGateway();
    expect((await asks("write_file", { path: "x/y/a", content: "" })).title).toContain("2 folders");
    expect(readdirSync(cwd)).toEqual([]);
    await succeeds("write_file", { path: "x/y/a", content: "" });
    expect(readdirSync(cwd, { recursive: true }).sort()).toEqual(["x", "x/y", "x/y/a"]);
    expect(statSync(join(cwd, "x/y/a")).mode & 0o777).toBe(0o666 & ~process.umask());
  });

  test.each([
    ["an existing file", { real: "old\n" }],
    ["a file that does not exist yet", {}],
  ])("writes through a symlink to %s, and names the real one", async (_, files) => {
    const { asks, succeeds, cwd } = testGateway({ files });
    symlinkSync("real", join(cwd, "link"));
    expect((await asks("write_file", { path: "link", content: "new\n" })).title).toContain(`${cwd}/real`);
    await succeeds("write_file", { path: "link", content: "new\n" });
    expect([readlinkSync(join(cwd, "link")), textAt(cwd, "real")]).toEqual(["real", "new\n"]);
  });

  test("the same content again is no change", async () => {
    const { succeeds, gateway } = testGateway({ files: { a: "one\n" } });
    expect((await succeeds("write_file", { path: "a", content: "one\n" })).result.kind).toBe("unchanged");
    expect(gateway.services.changes.list()).toEqual([]);
  });

  test("asks again if the file changed after the yes", async () => {
    const { asks, gateway, cwd } = testGateway({ files: { a: "one\n" } });
    const first = await asks("write_file", { path: "a", content: "two\n" });
    await gateway.operations.order(first.id, "approve", { name: "person", scopes: ["approve"] });
    writeFileSync(join(cwd, "a"), "theirs\n");
    const second = await asks("write_file", { path: "a", content: "two\n" });
    expect(second.preview).toContain("-theirs");
    expect(textAt(cwd, "a")).toBe("theirs\n");
  });

  test("a plan that was shown is not applied to other content", async () => {
    const { gateway, cwd } = testGateway({ files: { a: "one\n" }, config: { approval: "client" } });
    const request = { action: "write", path: join(cwd, "a"), content: "two\n" } as const;
    const plan = await gateway.services.changes.plan(request, new AbortController().signal);
    writeFileSync(join(cwd, "a"), "theirs\n");
    await expect(plan.apply(runOf(true))).rejects.toThrow("changed after the diff was shown");
    expect(textAt(cwd, "a")).toBe("theirs\n");
  });
});

describe("edit_file", () => {
  test("dollar sequences are written byte for byte", async () => {
    const { succeeds, cwd } = testGateway({ files: { a: "X\n" } });
    await succeeds("edit_file", { path: "a", old_text: "X", new_text: "echo $$ $& $1" });
    expect(textAt(cwd, "a")).toBe("echo $$ $& $1\n");
  });

  test("text that differs only in its blanks is quoted as the file has it", async () => {
    const { fails } = testGateway({ files: { a: "Port 22\nSubsystem\tsftp  (é)\n" } });
    const { message } = await fails("edit_file", { path: "a", old_text: "Subsystem sftp (é)", new_text: "" });
    expect(message).toMatch(/Line 2 has other tabs or spaces.*\n"Subsystem\\tsftp {2}\(é\)"$/);
  });

  test("text that is also in a comment is ambiguous, with both lines", async () => {
    const { call } = testGateway({ files: { a: "Port 22\n#PermitRootLogin yes\nPermitRootLogin yes\n" } });
    expect(
      await call("edit_file", { path: "a", old_text: "PermitRootLogin yes", new_text: "" }),
    ).toMatchObject({
      status: "error",
      message: expect.stringMatching(/ambiguous.*line 2, line 3/),
    });
  });

  test.each([
    ["a", "two", "not found"],
    ["a", "  one\nthree", "at line 1, but the rest differs"],
    ["a", "", "append"],
    ["missing", "one", "Use write_file"],
  ])("in %s, %j is refused with the next step", async (path, old_text, advice) => {
    const { fails } = testGateway({ files: { a: "one\n" } });
    expect((await fails("edit_file", { path, old_text, new_text: "x" })).message).toContain(advice);
  });

  test("unawaited edits from two servers, with nobody asked, are all applied", async () => {
    const keys = Array.from({ length: 12 }, (_, index) => `key${index}`);
    const one = testGateway({
      files: { a: keys.map((key) => `${key}=0\n`).join("") },
      config: { approval: "client" },
    });
    const two = testGateway({ config: { approval: "client", cwd: one.cwd, env: { HOME: one.home } } });
    await Promise.all(
      keys.map((key, index) =>
        (index % 2 ? one : two).succeeds("edit_file", {
          path: "a",
          old_text: `${key}=0`,
          new_text: `${key}=1`,
        }),
      ),
    );
    expect(textAt(one.cwd, "a")).toBe(keys.map((key) => `${key}=1\n`).join(""));
  });

  test("of two edits approved on the same content, the second is not applied unseen", async () => {
    const { asks, call, gateway, cwd } = testGateway({ files: { a: "a=0\nb=0\n" } });
    const edits = ["a", "b"].map((key) => ({ path: "a", old_text: `${key}=0`, new_text: `${key}=1` }));
    for (const edit of edits)
      await gateway.operations.order((await asks("edit_file", edit)).id, "approve", {
        name: "person",
        scopes: ["approve"],
      });
    const outcomes = await Promise.all(edits.map((edit) => call("edit_file", edit)));
    expect(outcomes.map(({ status }) => status)).toEqual(["success", "approval_required"]);
    expect(textAt(cwd, "a")).toBe("a=1\nb=0\n");
  });
});
