import type { Config } from "../../config/config.ts";
import type { Libc } from "../../confine/kernel/libc.ts";
import { once } from "../../core/once.ts";
import { unconfinable } from "../command.ts";
import { startLauncher } from "../launcher.ts";
import { runJob } from "../run-job.ts";
import { makeScratch, removeScratch } from "../sandbox/scratch.ts";
import { usableAbi } from "../sandbox/support.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Way } from "./way.ts";

export function namespaceWay(config: Config, libc: Libc, supervisor: Supervisor): Way {
  const abi = usableAbi(config, libc);
  const isRoot = process.geteuid?.() === 0;
  return {
    name: "a private mount namespace",
    costs: `commands cannot mount or look into other processes${isRoot ? "" : ", sudo does not work, and other users' files seem to be nobody's"}`,
    async run(start, guarded, supervision) {
      if (isRoot && abi === 0) throw unconfinable("without Landlock, root can leave it through /proc");
      const rules = { kind: "namespace", abi, ...guarded } as const;
      return runJob({ ...start, rules }, startLauncher(libc, !isRoot), supervisor, supervision);
    },
  };
}

export function landlockWay(config: Config, libc: Libc, supervisor: Supervisor): Way {
  const abi = usableAbi(config, libc);
  // What is newly made in /tmp itself is unreadable if a protected file lies below it.
  const scratch = once(() => makeScratch(config.env));
  return {
    name: "Landlock alone",
    costs:
      "sudo does not work, and in the folders above them a new file is unreadable until the next command and nothing can be moved, so work in a subfolder",
    async run(start, guarded, supervision) {
      if (abi === 0) throw unconfinable("this kernel offers no Landlock");
      const rules = { kind: "landlock", abi, ...guarded } as const;
      const env = { ...start.env, TMPDIR: scratch()?.path ?? "/tmp" };
      return runJob({ ...start, env, rules }, startLauncher(libc), supervisor, supervision);
    },
    async close() {
      const made = scratch.peek();
      if (made) await removeScratch(made);
    },
  };
}
