import { table } from "../src/core/text.ts";
import type { Server } from "./bench.ts";

/** The most that are started for one contender's first calls. */
const NEW_SERVERS = 9;

export interface Contender {
  readonly name: string;
  /** The server that `run` calls. None for a program that starts anew each time. */
  readonly server?: Pick<Server, "restart">;
  /** Does the work once, and gives the answer. */
  run(): Promise<string>;
  /** Clears up after a run, off the clock. */
  tidy?(): Promise<void>;
  /** Whether the answer is right. A wrong one ends the benchmark. */
  isRight(answer: string): boolean;
  /** How many times faster than this rival we aim to be on a first call: 0.77 means within 1.3 times its time. */
  readonly target?: number;
}

export interface Comparison {
  readonly work: string;
  readonly rounds: number;
  readonly ours: Contender;
  readonly rivals: readonly Contender[];
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export const milliseconds = (ms: number): string => `${ms.toFixed(ms < 10 ? 2 : 0)} ms`;

export function verdict(ratio: number, target?: number): string {
  return `${ratio.toFixed(2)}x${target ? `, target ${target}x ${ratio >= target ? "met" : "MISSED"}` : ""}`;
}

async function timeOnce(work: string, contender: Contender): Promise<number> {
  const startedAt = performance.now();
  const answer = await contender.run();
  const elapsed = performance.now() - startedAt;
  await contender.tidy?.();
  if (!contender.isRight(answer))
    throw new Error(`${work}: wrong answer from ${contender.name}:\n${answer.slice(0, 600)}`);
  return elapsed;
}

/** Runs the contenders in turn, round after round, so that the machine's moods fall on all alike. Gives their medians. */
async function race(
  contenders: readonly Contender[],
  rounds: number,
  time: (contender: Contender) => Promise<number>,
): Promise<number[]> {
  const lanes = contenders.map((contender) => ({ contender, times: [] as number[] }));
  for (let round = 0; round < rounds; round++)
    for (const { contender, times } of lanes) times.push(await time(contender));
  return lanes.map(({ times }) => median(times));
}

/** Prints the first call of a new server, which is what an assistant meets, and beside it a warm one. */
export async function compare({ work, rounds, ours, rivals }: Comparison): Promise<void> {
  const contenders = [ours, ...rivals];
  const timeNext = (contender: Contender): Promise<number> => timeOnce(work, contender);
  async function timeFirst(contender: Contender): Promise<number> {
    await contender.server?.restart();
    return timeNext(contender);
  }
  // These rounds warm the servers, and the disk's cache for all.
  await race(contenders, Math.ceil(rounds / 5), timeNext);
  const later = await race(contenders, rounds, timeNext);
  const first = ours.server && (await race(contenders, Math.min(rounds, NEW_SERVERS), timeFirst));

  const columns = first ? [first, later] : [later];
  const rows = contenders.map(({ name, target }, index) => [
    "",
    name.padEnd(28),
    ...columns.flatMap((times, column) => {
      const [ms = Number.NaN, ourMs = Number.NaN] = [times[index], times[0]];
      const ratio = index === 0 ? "" : verdict(ms / ourMs, column === 0 ? target : undefined);
      return [milliseconds(ms).padStart(10), ratio.padEnd(28)];
    }),
  ]);
  const heading = first ? [["", "", "first call", "", "warm".padStart(10), ""]] : [];
  console.log(`${work}\n${table([...heading, ...rows])}\n`);
}
