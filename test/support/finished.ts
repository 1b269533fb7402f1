import { type ExecFileOptions, execFile } from "node:child_process";

export interface Finished {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** Runs a program with no input, and tells how it ended. */
export function finish(
  command: string,
  args: readonly string[],
  options: ExecFileOptions,
): Promise<Finished> {
  return new Promise((resolve) => {
    execFile(command, args, { ...options, encoding: "utf8" }, (error, stdout, stderr) =>
      resolve({ exitCode: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    ).stdin?.end();
  });
}

/** The output of what had to succeed. */
export function outputOf(what: string, { exitCode, stdout, stderr }: Finished): string {
  if (exitCode !== 0) throw new Error(`Status ${exitCode} from: ${what}\n${stdout}${stderr}`);
  return stdout;
}
