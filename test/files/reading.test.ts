import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { countLines } from "../../src/core/bytes.ts";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { GIB } from "../../src/core/units.ts";
import { headEnd, tailStart } from "../../src/files/reading/windows.ts";
import { testGateway } from "../support/gateway.ts";
import { writeTree } from "../support/scratch.ts";

const PAGE = CALL_LIMITS.pageBytes;
const numbered = (count: number) =>
  Array.from({ length: count }, (_, index) => `line ${index + 1} €\n`).join("");

function reader(files: Parameters<typeof writeTree>[1] = {}) {
  const gateway = testGateway({ files });
  const read = (args: object) => gateway.succeeds("get_file_content", args);
  async function readAll(path: string) {
    let whole = "";
    for (let next = {}, pages = 0; next && pages < 200; pages++) {
      const { result } = await read({ path, ...next });
      expect(Buffer.byteLength(result.text)).toBeLessThanOrEqual(PAGE);
      whole += result.text;
      next = result.next;
    }
    return whole;
  }
  return { ...gateway, read, readAll, refuse: (args: object) => gateway.fails("get_file_content", args) };
}

describe("get_file_content", () => {
  it("gives a small file as it is, by a relative path or one under ~", async () => {
    const { read, home } = reader({ "a.txt": "\ufeffone\r\ntwo", empty: "" });
    writeTree(home, { "notes/b.txt": "b\n" });
    expect((await read({ path: "a.txt" })).text).toBe("\ufeffone\r\ntwo");
    expect((await read({ path: "~/notes/b.txt" })).text).toBe("b\n");
    expect((await read({ path: "empty" })).text).toContain("is empty");
  });

  it("counts offset and limit in lines, and names the total and the next page", async () => {
    const { read, refuse } = reader({ a: numbered(100) });
    expect((await read({ path: "a", offset: 10, limit: 2 })).text).toMatch(
      /^line 10 €\nline 11 €\n\[Lines 10-11 of 100;.*Next: offset=12\]$/,
    );
    expect((await read({ path: "a", offset: 0, limit: 0, tail: 0 })).text).toBe(numbered(100));
    expect((await refuse({ path: "a", offset: 101 })).message).toContain("has only 100 lines");
  });

  it.each([
    ["many lines", numbered(20_000)],
    ["one long line with characters across every edge", `a${"€😀".repeat(30_000)}`],
    ["long lines among short ones", `short\n${"é".repeat(50_000)}\nshort\n${"x".repeat(PAGE)}\nend`],
    ["exactly one page", `${"x".repeat(PAGE - 1)}\n`],
  ])("pages through %s and loses nothing, packed or not", async (_, text) => {
    const { readAll } = reader({ plain: text, packed: gzipSync(text) });
    expect(await readAll("plain")).toBe(text);
    expect(await readAll("packed")).toBe(text);
  });

  it("does not trust a remembered position once the file has changed", async () => {
    const { read, cwd } = reader({ a: numbered(20_000) });
    const { next } = (await read({ path: "a" })).result;
    writeFileSync(join(cwd, "a"), `new\n${numbered(20_000)}`);
    expect((await read({ path: "a", ...next, limit: 1 })).result.text).toBe(`line ${next.offset - 1} €\n`);
  });

  it.each([
    ["a\nb\n", 1, "b\n"],
    ["a\nb", 1, "b"],
    ["a\n\n", 1, "\n"],
    ["a\r\nb\r\n", 5, "a\r\nb\r\n"],
    [`${"\0".repeat(100)}a\nb\n`, 5, "a\nb\n"],
  ])("takes of %j the last %i lines", async (text, tail, expected) => {
    const { read } = reader({ plain: text, packed: gzipSync(text) });
    for (const path of ["plain", "packed"]) expect((await read({ path, tail })).result.text).toBe(expected);
  });

  it("keeps characters whole where a tail is cut", async () => {
    const { read } = reader({ a: `${"€".repeat(30_000)}\n` });
    expect((await read({ path: "a", tail: 1 })).result.text).toMatch(/^€{10000,}\n$/);
  });

  it("gives a bounded page of a sparse 5 GB file, from either end", async () => {
    const { read, cwd } = reader({ holes: "", log: "first\n" });
    for (const name of ["holes", "log"]) truncateSync(join(cwd, name), 5 * GIB);
    appendFileSync(join(cwd, "log"), "\nlast\n");
    expect((await read({ path: "holes" })).text).toMatch(/is a binary file.*5\.0 GiB.*Next: byte=256/s);
    expect((await read({ path: "log" })).text).toMatch(/^first\n\[.*5\.0 GiB. Next: offset=2/);
    expect((await read({ path: "log", tail: 1 })).result.text).toBe("last\n");
  });

  it("reads kernel files, whose size is given as 0", async () => {
    const { read } = reader();
    const version = readFileSync("/proc/version", "utf8");
    expect((await read({ path: "/proc/version" })).text).toBe(version);
    expect((await read({ path: "/proc/version", tail: 1 })).text).toBe(version);
  });

  it("names binary data, other encodings and damaged gzip for what they are", async () => {
    const { read, refuse } = reader({
      program: Buffer.from("\x7fELF\x02\x01\0\0\x1b[2J", "latin1"),
      latin: Buffer.from("caf\xe9\n", "latin1"),
      "cut.gz": gzipSync(numbered(100)).subarray(0, 60),
    });
    expect((await read({ path: "program" })).text).toMatch(/is a binary file.*\n\.ELF\.{5}\[2J$/);
    expect((await read({ path: "latin" })).text).toMatch(/^caf\ufffd\n\[Bytes that are not UTF-8/);
    expect((await refuse({ path: "cut.gz" })).message).toContain("damaged gzip");
  });

  it.each(["little", "big"])("pages UTF-16 text, %s-endian", async (order) => {
    const units = Buffer.from(`\ufeff${"é 😀\r\n".repeat(20_000)}last\r\n`, "utf16le");
    const { read } = reader({ "a.ini": order === "big" ? units.swap16() : units });
    expect((await read({ path: "a.ini", limit: 1 })).result.text).toBe("é 😀\r\n");
    expect((await read({ path: "a.ini", offset: 20_000 })).result.text).toBe("é 😀\r\nlast\r\n");
    expect((await read({ path: "a.ini", tail: 1 })).result.text).toBe("last\r\n");
  });

  it("refuses at once what is not a regular file", async () => {
    const { refuse, cwd } = reader({ "folder/a": "" });
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    symlinkSync("loop", join(cwd, "loop"));
    expect((await refuse({ path: "pipe" })).message).toContain("is a FIFO");
    expect((await refuse({ path: "/dev/zero" })).message).toContain("is a device");
    expect((await refuse({ path: "loop" })).message).toContain("loop of symbolic links");
    expect((await refuse({ path: "folder" })).message).toContain("list_directory");
    expect((await refuse({ path: "a\0b" })).code).toBe("invalid_input");
    expect((await refuse({ path: "x".repeat(300) })).code).toBe("invalid_input");
  });

  it("prefers the exact name, and otherwise offers the one that looks the same", async () => {
    const { read, refuse } = reader({ "at 9\u202fAM.txt": "narrow", "b c": "plain", "b\u00a0c": "other" });
    expect((await refuse({ path: "at 9 AM.txt" })).message).toMatch(/Did you mean ".*at 9\u202fAM.txt"/);
    expect((await read({ path: "b c" })).text).toBe("plain");
  });
});

describe("cutting pages", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "\n", "€", "😀", "\r"), minLength: 1, maxLength: 60 });

  it("never splits a character, exceeds a bound or stands still", () => {
    fc.assert(
      fc.property(
        text,
        fc.integer({ min: 1, max: 9 }),
        fc.integer({ min: 12, max: 50 }),
        (whole, lines, room) => {
          const data = Buffer.from(whole);
          const head = data.subarray(0, headEnd(data, lines, room));
          const tail = data.subarray(tailStart(data, lines, room));
          expect(whole.startsWith(head.toString()) && whole.endsWith(tail.toString())).toBe(true);
          for (const page of [head, tail]) {
            expect(page.length).toBeGreaterThan(0);
            expect(page.length).toBeLessThanOrEqual(room);
            expect(countLines(page)).toBeLessThanOrEqual(lines);
          }
        },
      ),
      { numRuns: 1000 },
    );
  });
});
