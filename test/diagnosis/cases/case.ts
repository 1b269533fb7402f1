import { readFileSync } from "node:fs";
import type { Container } from "../../support/container.ts";

/** A fault on real packages, as a file of cases holds it. */
export interface Case {
  name: string;
  /** What a person who saw only the symptom would ask. */
  question: string;
  /** Debian packages. */
  needs: string[];
  /** Shell scripts. `ready` succeeds once the fault shows. */
  plant: string;
  ready: string;
  clear: string;
  /** Regular expressions, all of which a right answer matches. */
  cause: string[];
}

export interface Outcome {
  /** Which reply first held the cause, within the limit on its size. */
  found: "first" | "next" | "missed";
  replies: string[];
}

export const REPLY_BYTES = 4096;

export const readCases = (path: string | URL): Case[] => JSON.parse(readFileSync(path, "utf8"));

export const packagesOf = (cases: readonly Case[]): string[] => cases.flatMap(({ needs }) => needs);

/** Plants the fault, asks the overview the question, and if need be makes the first call that it suggests. */
export async function tryCase(
  container: Container,
  { question, plant, ready, cause }: Case,
): Promise<Outcome> {
  await container.sh(plant);
  await container.until(ready);
  await container.sh("journalctl --sync");
  const replies = [await container.call("host_overview", { about: question })];
  const holdsCause = () =>
    replies.every((reply) => Buffer.byteLength(reply) <= REPLY_BYTES) &&
    cause.every((pattern) => new RegExp(pattern).test(replies.join("\n")));
  if (holdsCause()) return { found: "first", replies };
  const [, tool, args] = /^ +next: (\w+) (\{.*\})$/m.exec(replies[0] ?? "") ?? [];
  if (tool && args) {
    const { stdout, stderr } = await container.run(["hostlamp", "call", tool, args]);
    replies.push(stdout + stderr);
  }
  return { found: holdsCause() ? "next" : "missed", replies };
}
