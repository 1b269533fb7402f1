import { chmodSync, linkSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { valueToRestore } from "../../src/files/changes/kernel-setting.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch, standIns, writeTree } from "../support/scratch.ts";

const [OLD, NEW] = ["old old old\n", "NEW NEW NEW NEW\n"];

/** Makes a real change in place, then puts the state and the file back to how a crash would have left them. */
async function crashed(leaving: string, format = 2) {
  const { succeeds, gateway, cwd, home } = testGateway({ files: { a: OLD } });
  const path = join(cwd, "a");
  chmodSync(path, 0o4755);
  linkSync(path, join(cwd, "b"));
  const { changeId } = (await succeeds("write_file", { path, content: NEW })).result;
  const entry = join(gateway.state.dir, "changes/unfinished", changeId);
  renameSync(join(gateway.state.dir, `changes/kept/0000000001-${changeId}`), entry);
  writeTree(entry, { after: NEW });
  const { id, time, actions } = JSON.parse(readFileSync(join(entry, "change.json"), "utf8"));
  const [{ temporary, before, after, inode, attributes }] = actions;
  const oneFile = {
    id,
    time,
    path,
    kind: "modified",
    before,
    after,
    inode,
    attributes,
    foldersMade: [],
    temporary,
  };
  if (format === 1) writeTree(entry, { "change.json": JSON.stringify({ format, ...oneFile }) });
  writeTree(cwd, { a: leaving, [temporary]: "litter" });
  chmodSync(path, 0o755);
  const restart = () => testGateway({ config: { cwd, env: { HOME: home } } });
  return { gateway, cwd, path, restart, content: () => readFileSync(path, "utf8") };
}

describe.each([1, 2])("the start after a crash, in format %i", (format) => {
  test.each([
    ["grown", "old old old\nNE", OLD, 0],
    ["half overwritten", "NEW NEd old\nNEW\n", OLD, 0],
    ["complete", NEW, NEW, 1],
  ])("mends a file that was %s", async (_, leaving, mended, changesKept) => {
    const { restart, content, cwd, path } = await crashed(leaving, format);
    const { gateway } = restart();
    await gateway.close();
    expect([content(), readdirSync(cwd), statSync(path).mode & 0o7777]).toEqual([mended, ["a", "b"], 0o4755]);
    expect(gateway.services.changes.list()).toHaveLength(changesKept);
  });

  test("leaves what someone else has written since, and says where the old content is", async () => {
    const { restart, content } = await crashed("mended by hand\n", format);
    const { gateway, bugs } = restart();
    await gateway.close();
    expect(content()).toBe("mended by hand\n");
    expect(String(bugs.splice(0))).toContain(`kept with change ${gateway.services.changes.list()[0]?.id}`);
  });

  test("waits for a writer that is still alive", async () => {
    const { gateway, restart, content, path } = await crashed("NEW old old\nNEW\n", format);
    const next = await gateway.state.withLock("changes", async () => {
      const started = restart();
      await new Promise((resolve) => setTimeout(resolve, 100));
      expect(content()).toBe("NEW old old\nNEW\n");
      writeFileSync(path, NEW);
      return started;
    });
    await next.gateway.close();
    expect(content()).toBe(NEW);
  });
});

test("a running server mends another's crash before it shows a diff", async () => {
  const { gateway, path } = await crashed("NEW old old\nNEW\n");
  const plan = await gateway.services.changes.plan(
    { action: "write", path, content: "" },
    new AbortController().signal,
  );
  expect(plan.preview).toContain(`-${OLD}`);
});

test.each([
  ["changed", { sudoers: "old\n" }],
  ["made", {}],
])("a file that another program %s while the checker ran is left to it", async (_, files) => {
  const cwd = scratch(files);
  const bin = standIns({ visudo: `echo theirs > ${cwd}/sudoers` });
  const { approved } = testGateway({ config: { cwd, env: { PATH: bin, HOME: scratch() } } });
  expect((await approved("write_file", { path: "sudoers", content: "ours\n" })).status).toBe(
    "approval_required",
  );
  expect([readdirSync(cwd), readFileSync(join(cwd, "sudoers"), "utf8")]).toEqual([["sudoers"], "theirs\n"]);
});

test("a kernel setting that lists its choices is restored by naming the marked one", () => {
  expect(valueToRestore(Buffer.from("always defer+madvise [madvise] never\n")).toString()).toBe("madvise\n");
  expect(valueToRestore(Buffer.from("4096\t131072\n")).toString()).toBe("4096\t131072\n");
});
