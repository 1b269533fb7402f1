/** Confines itself as a job says, tests that it is confined, and becomes the job's program. */
import { readSync, rmSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { messageOf } from "../../core/errors.ts";
import { KIB } from "../../core/units.ts";
import { loadLibc } from "../kernel/libc.ts";
import { passStandardStreams, withholdDescriptors } from "../kernel/privileges.ts";
import { enterLandlock } from "./enter-landlock.ts";
import { enterNamespace } from "./enter-namespace.ts";
import { prepareSandbox } from "./enter-sandbox.ts";
import { CHANNEL_FD, type Job, READY, type Rehearsal } from "./job.ts";

const SIG_DFL = 0;

function* messages(): Generator<Job | Rehearsal> {
  const chunk = Buffer.allocUnsafe(64 * KIB);
  let pending = Buffer.alloc(0);
  for (let length = readSync(CHANNEL_FD, chunk); length > 0; length = readSync(CHANNEL_FD, chunk)) {
    pending = Buffer.concat([pending, chunk.subarray(0, length)]);
    for (let end = pending.indexOf("\n"); end >= 0; end = pending.indexOf("\n")) {
      yield JSON.parse(pending.toString("utf8", 0, end));
      pending = pending.subarray(end + 1);
    }
  }
}

function serve(): void {
  const libc = loadLibc();
  const sandbox = prepareSandbox(libc);
  withholdDescriptors(libc);
  passStandardStreams(libc);
  // Node ignores these, and a program would inherit that.
  for (const signal of [constants.signals.SIGPIPE, constants.signals.SIGXFSZ]) libc.signal(signal, SIG_DFL);

  let unused: string | undefined;
  for (const message of messages()) {
    if ("view" in message) {
      unused = message.scratch?.path;
      sandbox.rehearse(message.view);
      continue;
    }
    const { rules, argv, cwd, env } = message;
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    if (rules.kind === "sandbox") sandbox.enter(rules);
    else (rules.kind === "namespace" ? enterNamespace : enterLandlock)(libc, rules);
    // Only now: a folder entered earlier would lie beneath the mount that covers it.
    process.chdir(cwd);
    writeSync(CHANNEL_FD, READY);
    // The rules bind only this thread, and exec ends the others.
    libc.must(`Starting ${argv[0]}`, libc.execve(argv[0], [...argv, null], [...variables, null]));
  }
  if (unused) rmSync(unused, { recursive: true, force: true });
}

try {
  serve();
} catch (error) {
  writeSync(CHANNEL_FD, messageOf(error));
  process.exit(1);
}
