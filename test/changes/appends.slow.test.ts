import { closeSync, linkSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { testUser } from "../support/cli.ts";
import { connectClient } from "../support/mcp-clients.ts";
import { rounds } from "../support/rerun.ts";

const EDITS = rounds(120);

test.each(["by rename", "in place"])("edits %s lose no line that another program appends", async (way) => {
  const { cwd, stdio } = testUser({ files: { log: "mark:;\n" } });
  const path = join(cwd, "log");
  if (way === "in place") linkSync(path, join(cwd, "twin"));
  const { call } = await connectClient(stdio("--approval", "client"));

  /** As `slow-command >> log` does. */
  async function append(line: number, afterMs: number, heldMs: number) {
    await sleep(afterMs);
    const fd = openSync(path, "a");
    if (heldMs > 0) await sleep(heldMs);
    writeSync(fd, `${line}\n`);
    closeSync(fd);
  }

  let [mark, applied, editMs] = ["", 0, 10];
  for (const [line, share] of fc.sample(fc.noBias(fc.nat(1000)), EDITS).entries()) {
    // The file grows and shrinks in turn.
    const next = "x".repeat((mark.length + 3) % 5);
    const appended = append(line, (editMs * share) / 1000, (line % 3) * 4);
    const startedAt = performance.now();
    const edit = { path, old_text: `mark:${mark};`, new_text: `mark:${next};` };
    const { isError, text } = await call("edit_file", edit);
    editMs = Math.min(2 * editMs, performance.now() - startedAt);
    await appended;
    if (isError) expect(text).toMatch(/changed (meanwhile|after the diff)/);
    else [mark, applied] = [next, applied + 1];
  }
  const [first, ...numbers] = readFileSync(path, "utf8").trimEnd().split("\n");
  expect([first, numbers.map(Number)]).toEqual([`mark:${mark};`, [...Array(EDITS).keys()]]);
  expect(applied).toBeGreaterThan(EDITS / 2);
});
