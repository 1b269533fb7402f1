import { styleText } from "node:util";
import type { Environment } from "../../core/programs.ts";

export type Style = Parameters<typeof styleText>[0];

export interface Terminal {
  /** Whether there is a person to ask. */
  readonly isInteractive: boolean;
  /** A line on standard output. Pass text from files, callers or models through `terminalSafe` first. */
  print(line: string): void;
  /** What `--json` gives. */
  printJson(value: unknown): void;
  /** A line on standard error. */
  warn(line: string): void;
  /** Colours text, but only on a terminal. */
  paint(style: Style, text: string): string;
}

export function createTerminal(env: Environment): Terminal {
  const { stdout, stderr } = process;
  return {
    get isInteractive() {
      return Boolean(stdout.isTTY && process.stdin.isTTY);
    },
    print: (line) => void stdout.write(`${line}\n`),
    printJson: (value) => void stdout.write(`${JSON.stringify(value, null, 2)}\n`),
    warn: (line) => void stderr.write(`${line}\n`),
    paint: (style, text) =>
      stdout.isTTY && !env.NO_COLOR && env.TERM !== "dumb" ? styleText(style, text) : text,
  };
}
