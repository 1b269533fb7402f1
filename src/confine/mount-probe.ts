import type { Socket } from "node:net";
import { setImmediate } from "node:timers/promises";
import type { Mount } from "../core/mountinfo.ts";
import type { Programs } from "../core/programs.ts";

/** What `stat -f` printed: the six counts of a filesystem, or why there are none. */
export interface ProbeOutput {
  readonly stdout: string;
  readonly stderr: string;
}

/** Asks a mount about a path on it. Gives nothing if the mount stays silent. */
export type MountProbe = (mount: Mount, path: string) => Promise<ProbeOutput | undefined>;

export interface ProbeTiming {
  readonly answerMs: number;
  /** How long an answer is given out again. */
  readonly reuseMs?: number;
}

/** Settles when `stat` ends, which on a dead mount may be never. It does not keep this process alive. */
function runStat(programs: Programs, path: string): Promise<ProbeOutput> {
  return new Promise<ProbeOutput>((resolve, reject) => {
    // %S is the unit of the counts. Node's statfs gives only the transfer size, which differs on FUSE and virtiofs.
    const child = programs.start("stat", ["-f", "-c", "%S %b %f %a %c %d", "--", path]);
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      (child[name] as Socket)
        .unref()
        .setEncoding("utf8")
        .on("data", (text: string) => {
          output[name] += text;
        });
    }
    child.once("error", reject).once("close", () => resolve(output));
    child.unref();
  }).catch((error: Error) => ({ stdout: "", stderr: error.message }));
}

/**
 * A thread stuck on a dead mount would be lost to Node's pool and would keep the process from exiting, so a
 * child process asks. Until it returns, no second one is sent.
 */
export function createMountProbe(programs: Programs, { answerMs, reuseMs }: ProbeTiming): MountProbe {
  const answers = new Map<string, Promise<ProbeOutput | undefined>>();
  let turn = Promise.resolve();

  const ask = (key: string, path: string): ReturnType<MountProbe> =>
    new Promise((resolve) => {
      // An answer that came while the loop was busy is read before the immediate, and wins.
      const timer = setTimeout(() => void setImmediate(undefined).then(resolve), answerMs);
      void runStat(programs, path).then((output) => {
        clearTimeout(timer);
        resolve(output);
        if (!reuseMs) return void answers.delete(key);
        answers.set(key, Promise.resolve(output));
        setTimeout(() => answers.delete(key), reuseMs).unref();
      });
    });

  return ({ id, mountPoint }, path) => {
    // With the id, so that mounting anew gets a new probe while the old one is still stuck.
    const key = `${id} ${mountPoint}`;
    const known = answers.get(key);
    if (known) return known;
    // Starting a process holds up the event loop, so probes start one to a turn.
    turn = turn.then(() => setImmediate());
    const answer = turn.then(() => ask(key, path));
    answers.set(key, answer);
    return answer;
  };
}
