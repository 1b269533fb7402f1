import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { createJournal, parseJournalLine } from "../../src/state/journal.ts";
import { createState } from "../../src/state/state.ts";
import { scratch } from "../support/scratch.ts";

const linesOf = (files: string[]) =>
  files.flatMap((file) => readFileSync(file, "utf8").trimEnd().split("\n"));

test("the folder and its records are private, and carry a format", () => {
  const state = createState(scratch());
  state.write("a/b", { n: 1 });
  expect(state.read("a/b")).toEqual({ n: 1 });
  expect(readFileSync(join(state.dir, "a/b.json"), "utf8")).toBe('{"format":2,"n":1}\n');
  expect([state.dir, join(state.dir, "a/b.json")].map((path) => statSync(path).mode & 0o777)).toEqual([
    0o700, 0o600,
  ]);
});

test("a newer or damaged record is an error, not an empty one", () => {
  const state = createState(scratch());
  writeFileSync(state.prepare("new.json"), '{"format":3}');
  writeFileSync(state.prepare("torn.json"), '{"form');
  expect(() => state.read("new")).toThrow(/newer hostlamp/);
  expect(() => state.read("torn")).toThrow(/damaged/);
  for (const text of ["null", "[]", '{"tokens":[]}']) {
    writeFileSync(state.prepare("odd.json"), text);
    expect(() => state.read("odd")).toThrow(/damaged/);
  }
});

test("a lock holds between separate openers of the folder, and outlives a failure", async () => {
  const dir = scratch();
  let total = 0;
  const add = async () => {
    const before = total;
    await sleep(2);
    total = before + 1;
    throw new Error("and then it fails");
  };
  await Promise.allSettled(Array.from({ length: 12 }, () => createState(dir).withLock("sum", add)));
  expect(total).toBe(12);
});

test("two writers rotate a journal without losing a line", () => {
  const dir = scratch();
  const writers = [0, 1].map(() =>
    createJournal(createState(dir), "log", { fileBytes: 200, filesKept: 1000 }),
  );
  for (let n = 0; n < 400; n++) writers[n % 3 ? 0 : 1].append({ n });
  expect(writers[0].files().length).toBeGreaterThan(20);
  expect(linesOf(writers[0].files()).map((line) => parseJournalLine(line).n)).toEqual([...Array(400).keys()]);
});

test("a journal keeps only so many files", () => {
  const journal = createJournal(createState(scratch()), "log", { fileBytes: 50, filesKept: 2 });
  for (let n = 0; n < 100; n++) journal.append({ n });
  expect(journal.files()).toHaveLength(3);
  expect(linesOf(journal.files()).at(-1)).toContain('"n":99');
});

test("a torn line does not take the next record with it", () => {
  const state = createState(scratch());
  const journal = createJournal(state, "log", { fileBytes: 1000, filesKept: 1 });
  appendFileSync(state.prepare("log.jsonl"), '{"format":1,"n');
  const record = { n: 2, arguments: { format: "csv" } };
  journal.append(record);
  expect(linesOf(journal.files()).map(parseJournalLine)).toEqual([record]);
});
