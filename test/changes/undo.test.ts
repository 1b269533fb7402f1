import { chmodSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHANGE_LIMITS } from "../../src/core/limits/changes.ts";
import { testGateway } from "../support/gateway.ts";
import { textAt } from "../support/scratch.ts";

function lowerLimits(limits: Partial<Record<keyof typeof CHANGE_LIMITS, number>>) {
  const usual = { ...CHANGE_LIMITS };
  Object.assign(CHANGE_LIMITS, limits);
  onTestFinished(() => void Object.assign(CHANGE_LIMITS, usual));
}

test("an undo shows its diff and restores every byte", async () => {
  const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  const { succeeds, asks, cwd } = testGateway({ files: { a: everyByte } });
  await succeeds("write_file", { path: "a", content: "gone\n" });
  expect((await asks("undo_change")).preview).toContain("\n-gone\n");
  await succeeds("undo_change");
  expect(readFileSync(join(cwd, "a"))).toEqual(everyByte);
});

test("undoing again and again walks back, to before the file and its folders were made", async () => {
  const { succeeds, fails, cwd } = testGateway();
  for (const content of ["1", "2", "3"]) await succeeds("write_file", { path: "x/y/a", content });
  for (const content of ["2", "1"]) {
    await succeeds("undo_change");
    expect(textAt(cwd, "x/y/a")).toBe(content);
  }
  await succeeds("undo_change");
  expect(readdirSync(cwd)).toEqual([]);
  expect((await fails("undo_change")).message).toContain("no file change to undo");
});

test("a folder that has found another use stays", async () => {
  const { succeeds, cwd } = testGateway();
  await succeeds("write_file", { path: "x/a", content: "" });
  writeFileSync(join(cwd, "x/theirs"), "");
  await succeeds("undo_change");
  expect(readdirSync(join(cwd, "x"))).toEqual(["theirs"]);
});

test("an undo can be undone, and a removed file comes back with its mode", async () => {
  const { succeeds, fails, gateway, cwd } = testGateway();
  const made = (await succeeds("write_file", { path: "a", content: "1" })).result.changeId;
  chmodSync(join(cwd, "a"), 0o710);
  const removed = (await succeeds("undo_change")).result.changeId;
  expect((await fails("undo_change", { id: made })).message).toContain("already undone");
  const back = (await succeeds("undo_change", { id: removed })).result.changeId;
  expect([textAt(cwd, "a"), statSync(join(cwd, "a")).mode & 0o777]).toEqual(["1", 0o710]);
  expect(gateway.services.changes.list()).toMatchObject([
    { id: back, kind: "created", undoes: removed },
    { id: removed, kind: "removed", undoneBy: back },
    { id: made, kind: "created", undoneBy: undefined },
  ]);
});

test.each([{ a: "old" }, {}])("someone else's later change is not overwritten (from %j)", async (files) => {
  const { succeeds, call, cwd } = testGateway({ files });
  await succeeds("write_file", { path: "a", content: "ours" });
  writeFileSync(join(cwd, "a"), "theirs");
  expect(await call("undo_change")).toMatchObject({ status: "error", code: "conflict" });
  expect(textAt(cwd, "a")).toBe("theirs");
});

test("a later change of ours to the file is named, and one to another file is no obstacle", async () => {
  const { succeeds, fails, cwd } = testGateway();
  const write = async (path: string, content: string) =>
    (await succeeds("write_file", { path, content })).result.changeId;
  const [first, second] = [await write("a", "1"), await write("a", "2"), await write("b", "1")];
  expect((await fails("undo_change", { id: first })).message).toContain(`Undo change ${second} first`);
  await succeeds("undo_change", { id: second });
  expect([textAt(cwd, "a"), textAt(cwd, "b")]).toEqual(["1", "1"]);
});

test("a yes to undoing the last change does not pass to a newer one", async () => {
  const { succeeds, asks, gateway, cwd } = testGateway();
  await succeeds("write_file", { path: "a", content: "1" });
  const { id } = await asks("undo_change");
  await succeeds("write_file", { path: "b", content: "1" });
  await gateway.operations.order(id, "approve", { name: "person", scopes: ["approve"] });
  expect(await gateway.operations.wait(id)).toMatchObject({ state: "void" });
  expect((await asks("undo_change")).title).toContain(`remove ${cwd}/b`);
  expect(existsSync(join(cwd, "b"))).toBe(true);
});

test("a damaged copy is not written", async () => {
  const { succeeds, fails, gateway } = testGateway({ files: { a: "old" } });
  const { changeId } = (await succeeds("write_file", { path: "a", content: "new" })).result;
  writeFileSync(join(gateway.state.dir, `changes/kept/0000000001-${changeId}/before`), "odd");
  expect((await fails("undo_change")).message).toContain("damaged");
});

test.each([{ changesKept: 3 }, { undoCopiesBytes: 35 }])(
  "the oldest changes are pruned at %j",
  async (limits) => {
    lowerLimits(limits);
    const { succeeds, fails, gateway } = testGateway({ files: { a: "x".repeat(10) } });
    const ids: string[] = [];
    for (const digit of "12345")
      ids.unshift((await succeeds("write_file", { path: "a", content: digit.repeat(10) })).result.changeId);
    expect(gateway.services.changes.list().map(({ id }) => id)).toEqual(ids.slice(0, 3));
    expect(readdirSync(join(gateway.state.dir, "changes/kept"))).toHaveLength(3);
    expect((await fails("undo_change", { id: ids[4] })).code).toBe("not_found");
  },
);
