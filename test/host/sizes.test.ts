import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, renameSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { GIB, KIB, MIB } from "../../src/core/units.ts";
import { walk } from "../../src/files/sizes/walk.ts";
import { createWorkers } from "../../src/files/sizes/workers.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch } from "../support/scratch.ts";
import { startReady } from "./support.ts";

const filled = (size: number) => Buffer.alloc(size, 1);
const du = (path: string) => Number.parseInt(execFileSync("du", ["-xsB1", path]).toString(), 10);
const paths = (entries: { path: string }[], below: string) =>
  entries.map(({ path }) => path.slice(below.length + 1));

test("a ranking lists the children, and the total apart", async () => {
  const { succeeds, cwd } = testGateway({ files: { "small/a": filled(8 * KIB), "big/in/b": filled(MIB) } });
  const { contents } = (await succeeds("disk_usage", { path: ".", depth: 1 })).result;
  expect(contents).toMatchObject({
    bytes: du(cwd),
    files: 2,
    totalFolders: 2,
    folders: [{ bytes: du(`${cwd}/big`) }, { bytes: du(`${cwd}/small`) }],
  });
  const deeper = (await succeeds("disk_usage", { path: ".", depth: 2 })).result.contents;
  expect(paths(deeper.folders, cwd).sort()).toEqual(["big", "big/in", "small"]);
});

test("sizes are allocated sizes, hard links count once, and links are not followed", async () => {
  const { succeeds, cwd } = testGateway({ files: { "a/data": filled(MIB), "b/sparse": "" } });
  truncateSync(`${cwd}/b/sparse`, 10 * GIB);
  linkSync(`${cwd}/a/data`, `${cwd}/b/data`);
  symlinkSync("/usr", `${cwd}/usr`);
  symlinkSync(".", `${cwd}/loop`);
  const { contents } = (await succeeds("disk_usage", { path: cwd, depth: 1 })).result;
  expect(contents.bytes).toBe(du(cwd));
  expect(contents.largestFiles).toEqual([
    { path: expect.stringMatching(/\/data$/), bytes: du(`${cwd}/a/data`) },
  ]);
});

test("one call names a deep folder of many small files", async () => {
  const files = Object.fromEntries(
    Array.from({ length: 50 }, (_, n) => [`var/lib/app/cache/${n}`, filled(20 * KIB)]),
  );
  const { succeeds, cwd } = testGateway({ files: { ...files, "etc/a": filled(40 * KIB) } });
  const { contents } = (await succeeds("disk_usage", { path: cwd, depth: 1 })).result;
  expect(paths(contents.hotspots, cwd)).toEqual(["var/lib/app/cache"]);
});

test("a deleted file is named with its process, once however often it is open", async () => {
  const { succeeds, cwd } = testGateway({ files: { "app.log": filled(2 * MIB), "kept (deleted)": "x" } });
  const script = 'exec 3<"$0/app.log" 4<"$0/app.log" 5<"$0/kept (deleted)"; rm "$0/app.log"; echo; read line';
  const { pid } = await startReady("sh", "-c", script, cwd);
  const { text, result } = await testGateway({ config: { root: [cwd] } }).succeeds("disk_usage", {
    path: cwd,
    depth: 1,
  });
  expect(result.contents.deleted).toMatchObject({
    total: 1,
    files: [{ path: `${cwd}/app.log`, pid, fd: 3, holders: 1 }],
  });
  expect(text).toContain(`2.0 MiB  ${cwd}/app.log, held by sh (pid ${pid}`);
  expect((await succeeds("disk_usage", { path: cwd })).text).not.toContain("app.log");
});

test("odd names are counted, shown on one line, and can be passed back", async () => {
  const { succeeds, cwd } = testGateway({ files: { "new\nline/€": filled(8 * KIB) } });
  const latin = Buffer.concat([Buffer.from(`${cwd}/caf`), Buffer.of(0xe9)]);
  mkdirSync(latin);
  writeFileSync(Buffer.concat([latin, Buffer.from("/f")]), filled(MIB));
  const { text, result } = await succeeds("disk_usage", { path: cwd, depth: 1 });
  expect(result.contents.bytes).toBe(du(cwd));
  expect(text).toContain("new\\nline/€");
  expect(
    (await succeeds("disk_usage", { path: result.contents.folders[0].path, depth: 1 })).result.contents.files,
  ).toBe(1);
});

test("paths longer than the kernel takes are measured, in a bounded reply", async () => {
  const { succeeds, cwd } = testGateway();
  onTestFinished(() => void execFileSync("rm", ["-rf", `${cwd}/deep`]));
  const script = 'mkdir deep; cd deep; for i in $(seq 25); do mkdir "$0"; cd -P "$0"; echo x > f; done';
  execFileSync("bash", ["-c", script, "n".repeat(200)], { cwd });
  const { text, result } = await succeeds("disk_usage", { path: cwd, depth: 10 });
  expect(result.contents).toMatchObject({ bytes: du(cwd), files: 25 });
  expect(text.length).toBeLessThan(4096);
});

test("a file given with a depth is measured as itself", async () => {
  const { succeeds, cwd } = testGateway({ files: { big: filled(MIB) } });
  expect((await succeeds("disk_usage", { path: "big", depth: 1 })).result.fileBytes).toBe(du(`${cwd}/big`));
});

test("the roots hold, also against a link", async () => {
  const root = scratch();
  symlinkSync(scratch(), `${root}/out`);
  const { fails } = testGateway({ config: { root: [root] } });
  for (const path of ["/", `${root}/out`])
    expect(await fails("disk_usage", { path, depth: 1 })).toMatchObject({ code: "forbidden" });
});

test("a closed folder counts, but nothing in it is named", async () => {
  const cwd = scratch({ "vault/merger/plan": filled(MIB) });
  const { succeeds, fails } = testGateway({ config: { cwd, protect: [`${cwd}/vault`] } });
  const { text, result } = await succeeds("disk_usage", { path: cwd, depth: 3 });
  expect(result.contents.bytes).toBe(du(cwd));
  expect(text + JSON.stringify(result)).not.toContain("merger");
  expect(await fails("disk_usage", { path: "vault/merger", depth: 1 })).toMatchObject({ code: "forbidden" });
});

test("a walk reports progress, can be cancelled, and leaves the next one right", async () => {
  const { gateway, succeeds, cwd } = testGateway({ files: { a: "x" } });
  const cancel = new AbortController();
  const messages: string[] = [];
  const onProgress = (message: string) => {
    messages.push(message);
    cancel.abort();
  };
  const outcome = await gateway.invoke({
    tool: "disk_usage",
    args: { path: "/usr", depth: 1 },
    caller: CLI_CALLER,
    signal: cancel.signal,
    onProgress,
  });
  expect(outcome).toMatchObject({ code: "cancelled" });
  expect(messages).toEqual([expect.stringMatching(/so far/)]);
  expect((await succeeds("disk_usage", { path: cwd, depth: 1 })).result.contents.bytes).toBe(du(cwd));
});

async function walker(path: string) {
  const workers = createWorkers();
  const folder = await testGateway().gateway.services.files.openFolder(path);
  onTestFinished(() => void [workers.close(), folder.close()]);
  const { signal } = new AbortController();
  return (timeoutMs?: number) =>
    walk(folder, { workers, mounts: new Map(), signal, timeoutMs, progress: () => undefined });
}

test("workers share a large folder between concurrent walks", async () => {
  const path = scratch();
  for (let n = 0; n < 700; n++) writeFileSync(`${path}/${"n".repeat(220)}${n}`, n % 100 ? "" : "x");
  const measure = await walker(path);
  for (const { tree } of await Promise.all([measure(), measure(), measure()])) {
    expect(tree.root).toMatchObject({ bytes: du(path), files: 700 });
  }
});

test("a walk that runs out of time says that it is partial", async () => {
  const measure = await walker("/usr");
  expect(await measure(1)).toMatchObject({ isComplete: false });
});

test("a folder swapped in after the check is not measured", async () => {
  const path = scratch({ "checked/a": "x", "other/secret": "x" });
  const measure = await walker(`${path}/checked`);
  const walking = measure();
  renameSync(`${path}/checked`, `${path}/aside`);
  renameSync(`${path}/other`, `${path}/checked`);
  expect(JSON.stringify((await walking).tree.largest)).not.toContain("secret");
});
