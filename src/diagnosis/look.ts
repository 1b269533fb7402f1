import { parseAccounts } from "../core/accounts.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { once } from "../core/once.ts";
import { type Filesystem, readFilesystems } from "../host/filesystems.ts";
import { readContainerKind } from "../host/identity.ts";
import { type DeletedFiles, readDeletedFiles } from "../host/processes/descriptors.ts";
import { type SampledProcess, sampleProcesses } from "../host/processes/sampling.ts";
import { readProcess } from "../host/processes/table.ts";
import { hasSystemd, listUnits } from "../host/systemd/systemctl.ts";
import { deservesLook, showUnits, type Unit } from "../host/systemd/unit.ts";
import { type About, parseAbout } from "./about.ts";
import { journalGap, type Sources } from "./sources.ts";

const KTHREADD_PID = 2;

/** One look at the host. What several checks need is read once, when the first asks for it. */
export interface Look extends Sources {
  readonly nowMs: number;
  /** What the person asked about. Checks look there deeper, and connect to nothing else. */
  readonly about: About;
  /** Whether it sees only its own share of the machine. One that sees the kernel's threads sees all of it. */
  readonly isContainer: boolean;
  filesystems(): Promise<Filesystem[]>;
  descriptors(): Promise<DeletedFiles>;
  /** Without hostlamp itself and its helpers. */
  processes(): Promise<SampledProcess[]>;
  /** The running services and the units in trouble. None without systemd. */
  units(): Promise<Unit[]>;
  journalGap(): Promise<string | undefined>;
}

export function createLook(context: Sources, question = ""): Look {
  const { host, signal } = context;
  return {
    ...context,
    nowMs: Date.now(),
    about: parseAbout(
      question,
      parseAccounts(host.read("/etc/passwd") ?? "").map(([name = ""]) => name),
    ),
    isContainer: readContainerKind(host) !== undefined && !readProcess(host, KTHREADD_PID)?.isKernelThread,
    filesystems: once(() => readFilesystems(host)),
    descriptors: once(() => readDeletedFiles(host, signal)),
    processes: once(async () => {
      const sampleMs = DIAGNOSIS_LIMITS.sampleMs;
      const { processes } = await sampleProcesses(host, { signal, sampleMs });
      return processes.filter(({ pid, parentPid }) => pid !== process.pid && parentPid !== process.pid);
    }),
    units: once(async () => {
      const rows = hasSystemd(host) ? await listUnits(host, signal) : [];
      return showUnits(
        host,
        rows.filter(deservesLook).map(({ name }) => name),
        signal,
      );
    }),
    journalGap: once(() => journalGap(context)),
  };
}
