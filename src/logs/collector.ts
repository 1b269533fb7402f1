import { sum } from "../core/collections.ts";
import type { Pace } from "../core/turns.ts";
import { detached, type LogEntry, PRIORITY } from "./entry.ts";
import { type Group, Grouper } from "./grouping/grouper.ts";
import type { Answer, Line, Question } from "./question.ts";

/** Takes the entries that pass a question's filters, and keeps only what the answer needs. */
export interface Collector {
  add(entry: LogEntry, written: string): void;
  /** Call between batches. */
  tidy(): Promise<void> | undefined;
  finish(): Promise<Answer>;
}

/** The largest groups, but with up to half the places kept for errors: the one that matters is often rare. */
function mostTelling(groups: readonly Group[], limit: number): Group[] {
  const chosen = new Set(
    groups.filter(({ priority }) => priority <= PRIORITY.error).slice(0, Math.floor(limit / 2)),
  );
  for (const group of groups) if (chosen.size < limit) chosen.add(group);
  return groups.filter((group) => chosen.has(group));
}

function summaryCollector(limit: number, pace: Pace): Collector {
  const grouper = new Grouper(pace);
  return {
    add: (entry, written) => grouper.add(entry, written),
    tidy: () => grouper.tidy(),
    async finish() {
      const groups = await grouper.finish();
      const { ungrouped } = grouper;
      return {
        total: ungrouped + sum(groups, ({ count }) => count),
        totalGroups: groups.length,
        groups: mostTelling(groups, limit),
        notes:
          ungrouped > 0
            ? [
                `There are too many different messages: ${ungrouped} of the total are in no group. Narrow the query.`,
              ]
            : [],
      };
    },
  };
}

function linesCollector(limit: number): Collector {
  let total = 0;
  let lines: Line[] = [];
  const keepNewest = (): void => {
    if (lines.every(({ timeMs }) => timeMs !== undefined))
      lines.sort((a, b) => (a.timeMs ?? 0) - (b.timeMs ?? 0));
    lines = lines.slice(-limit);
  };
  return {
    add({ timeMs, priority }, written) {
      total++;
      if (lines.push({ timeMs, priority, text: detached(written) }) >= 2 * limit) keepNewest();
    },
    tidy: () => undefined,
    async finish() {
      keepNewest();
      return { total, lines, notes: [] };
    },
  };
}

export function createCollector({ mode, limit }: Question, pace: Pace): Collector {
  return mode === "summary" ? summaryCollector(limit, pace) : linesCollector(limit);
}
