import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { packagePath } from "../../src/core/package.ts";
import { scratch } from "../support/scratch.ts";

const read = (path) => readFileSync(packagePath(path), "utf8");
const pagesIn = (folder) =>
  readdirSync(packagePath(folder))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `${folder}/${name}`);
const PAGES = ["README.md", "CHANGELOG.md", ...["docs", "bench", "eval", "test"].flatMap(pagesIn)];

test("every link leads to a file, and the README to every page", () => {
  for (const page of PAGES) {
    const targets = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    );
    expect(
      targets.filter((target) => !existsSync(packagePath(target))),
      page,
    ).toEqual([]);
    if (page === "README.md") expect(targets).toEqual(expect.arrayContaining(pagesIn("docs")));
  }
});

test("every link to a section finds its heading", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  for (const page of PAGES) {
    for (const [, target, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#([^)]+)/g))
      expect(anchorsOf(target ? join(dirname(page), target) : page), page).toContain(anchor);
  }
});

test("every config.toml in the docs loads", async () => {
  const samples = PAGES.flatMap((page) =>
    [...read(page).matchAll(/```toml\n(.*?)```/gs)].map(([, text]) => text),
  );
  expect(samples.length).toBeGreaterThan(2);
  const cwd = scratch({ ...samples });
  for (const index of samples.keys()) await loadConfig({ cwd, configFile: String(index) });
});
