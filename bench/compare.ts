import { table } from "../src/core/text.ts";

export interface Contender {
  readonly name: string;
  /** Does the work once, and gives the answer. */
  run(): Promise<string>;
  /** Clears up after a run, off the clock. */
  tidy?(): Promise<void>;
  /** Whether the answer is right. A wrong one ends the benchmark. */
  isRight(answer: string): boolean;
  /** How many times faster than this rival we aim to be: 0.77 means within 1.3 times its time. */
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

/** Runs the contenders in turn, round after round, so that the machine's moods fall on all alike. Prints medians. */
export async function compare({ work, rounds, ours, rivals }: Comparison): Promise<void> {
  const timings = new Map([ours, ...rivals].map((contender) => [contender, [] as number[]]));
  const warmUps = Math.ceil(rounds / 5);
  for (let round = -warmUps; round < rounds; round++) {
    for (const [contender, times] of timings) {
      const elapsed = await timeOnce(work, contender);
      if (round >= 0) times.push(elapsed);
    }
  }
  const ourMs = median(timings.get(ours) ?? []);
  const rows = [...timings].map(([contender, times]) => {
    const ms = median(times);
    return [
      "",
      contender.name.padEnd(28),
      milliseconds(ms).padStart(10),
      contender === ours ? "" : verdict(ms / ourMs, contender.target),
    ];
  });
  console.log(`${work}\n${table(rows)}\n`);
}
