import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { once } from "../core/once.ts";
import { type Filesystem, readFilesystems } from "../host/filesystems.ts";
import { readContainerKind } from "../host/identity.ts";
import { type DeletedFiles, readDeletedFiles } from "../host/processes/descriptors.ts";
import { type SampledProcess, sampleProcesses } from "../host/processes/sampling.ts";
import { readProcess } from "../host/processes/table.ts";
import { readAccounts } from "../host/users.ts";
import { type About, parseAbout } from "./about.ts";
import { findAsked } from "./services/asked.ts";
import { createServiceMap, type MappedService, type MappedSources } from "./services/map.ts";
import { journalGap, type RecentJournal, readRecentJournal, type Sources } from "./sources.ts";

const KTHREADD_PID = 2;

/** One look at the host. What several checks need is read once, when the first asks for it. */
export interface Look extends MappedSources {
  readonly nowMs: number;
  /** What the person asked about. Checks look there deeper, and connect to nothing else. */
  readonly about: About;
  /** Whether it sees only its own share of the machine. One that sees the kernel's threads sees all of it. */
  readonly isContainer: boolean;
  filesystems(): Promise<Filesystem[]>;
  descriptors(): Promise<DeletedFiles>;
  /** Without hostlamp itself and its helpers. */
  processes(): Promise<SampledProcess[]>;
  /** The services that `about` names or leads to, running or not. The likeliest come first. */
  askedServices(): Promise<MappedService[]>;
  recentJournal(): Promise<RecentJournal>;
  journalGap(): Promise<string | undefined>;
}

export function createLook(context: Sources, question = ""): Look {
  const { host, signal } = context;
  const map = createServiceMap(context);
  const about = parseAbout(question, question ? readAccounts(host).map(({ name }) => name) : []);
  return {
    ...context,
    nowMs: Date.now(),
    ...map,
    about,
    isContainer: readContainerKind(host) !== undefined && !readProcess(host, KTHREADD_PID)?.isKernelThread,
    filesystems: once(() => readFilesystems(host)),
    descriptors: once(() => readDeletedFiles(host, signal)),
    processes: once(async () => {
      const sampleMs = DIAGNOSIS_LIMITS.sampleMs;
      const { processes } = await sampleProcesses(host, { signal, sampleMs });
      return processes.filter(({ pid, parentPid }) => pid !== process.pid && parentPid !== process.pid);
    }),
    askedServices: once(() => findAsked({ ...context, ...map }, about)),
    recentJournal: once(() => readRecentJournal(context)),
    journalGap: once(() => journalGap(context)),
  };
}
