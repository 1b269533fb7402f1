import { linkSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { testUser } from "../support/cli.ts";
import { rounds } from "../support/rerun.ts";
import { restart, runUntilKilled } from "./killing.ts";

const KILLS = rounds(100);

// A short edit at its start moves every byte, so that writing takes a while and a tear shows.
const BODY = Array.from({ length: 600_000 }, (_, line) => `${line}\n`).join("");
const [OLD, NEW] = [Buffer.from(`old\n${BODY}`), Buffer.from(`newer\n${BODY}`)];

const editCall = (old_text: string, new_text: string) => [
  "call",
  "--approval=client",
  "edit_file",
  JSON.stringify({ path: "a", old_text, new_text }),
];

test.each(["by rename", "in place"])(
  `${KILLS} writes %s, killed at random instants, lose nothing`,
  async (way) => {
    const { cwd, env } = testUser({ files: { a: OLD } });
    const path = join(cwd, "a");
    if (way === "in place") linkSync(path, join(cwd, "b"));
    const names = readdirSync(cwd);
    const config = resolveConfig({ cwd, env });
    const unfinished = join(config.stateDir, "changes/unfinished");
    const edit = editCall("old", "newer");

    function editUntilKilled(watched: string, delayMs: number) {
      writeFileSync(path, OLD);
      return runUntilKilled({ cwd, env }, edit, watched, delayMs);
    }

    await editUntilKilled(cwd, 60_000);
    const { exitMs: workMs } = await editUntilKilled(unfinished, 60_000);
    const seen = { interrupted: 0, torn: 0 };
    for (const [round, share] of fc.sample(fc.noBias(fc.nat(1000)), KILLS).entries()) {
      // Half fall anywhere in the work, and half just as the file or its folder is first touched.
      const { status } = await (round % 2
        ? editUntilKilled(unfinished, (workMs * share) / 1000)
        : editUntilKilled(cwd, share / 300));
      const isWhole = () => [OLD, NEW].some((content) => content.equals(readFileSync(path)));
      if (readdirSync(unfinished).length > 0) seen.interrupted++;
      if (!isWhole()) seen.torn++;

      await restart(config);
      expect([isWhole(), readdirSync(cwd), readdirSync(unfinished)]).toEqual([true, names, []]);
      expect(statSync(path).nlink).toBe(names.length);
      if (status === 0) expect(NEW.equals(readFileSync(path))).toBe(true);
    }
    expect(seen.interrupted).toBeGreaterThan(KILLS / 10);
    expect(seen.torn > 0).toBe(way === "in place");
  },
);

test("edits by processes that run at once are all applied", async () => {
  const keys = Array.from({ length: 16 }, (_, index) => `<${index}>`);
  const { cwd, run } = testUser({ files: { a: keys.join("\n") } });
  const edit = (key: string) => run(...editCall(key, `${key}!`));
  expect((await Promise.all(keys.map(edit))).map(({ status }) => status)).toEqual(keys.map(() => 0));
  expect(readFileSync(join(cwd, "a"), "utf8")).toBe(`${keys.join("!\n")}!`);
});
