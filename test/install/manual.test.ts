import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ownEntries } from "../../src/install/archive.ts";

test("an installed copy holds every file that its pages link to", () => {
  const held = new Map(ownEntries());
  const links = [...held]
    .filter(([name]) => name.endsWith(".md"))
    .flatMap(([page, source]) =>
      [...readFileSync(source, "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) => ({
        page,
        target: join(dirname(page), target),
      })),
    );
  expect(links).toContainEqual({ page: "docs/library.md", target: "examples/express.js" });
  expect(links.filter(({ target }) => !held.has(target))).toEqual([]);
});
