import { readFileSync } from "node:fs";
import { release } from "node:os";
import type { Config } from "../../config/config.ts";
import { unlessFailing, unlessMissing } from "../../core/errors.ts";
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

const WITHOUT_SANDBOX = "The other tools work, and execute_command runs a command once it is approved";

const readProc = (name: string): string | undefined =>
  unlessMissing(() => readFileSync(`/proc/${name}`, "latin1"));

/** Goes by the error of asking for its version: landlock_create_ruleset(2). */
export function whyNoLandlock(
  errno: string,
  kernel: string,
  isFiltered: boolean,
): { detail: string; fix: string } {
  const [major = 0, minor = 0] = kernel.split(".").map((part) => Number.parseInt(part, 10));
  const allowCalls =
    "allow the three landlock_ calls in the container's seccomp profile, as Docker does from 23, or in the unit's SystemCallFilter=";
  if (errno === "ENOTSUP" || errno === "EOPNOTSUPP") {
    return {
      detail: `Linux ${kernel} has Landlock, but it was not switched on at boot`,
      fix: "Add landlock to the kernel's lsm= boot option, and reboot.",
    };
  }
  if (major < 5 || (major === 5 && minor < 13)) {
    return { detail: `Linux ${kernel} is too old for Landlock`, fix: "Use Linux 5.13 or newer." };
  }
  if (errno !== "ENOSYS")
    return {
      detail: "a filter on system calls keeps hostlamp from Landlock",
      fix: `To use it, ${allowCalls}.`,
    };
  // A filter can give the same error as a kernel that lacks the call.
  return {
    detail: `Linux ${kernel} was built without Landlock${isFiltered ? ", or a filter on system calls hides it" : ""}`,
    fix: `No boot option adds it: use a kernel built with CONFIG_SECURITY_LANDLOCK${isFiltered ? `, or ${allowCalls}` : ""}.`,
  };
}

/** Why there can be no sandbox here, if so. */
export function sandboxObstacle(config: Config, libc: Libc | undefined): Diagnosis | undefined {
  const no = (detail: string, fix?: string): Diagnosis => ({ works: false, detail, fix });
  if (process.platform !== "linux") return no("its sandbox needs Linux");
  if (!isSupported(process.arch)) return no(`its sandbox needs x64 or arm64, and this is ${process.arch}`);
  if (!libc) return no("the package koffi cannot be loaded", "Reinstall hostlamp without --omit=optional.");
  if (config.landlockAbi === 0) return no("the setting landlock_abi is 0", "Remove that setting.");
  if (landlockAbi(libc) > 0) return undefined;
  const { detail, fix } = whyNoLandlock(
    libc.lastError(),
    release(),
    /^Seccomp:\s*2/m.test(readProc("self/status") ?? ""),
  );
  return no(`${detail}. ${WITHOUT_SANDBOX}`, fix);
}

/** What Landlock's presence depends on: the running kernel, and any seccomp filter around this process. */
function circumstances(): string | undefined {
  const boot = readProc("sys/kernel/random/boot_id");
  return boot && [boot.trim(), readProc("self/status")?.match(/^Seccomp.*/gm), process.execPath].join();
}

/** Quick enough for start-up: a yes is remembered until the next boot. Each command still tests its own sandbox. */
export function sandboxProblem(config: Config, state: State): string | undefined {
  const here = config.landlockAbi === 0 ? undefined : circumstances();
  if (here && unlessFailing(() => state.read<{ worksIn: string }>(RECORD))?.worksIn === here)
    return undefined;
  const obstacle = sandboxObstacle(config, tryLibc());
  if (obstacle) return [`${obstacle.detail}.`, obstacle.fix].filter(Boolean).join(" ");
  // Once the reply that waits for this has left, since a durable write takes longer than the check.
  setImmediate(() => unlessFailing(() => state.write(RECORD, { worksIn: here }, { mayUseReserve: false })));
  return undefined;
}
