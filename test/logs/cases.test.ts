import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { testUser } from "../support/cli.ts";

const FOLDER = join(import.meta.dirname, "cases");
const read = (name: string) => readFileSync(join(FOLDER, name), "utf8");
const WRITTEN = new Date("2026-12-30T10:00:00Z");

test("the built command reads each kind of log rightly", { timeout: 120_000 }, async () => {
  const names = readdirSync(FOLDER).filter((name) => name.endsWith(".log"));
  const user = testUser({
    files: Object.fromEntries(names.map((name) => [name, read(name)])),
    env: { TZ: "UTC" },
  });
  for (const name of names) utimesSync(join(user.cwd, name), WRITTEN, WRITTEN);
  for (const { args, expected } of JSON.parse(read("cases.json"))) {
    const { stdout } = await user.run("call", "query_logs", JSON.stringify(args), "--json");
    const { lines = [], ...result } = JSON.parse(stdout);
    const all = (field: string) => lines.map((line: Record<string, string>) => line[field]);
    const { textIncludes = "", ...figures } = expected;
    expect.soft({ ...result, levels: all("level"), times: all("time") }, args.source).toMatchObject(figures);
    expect.soft(all("text").join("\n"), args.source).toContain(textIncludes);
  }
});
