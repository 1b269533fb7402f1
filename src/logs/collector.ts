import { sum } from "../core/collections.ts";
import type { Pace } from "../core/turns.ts";
import { detached, type LogEntry, PRIORITY } from "./entry.ts";
import { bySize, type Group, Grouper } from "./grouping/grouper.ts";
import type { Answer, Line, Question } from "./question.ts";

/** Takes the entries that pass a question's filters, and keeps only what the answer needs. */
export interface Collector {
  add(entry: LogEntry, written: string): void;
  /** Call between batches. */
  tidy(): Promise<void> | undefined;
  finish(): Promise<Answer>;
}

/** Takes the largest group and the largest group of errors in turn: the error that matters is often rare. */
function mostTelling<Item extends Group>(largestFirst: readonly Item[], limit: number): Item[] {
  const queues = [
    largestFirst.values(),
    largestFirst.filter(({ priority }) => priority <= PRIORITY.error).values(),
  ];
  const chosen = new Set<Item>();
  for (let turn = 0; chosen.size < Math.min(limit, largestFirst.length); turn++) {
    const queue = queues[turn % 2];
    let group = queue?.next().value;
    while (group && chosen.has(group)) group = queue?.next().value;
    if (group) chosen.add(group);
  }
  return [...chosen];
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

/** The answer from one of several logs. */
export interface Part {
  readonly log: string;
  readonly answer: Answer;
  /** Where lines with no time are placed among the others. */
  readonly writtenMs?: number;
}

/** One answer from those of several logs. Each line and group names its log, and lines are merged by time. */
export function mergeAnswers(parts: readonly Part[], { mode, limit }: Question): Answer {
  const total = sum(parts, ({ answer }) => answer.total);
  const notes = [...new Set(parts.flatMap(({ answer }) => answer.notes))];
  if (mode === "summary") {
    const groups = parts.flatMap(({ log, answer }) =>
      (answer.groups ?? []).map((group) => ({ ...group, log })),
    );
    const totalGroups = sum(parts, ({ answer }) => answer.totalGroups ?? 0);
    return { total, totalGroups, groups: mostTelling(groups.sort(bySize), limit), notes };
  }
  const placed = parts.flatMap(({ log, answer, writtenMs = 0 }) =>
    (answer.lines ?? []).map((line) => ({ line: { ...line, log }, placeMs: line.timeMs ?? writtenMs })),
  );
  const lines = placed.sort((a, b) => a.placeMs - b.placeMs).map(({ line }) => line);
  return { total, lines: lines.slice(-limit), notes };
}

export function createCollector({ mode, limit }: Question, pace: Pace): Collector {
  return mode === "summary" ? summaryCollector(limit, pace) : linesCollector(limit);
}
