import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { MIB } from "../../src/core/units.ts";
import { testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";
import { lacksProgram } from "../support/needs.ts";
import { Dice } from "./corpus/dice.ts";

const LINE = "2026-06-05T10:00:00Z INFO sold item 12345 to the next customer\n";

/** Queries through the built command, whose heap is far smaller than the log. */
async function queryInSmallHeap(write: (path: string) => void) {
  const user = testUser({ env: { NODE_OPTIONS: "--max-old-space-size=160" } });
  write(join(user.cwd, "app.log"));
  const { stdout, stderr } = await user.run("call", "query_logs", "--source", "app.log", "--json");
  expect(stderr).not.toContain("heap");
  return JSON.parse(stdout);
}

test("a line of 300 MB is cut, and the next is read", async () => {
  const result = await queryInSmallHeap((path) => {
    writeFileSync(path, LINE.trim());
    for (let part = 0; part < 30; part++) appendFileSync(path, Buffer.alloc(10 * MIB, "x"));
    appendFileSync(path, `\n${LINE}`);
  });
  expect(result).toMatchObject({ total: 2, notes: [expect.stringContaining("longer lines")] });
});

test.each(["x", "\n", "a\n"])("a gzip bomb of %j is read only so far", async (filler) => {
  const member = gzipSync(Buffer.alloc(16 * MIB, filler));
  const result = await queryInSmallHeap((path) =>
    writeFileSync(path, Buffer.concat([gzipSync(LINE), ...Array(128).fill(member)])),
  );
  expect(result.notes.join()).toContain("expands to more than");
});

test("messages that never repeat are all counted", async () => {
  const dice = new Dice(1);
  const word = () => dice.hex(6).replace(/\d/g, (digit) => "ghjklmnpqr"[Number(digit)] ?? "");
  const lines = Array.from({ length: 100_000 }, () => `${word()} ${word()} ${word()} ${word()}`);
  const result = await queryInSmallHeap((path) => writeFileSync(path, lines.join("\n")));
  expect(result).toMatchObject({
    total: 100_000,
    notes: expect.arrayContaining([expect.stringContaining("in no group")]),
  });
});

test("large queries report progress, wait their turn, can be cancelled, and leave nothing open", async () => {
  const { gateway, succeeds } = testGateway({
    files: { "app.log": LINE.repeat(700_000), "small.log": LINE },
  });
  await succeeds("query_logs", { source: "small.log" });
  const args = { source: "app.log" };
  const totals = await Promise.all(
    [1, 2, 3].map(async () => (await succeeds("query_logs", args)).result.total),
  );
  expect(totals).toEqual([700_000, 700_000, 700_000]);

  const openBefore = readdirSync("/proc/self/fd").length;
  const cancel = new AbortController();
  const call = {
    tool: "query_logs",
    args,
    caller: CLI_CALLER,
    signal: cancel.signal,
    onProgress: () => cancel.abort(),
  };
  expect(await gateway.invoke(call)).toMatchObject({ status: "error", code: "cancelled" });
  expect(readdirSync("/proc/self/fd").length).toBeLessThanOrEqual(openBefore);
});

test.skipIf(lacksProgram("zstd"))("a cancelled query collects the program that unpacks for it", async () => {
  const packed = execFileSync("zstd", ["-c"], { input: LINE.repeat(1_000_000) });
  // A slow pattern sends even this small file to a worker.
  const args = { source: "app.log", match: "(a|b)+\\w*c.*x{2}" };
  const { gateway } = testGateway({ files: { "app.log": Buffer.concat([packed, packed, packed]) } });
  const cancel = new AbortController();
  const call = { tool: "query_logs", args, caller: CLI_CALLER, signal: cancel.signal };
  const children = () =>
    readdirSync("/proc/self/task").flatMap(
      (id) => readFileSync(`/proc/self/task/${id}/children`, "utf8").match(/\d+/g) ?? [],
    );
  const before = children();
  expect(await gateway.invoke({ ...call, onProgress: () => cancel.abort() })).toMatchObject({
    code: "cancelled",
  });
  expect(children()).toEqual(before);
});

// A pattern that is quadratic over one such line would need many minutes for these.
test.each([
  ["an unclosed request", `10.0.0.1 - - [05/Jun/2026:10:00:00 +0000] "GET ${"a".repeat(60_000)}\n`],
  ["capitals after a frame", `${LINE}  File "shop.py", line 1\n${"A".repeat(60_000)}!\n`],
])("long lines with %s are read", { timeout: 60_000 }, async (_, entry) => {
  const { total } = await queryInSmallHeap((path) => writeFileSync(path, entry.repeat(200)));
  expect(total).toBeGreaterThanOrEqual(200);
});
