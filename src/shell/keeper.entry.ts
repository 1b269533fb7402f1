/**
 * Starts an approved command and adopts its orphans, so that every process of it stays a descendant of this one.
 * It reads the `ChildOptions`, prints a `KeeperReport` when the shell ends, and exits when no descendant is left.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, readFileSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { loadLibc } from "../confine/kernel/libc.ts";
import { withholdDescriptors } from "../confine/kernel/privileges.ts";
import { CHANNEL_FD } from "../confine/launcher/job.ts";
import { messageOf } from "../core/errors.ts";
import type { ChildOptions, KeeperReport } from "./child.ts";

const PR_SET_CHILD_SUBREAPER = 36;
const [STDOUT_FD, STDERR_FD] = [4, 5];

const report = (message: KeeperReport): void => void writeSync(1, `${JSON.stringify(message)}\n`);

/** See wait(2). */
function decode(status: number): KeeperReport {
  const number = status & 0x7f;
  if (number === 0) return { exitCode: status >> 8 };
  const signal = Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
  return { exitCode: 128 + number, signal };
}

async function keep(): Promise<void> {
  const libc = loadLibc();
  // It must outlast a signal to all that is around the command. SIGUSR1 would open Node's inspector.
  for (const signal of ["SIGHUP", "SIGINT", "SIGTERM", "SIGUSR1"]) process.on(signal, () => undefined);
  libc.must("Adopting orphans", libc.syscall("prctl", PR_SET_CHILD_SUBREAPER, 1));
  withholdDescriptors(libc);

  const { argv, cwd, env, account, hasChannel }: ChildOptions = JSON.parse(readFileSync(0, "utf8"));
  const passed = [STDOUT_FD, STDERR_FD, ...(hasChannel ? [CHANNEL_FD] : [])];
  const shell = spawn(argv[0], argv.slice(1), {
    cwd,
    env,
    ...account,
    detached: true,
    stdio: ["ignore", ...passed],
  });
  if (!shell.pid) await once(shell, "spawn");
  for (const fd of passed) closeSync(fd);

  // Node waits only for the children that it started, so this never returns to its event loop.
  const status = new Int32Array(1);
  for (;;) {
    const pid = libc.syscall("wait4", -1, status);
    if (pid === shell.pid) report(decode(status[0] ?? 0));
    else if (pid === -1 && libc.lastError() !== "EINTR") return;
  }
}

await keep().catch((error: unknown) => report({ error: messageOf(error) }));
process.exit();
