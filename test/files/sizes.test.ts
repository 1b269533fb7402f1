import { execFileSync } from "node:child_process";
import { expect, it, onTestFinished, vi } from "vitest";
import { FILE_LIMITS } from "../../src/core/limits/files.ts";
import { walk } from "../../src/files/sizes/walk.ts";
import { createWorkers } from "../../src/files/sizes/workers.ts";
import { testGateway } from "../support/gateway.ts";

/** Measures `folders` folders of `files` files each, with the clock stopped at `atMs` so that only counts end a slice. */
async function measure(folders: number, files: number, { mayHang = false, atMs = 0 } = {}) {
  const names = Array.from({ length: folders * files }, (_, n) => `${n % folders}/${n}`);
  const { gateway, cwd } = testGateway({ files: Object.fromEntries(names.map((name) => [name, "x"])) });
  const folder = await gateway.services.files.openFolder(cwd);
  const workers = createWorkers();
  const run = vi.spyOn(workers, "run");
  const clock = vi.spyOn(performance, "now").mockReturnValueOnce(0).mockReturnValue(atMs);
  onTestFinished(() => void [clock.mockRestore(), workers.close(), folder.close()]);
  const { signal } = new AbortController();
  const { tree } = await walk(folder, { workers, mounts: new Map(), mayHang, signal, progress() {} });
  const bytes = Number.parseInt(execFileSync("du", ["-xsB1", cwd], { encoding: "utf8" }), 10);
  expect(tree.root).toMatchObject({ bytes, files: names.length, folders });
  return run.mock.calls.flatMap(([{ tasks }]) => tasks);
}

it("measures a small tree with no worker, unless it is on a remote mount", async () => {
  expect(await measure(3, 10)).toEqual([]);
  expect(await measure(3, 10, { mayHang: true })).not.toEqual([]);
});

it("counts each file once when the workers take over in the middle of a folder", async () => {
  const { sizeInlineEntries, sizeInlineWalkMs: atMs } = FILE_LIMITS;
  expect(await measure(2, sizeInlineEntries * 0.75, { atMs })).toMatchObject([
    { entries: expect.any(Uint8Array) },
  ]);
});

it("goes on by itself in a walk's first moments, where there is nothing to share", async () => {
  expect(await measure(2, FILE_LIMITS.sizeInlineEntries * 0.75)).toEqual([]);
});

it("leaves the listing of a large folder to the workers", async () => {
  const [first] = await measure(1, 3000);
  expect([first?.path, first?.entries]).toEqual(["/0", undefined]);
});
