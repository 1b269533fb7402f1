import { SECOND_MS } from "../../src/core/units.ts";
import type { Work } from "../bench.ts";
import { printHead, printRows } from "../first-calls.ts";
import { makeAudit } from "../records.ts";
import { activityViews, webDoor } from "../views.ts";

export const work: Work = async (bench) => {
  const views = activityViews(makeAudit(bench.state, 100_000));
  const web = { "First call (warm), in ms": webDoor(bench) };
  printHead("Among 100,000 entries; target: 200 ms", web);
  await printRows(web, views, { rowMs: 5 * SECOND_MS, longMs: 5 * SECOND_MS });
  console.log();
};
