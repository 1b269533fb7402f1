import { readFileSync } from "node:fs";
import { release } from "node:os";
import type { Config } from "../../config/config.ts";
import { unlessMissing } from "../../core/errors.ts";
import type { State } from "../../state/state.ts";
import { landlockAbi } from "../kernel/landlock.ts";
import { type Libc, tryLibc } from "../kernel/libc.ts";
import { isSupported } from "../kernel/syscalls.ts";

/** Whether a part works on this host, for `doctor`. */
export interface Diagnosis {
  readonly works: boolean;
  readonly detail: string;
  readonly fix?: string;
}

const RECORD = "sandbox";

export function usableAbi(config: Config, libc: Libc | undefined): number {
  return libc && config.landlockAbi !== 0 ? Math.min(landlockAbi(libc), config.landlockAbi ?? Infinity) : 0;
}

/** Why there can be no sandbox here, if so. */
export function sandboxObstacle(config: Config, libc: Libc | undefined): Diagnosis | undefined {
  const no = (detail: string, fix?: string): Diagnosis => ({ works: false, detail, fix });
  if (process.platform !== "linux") return no("its sandbox needs Linux");
  if (!isSupported(process.arch)) return no(`its sandbox needs x64 or arm64, and this is ${process.arch}`);
  if (!libc) return no("the package koffi cannot be loaded", "Reinstall hostlamp without --omit=optional.");
  if (config.landlockAbi === 0) return no("the setting landlock_abi is 0", "Remove that setting.");
  if (landlockAbi(libc) > 0) return undefined;
  return no(
    `Linux ${release()} offers no Landlock here`,
    "Use Linux 5.13 or newer with landlock in its lsm= boot option. A container's seccomp profile must allow the landlock calls, as Docker's does from 23.",
  );
}

/** What Landlock's presence depends on: the running kernel, and any seccomp filter around this process. */
function circumstances(): string | undefined {
  const read = (path: string): string | undefined => unlessMissing(() => readFileSync(path, "latin1"));
  const boot = read("/proc/sys/kernel/random/boot_id");
  return boot && [boot.trim(), read("/proc/self/status")?.match(/^Seccomp.*/gm), process.execPath].join();
}

/** Quick enough for start-up: a yes is remembered until the next boot. Each command still tests its own sandbox. */
export function sandboxProblem(config: Config, state: State): string | undefined {
  const here = config.landlockAbi === 0 ? undefined : circumstances();
  const ignoringFailure = <T>(action: () => T): T | undefined => {
    try {
      return action();
    } catch {
      return undefined;
    }
  };
  if (here && ignoringFailure(() => state.read<{ worksIn: string }>(RECORD))?.worksIn === here)
    return undefined;
  const obstacle = sandboxObstacle(config, tryLibc());
  if (obstacle) return [`${obstacle.detail}.`, obstacle.fix].filter(Boolean).join(" ");
  // Once the reply that waits for this has left, since a durable write takes longer than the check.
  setImmediate(() => ignoringFailure(() => state.write(RECORD, { worksIn: here }, { mayUseReserve: false })));
  return undefined;
}
