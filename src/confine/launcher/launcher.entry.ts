/** Confines itself as a job says, tests that it is confined, and becomes the job's program. */
import { readSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { NEWLINE } from "../../core/bytes.ts";
import { messageOf } from "../../core/errors.ts";
import { KIB } from "../../core/units.ts";
import { loadLibc } from "../kernel/libc.ts";
import { passStandardStreams, withholdDescriptors } from "../kernel/privileges.ts";
import { enterLandlock } from "./enter-landlock.ts";
import { enterNamespace } from "./enter-namespace.ts";
import { enterSandbox } from "./enter-sandbox.ts";
import { CHANNEL_FD, type Job, READY } from "./job.ts";

const SIG_DFL = 0;

/** Nothing if hostlamp has gone without sending one. */
function awaitJob(): Job | undefined {
  const chunks: Buffer[] = [];
  while (chunks.at(-1)?.at(-1) !== NEWLINE) {
    const chunk = Buffer.allocUnsafe(64 * KIB);
    const length = readSync(CHANNEL_FD, chunk);
    if (length === 0) return undefined;
    chunks.push(chunk.subarray(0, length));
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

function serve(): void {
  const libc = loadLibc();
  withholdDescriptors(libc);
  passStandardStreams(libc);
  // Node ignores these, and a program would inherit that.
  for (const signal of [constants.signals.SIGPIPE, constants.signals.SIGXFSZ]) libc.signal(signal, SIG_DFL);

  const job = awaitJob();
  if (!job) return;
  const { rules, argv, cwd, env } = job;
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  if (rules.kind === "sandbox") enterSandbox(libc, rules);
  else (rules.kind === "namespace" ? enterNamespace : enterLandlock)(libc, rules);
  // Only now: a folder entered earlier would lie beneath the mount that covers it.
  process.chdir(cwd);
  writeSync(CHANNEL_FD, READY);
  // The rules bind only this thread, and exec ends the others.
  libc.must(`Starting ${argv[0]}`, libc.execve(argv[0], [...argv, null], [...variables, null]));
}

try {
  serve();
} catch (error) {
  writeSync(CHANNEL_FD, messageOf(error));
  process.exit(1);
}
