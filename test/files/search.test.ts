import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { FILE_LIMITS } from "../../src/core/limits/files.ts";
import { createRanking } from "../../src/files/search/ranking.ts";
import { testGateway } from "../support/gateway.ts";
import type { Tree } from "../support/scratch.ts";

function searcher(files: Tree) {
  const gateway = testGateway({ files });
  const search = (args: object) => gateway.succeeds("search_files", args);
  const names = async (args: object) =>
    (await search(args)).result.files.map(({ path }: { path: string }) => relative(gateway.cwd, path));
  return { ...gateway, search, names };
}

describe("search_files by name", () => {
  const TREE = {
    "a.py": "",
    "src/b.py": "",
    "src/deep/c.py": "",
    ".hidden/d.py": "",
    ".ignore": "src\n",
    "!e": "",
    "-f": "",
  };

  it.each([
    ["*.py", [".hidden/d.py", "a.py", "src/b.py", "src/deep/c.py"]],
    ["c.py", ["src/deep/c.py"]],
    ["src/*.py", ["src/b.py"]],
    ["./*.py", ["a.py"]],
    ["**/deep/", ["src/deep/c.py"]],
    ["{a,b}.py", ["a.py", "src/b.py"]],
    ["!e", ["!e"]],
    ["-f", ["-f"]],
  ])("matches %s, hidden and ignored files included", async (pattern, expected) => {
    expect(await searcher(TREE).names({ pattern })).toEqual(expected);
  });

  it("says what to try when nothing matches or the glob is malformed", async () => {
    const { search, fails } = searcher(TREE);
    expect((await search({ pattern: ".py" })).text).toContain("try *.py*");
    expect((await fails("search_files", { pattern: "[a" })).message).toContain("unclosed character class");
  });

  it("is not held up by loops, FIFOs or a pattern that would make a backtracker spin", async () => {
    const { names, cwd } = searcher({ ["a".repeat(200)]: "text" });
    symlinkSync(".", join(cwd, "loop"));
    execFileSync("mkfifo", [join(cwd, "pipe")]);
    expect(await names({ pattern: `${"*a".repeat(40)}b` })).toEqual([]);
    expect(await names({ contains: "text" })).toHaveLength(1);
  });

  it("gives the true total, and pages in a fixed order", async () => {
    const all = Array.from({ length: 500 }, (_, index) => `d${index % 7}/f${index}`).sort();
    const { search, names } = searcher(Object.fromEntries(all.map((name) => [name, ""])));
    expect((await search({})).text).toMatch(/^500 files found.*of 500 shown. Next: offset=\d+/s);
    expect(await names({ offset: 490, limit: 5 })).toEqual(all.slice(490, 495));
  });

  it("keeps the same first names as sorting them all would", () => {
    fc.assert(
      fc.property(
        fc.uniqueArray(fc.string(), { size: "medium" }),
        fc.integer({ min: 1, max: 9 }),
        (names, kept) => {
          const ranking = createRanking(kept);
          for (const name of names) ranking.add(name);
          expect([ranking.total(), ranking.first()]).toEqual([names.length, names.toSorted().slice(0, kept)]);
        },
      ),
    );
  });
});

describe("search_files among symbolic links", () => {
  function sites() {
    const found = searcher({
      "available/shop": "listen 80;",
      "flag/flag.txt": "listen",
      "plain/netrc": "listen",
    });
    mkdirSync(join(found.cwd, "enabled/deep"), { recursive: true });
    for (const [name, target] of Object.entries({
      "shop.conf": "../available/shop",
      "deep/é.conf": "../../available/shop",
      "folder.conf": "../available",
      "dangling.conf": "nowhere",
      "protected.conf": "../flag/flag.txt",
      ".netrc": "../plain/netrc",
      "device.conf": "/dev/zero",
    })) {
      symlinkSync(target, join(found.cwd, "enabled", name));
    }
    return found;
  }

  it.each([
    [{ directory: "enabled" }, ["enabled/deep/é.conf", "enabled/shop.conf"]],
    [{ pattern: "*.conf" }, ["enabled/deep/é.conf", "enabled/shop.conf"]],
    [{ pattern: "enabled/*.conf" }, ["enabled/shop.conf"]],
    [{ directory: "enabled", contains: "listen" }, ["enabled/deep/é.conf", "enabled/shop.conf"]],
    [{ pattern: "shop.conf", contains: "listen" }, ["enabled/shop.conf"]],
    [{ directory: "enabled", contains: "other" }, []],
    [{ contains: "listen 80" }, ["available/shop"]],
  ])("%j gives those that lead to an open file, and no line twice", async (query, expected) => {
    expect(await sites().names(query)).toEqual(expected);
  });

  it("says so where it did not look for all of them", async () => {
    const many = Array.from({ length: FILE_LIMITS.linkSearchEntries }, (_, index) => [`many/${index}`, ""]);
    const { search } = searcher({ ...Object.fromEntries(many), "few/a": "" });
    expect((await search({ pattern: "b" })).text).toContain("only the symbolic links nearest the top");
    expect((await search({ pattern: "b", directory: "few" })).text).not.toContain("symbolic links");
  });
});

describe("search_files by content", () => {
  it("takes the text literally, and gives numbered lines", async () => {
    const { search, names } = searcher({
      "a.conf": "x\r\n--(a+)+$ é\r\n",
      "b.txt": "--(a+)+$ é",
      "c.conf": "aaa",
    });
    const { result } = await search({ pattern: "*.conf", contains: "--(a+)+$ é" });
    expect(result.files).toMatchObject([{ matches: [{ line: 2, text: "--(a+)+$ é" }] }]);
    expect(await names({ directory: "b.txt", contains: "(a+)" })).toEqual(["b.txt"]);
  });

  it("finds text across the edge of a chunk, and shows only that part of a long line", async () => {
    const files = Object.fromEntries(
      [-7, -3, 0, -210].map((shift) => [
        `f${shift}`,
        `\n${"x".repeat(65_535 + shift)}needle${"€".repeat(500)}\nneedle needle\n`,
      ]),
    );
    const { result } = await searcher(files).search({ contains: "needle" });
    expect(result.total).toBe(4);
    for (const { matches } of result.files) {
      expect(matches).toEqual([
        { line: 2, text: expect.stringMatching(/^…x{100}needle€{31}…$/) },
        { line: 3, text: "needle needle" },
      ]);
    }
  });

  it("drops ripgrep's answer, and reads the files itself, if a protected one was opened meanwhile", async () => {
    const { names, cwd, gateway } = searcher({
      "flag/flag.txt": "text",
      a: "text",
      b: "other",
      binary: "text\0",
    });
    const { programs } = gateway.services;
    const { start } = programs;
    const spy = vi.spyOn(programs, "start");
    const runs = () => spy.mock.calls.flatMap(([, args]) => args.filter((arg) => arg.startsWith("--files")));
    expect([await names({ contains: "text" }), runs()]).toEqual([["a"], ["--files-with-matches"]]);

    spy.mockClear().mockImplementation((...args) => {
      readFileSync(join(cwd, "flag/flag.txt"));
      return start(...args);
    });
    expect([await names({ contains: "text" }), runs()]).toEqual([["a"], ["--files-with-matches", "--files"]]);
  });

  it("stops when the caller cancels", async () => {
    const { call } = searcher({ a: "text" });
    const cancel = new AbortController();
    const outcome = call("search_files", { contains: "text" }, cancel.signal);
    setImmediate(() => cancel.abort());
    expect(await outcome).toMatchObject({ code: "cancelled" });
  });
});
