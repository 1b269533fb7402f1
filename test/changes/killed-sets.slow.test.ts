import { linkSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { testUser } from "../support/cli.ts";
import { rounds } from "../support/rerun.ts";
import { writeTree } from "../support/scratch.ts";
import { restart, runUntilKilled } from "./killing.ts";
import { treeOf } from "./support.ts";

const KILLS = rounds(200);
const BODY = Array.from({ length: 20_000 }, (_, line) => `${line}\n`).join("");
const STEPS = [
  { action: "write", path: "new/deep/file", content: "new\n", mode: "0600" },
  { action: "edit", path: "linked", old_text: "first", new_text: "the very first" },
  { action: "move", path: "app", to: "new/app" },
  { action: "link", path: "current", to: "new/app" },
  { action: "edit", path: "current/conf", old_text: "80", new_text: "81" },
  { action: "delete", path: "old" },
  { action: "permissions", path: "new/app", mode: "0750" },
  { action: "edit", path: "new/app/conf", old_text: "81", new_text: "82" },
];

test(`${KILLS} sets, killed at random instants, each end wholly applied or wholly undone`, async () => {
  const user = testUser();
  const { cwd, env } = user;
  const config = resolveConfig({ cwd, env });
  const unfinished = join(config.stateDir, "changes/unfinished");
  mkdirSync(unfinished, { recursive: true });

  function reset() {
    for (const name of readdirSync(cwd)) rmSync(join(cwd, name), { recursive: true });
    writeTree(cwd, { linked: `first\n${BODY}`, "app/conf": "port 80\n", "old/a/b": "b\n" });
    linkSync(join(cwd, "linked"), join(cwd, "twin"));
    symlinkSync("app", join(cwd, "current"));
  }

  const apply = ["call", "--approval=client", "apply_changes", JSON.stringify({ title: "t", steps: STEPS })];
  reset();
  const undone = treeOf(cwd);
  let { lastChangeMs: workMs } = await runUntilKilled(user, apply, unfinished, 60_000);
  const applied = treeOf(cwd);
  expect(applied).toContain("new/deep/file f 600");

  const seen = { applied: 0, undone: 0, halfway: 0, killedAgain: 0 };
  for (const [round, share] of fc.sample(fc.noBias(fc.nat(1000)), KILLS).entries()) {
    reset();
    const { status } = await runUntilKilled(user, apply, unfinished, (workMs * share) / 1000);
    const isHalfway = ![undone, applied].includes(treeOf(cwd));
    if (isHalfway) seen.halfway++;
    // Now and then the start that settles it is killed too.
    if (isHalfway && round % 4 === 0) {
      await runUntilKilled(
        user,
        ["undo", "--list"],
        join(unfinished, String(readdirSync(unfinished)[0])),
        share / 200,
      );
      seen.killedAgain += readdirSync(unfinished).length;
    }

    await restart(config);
    const tree = treeOf(cwd);
    expect(readdirSync(unfinished)).toEqual([]);
    expect(tree).toBe(status === 0 || tree === applied ? applied : undone);
    seen[tree === applied ? "applied" : "undone"]++;
    // Follows the machine's pace, so that about one kill in seven comes after the end.
    workMs *= tree === applied ? 0.75 : 1.05;
  }
  expect(Math.min(seen.applied, seen.undone, seen.halfway, seen.killedAgain)).toBeGreaterThan(KILLS / 50);
}, 900_000);
