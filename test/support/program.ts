import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished, vi } from "vitest";
import { stop } from "./processes.ts";

export interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Starts a program and collects what it prints. It ends with the test. */
export function startProgram([command = "", ...args]: readonly string[], { cwd, env }: Place) {
  const child = spawn(command, args, { cwd, env });
  const ended = once(child, "close").then(([status]) => status as number | null);
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  onTestFinished(() => stop(child));

  /** Waits until it has printed a match, and gives the first group. */
  const printed = (pattern: RegExp) =>
    vi.waitUntil(
      () => {
        const found = pattern.exec(output.stdout + output.stderr)?.[1];
        if (!found && child.exitCode !== null) throw new Error(`It ended: ${output.stderr}`);
        return found;
      },
      { timeout: 60_000, interval: 20 },
    );
  return { child, output, ended, printed, stop: () => stop(child) };
}

/** Runs a program to its end, with no input. */
export async function runProgram(argv: readonly string[], place: Place) {
  const { child, output, ended } = startProgram(argv, place);
  child.stdin.end();
  return { status: await ended, ...output };
}
