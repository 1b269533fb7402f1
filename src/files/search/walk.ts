import type { Boundary } from "../../confine/boundary.ts";
import type { Pinned } from "../../confine/pin.ts";
import type { Alarm } from "../../confine/protected/alarm.ts";
import { matchPattern, matchText, type RipgrepEnd, runRipgrep, skipPaths } from "../../confine/ripgrep.ts";
import { UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { MASKING_LIMITS } from "../../core/limits/masking.ts";
import { isWithin } from "../../core/paths.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { createPace, type Work } from "../../core/turns.ts";
import { count, SECOND_MS } from "../../core/units.ts";
import { createCandidates } from "./candidates.ts";
import { matchingLinks, nearestLinks } from "./links.ts";
import { hasText, type Sought } from "./matches.ts";
import { createRanking, type Ranking } from "./ranking.ts";

export interface SearchRequest {
  readonly directory: string;
  /** A glob. Without a slash it matches names at any depth. */
  readonly pattern?: string;
  /** Exact text. */
  readonly contains?: string;
  readonly offset: number;
  readonly limit: number;
  /** No more files are quoted than it takes to fill this much of a reply. */
  readonly replyBytes: number;
}

/** A request whose text comes with what hides credentials from the search. */
export type Query = Omit<SearchRequest, "contains"> & { readonly sought?: Sought };

/** What a search left out. */
export interface Coverage {
  /** Files and folders that this account could not read. */
  readonly unreadable: number;
  readonly deadMounts: string[];
  /** False if it ran out of time. */
  readonly isComplete: boolean;
  /** False if symbolic links were looked for only near the top. */
  readonly areLinksCovered: boolean;
}

type Attempt = RipgrepEnd & { readonly ranking: Ranking };

const KERNEL_FILESYSTEM = /^(?:proc|sysfs|devtmpfs|tracefs|debugfs)$/;

async function deadMountsBelow({ mounts }: Boundary, folder: string): Promise<string[]> {
  const below = mounts
    .table(0)
    .remote.map(({ mountPoint }) => mountPoint)
    .filter((mountPoint) => mountPoint !== folder && isWithin(mountPoint, folder));
  const answers = await Promise.all(below.map((mountPoint) => mounts.answers(mountPoint)));
  return below.filter((_, index) => !answers[index]);
}

function refuseComplaint(complaint: string | undefined): void {
  if (!complaint) return;
  const cause = oneLine(complaint.replace(/^rg: /, ""));
  throw new UserError(
    "invalid_input",
    `The search could not start: ${cause}. pattern is a glob such as *.conf.`,
  );
}

/** Counts the open files below a folder that match, and keeps the first of their names. */
export async function walk(
  boundary: Boundary,
  programs: Programs,
  folder: Pinned,
  query: Query,
  { signal, progress }: Work,
): Promise<Coverage & { ranking: Ranking }> {
  const { mounts } = boundary;
  const { sought } = query;
  const deadMounts = await deadMountsBelow(boundary, folder.realPath);
  const kernel = mounts.table().all.filter(({ type }) => KERNEL_FILESYSTEM.test(type));
  // Left unread, a closed file cannot tell through the time that a search takes either.
  const closed = sought ? boundary.knownClosedPaths(folder.realPath) : [];
  const skipped = [...deadMounts, ...kernel.map(({ mountPoint }) => mountPoint), ...closed];
  const globs = matchPattern(query);
  // ripgrep stats each link that it meets, and may stall on one into a dead mount. What it found must not wait with it.
  const buffering = sought || deadMounts.length > 0 ? ["--line-buffered"] : [];
  const where = [...buffering, ...globs, ...skipPaths(folder.realPath, skipped), "."];
  const job = { cwd: folder.pinnedPath, deadline: AbortSignal.timeout(FILE_LIMITS.searchMs), signal };
  const stopped = AbortSignal.any([signal, job.deadline]);
  const candidates = createCandidates(boundary, folder);
  const pace = createPace(signal);

  async function holdsText(file: Pinned, isOnlyCounted = false): Promise<boolean> {
    try {
      return !sought || (await hasText(file, isOnlyCounted ? { text: sought.text } : sought, stopped));
    } catch (error) {
      if (job.deadline.aborted) return false;
      throw error;
    }
  }

  async function addByName(names: string[], ranking: Ranking): Promise<void> {
    for (const name of names) if (candidates.isInOpenFolder(name)) ranking.add(name);
    await pace();
  }

  /** Each file is opened again, since counting a closed one would tell that it holds the text. */
  async function addByContent(names: string[], ranking: Ranking): Promise<void> {
    for (const name of names) {
      if (ranking.total() > FILE_LIMITS.countedMatches && !ranking.mayKeep(name)) continue;
      await pace();
      // Text that so many files show openly is no credential, and looking for them would double the time.
      const isOnlyCounted = ranking.total() > MASKING_LIMITS.openMatches && !ranking.mayKeep(name);
      if (await candidates.read(name, (file) => holdsText(file, isOnlyCounted))) ranking.add(name);
    }
    await pace();
  }

  /** Once the alarm has rung, nothing that follows from ripgrep's names may show. */
  async function attempt(how: readonly string[], alarm?: Alarm): Promise<Attempt> {
    const ranking = createRanking(query.offset + query.limit);
    // By the clock: a report on each candidate would tell that a closed file had matched.
    const report = (): unknown => alarm?.hasRung() || progress(`${count(ranking.total(), "file")} found`);
    const reporter = setInterval(report, SECOND_MS);
    const end = await runRipgrep(programs, { ...job, args: [...how, ...where] }, async (names) => {
      if (!alarm?.hasRung()) await (sought ? addByContent : addByName)(names, ranking);
    }).finally(() => clearInterval(reporter));
    return { ...end, ranking };
  }

  /**
   * A decoy that is swapped for a link makes ripgrep read a protected file, and whether it then names the decoy
   * tells whether that file holds the text. So if one is opened meanwhile, ripgrep may only list names.
   */
  async function findText(text: string): Promise<Attempt> {
    const alarm = await boundary.watchProtected();
    try {
      let found = alarm?.hasRung() ? undefined : await attempt(matchText(text), alarm);
      // Out of memory on an enormous line. Mapping is slower for many small files, but allocates nothing.
      if (found?.outcome === "crashed") found = await attempt(["--mmap", ...matchText(text)], alarm);
      return found && !alarm?.hasRung() ? found : await attempt(["--files"]);
    } finally {
      alarm?.close();
    }
  }

  async function findLinks(): Promise<{ hits: string[]; areLinksCovered: boolean }> {
    const { names, isComplete } = await nearestLinks(boundary, folder, skipped, signal);
    // Otherwise the same lines would be quoted under two names.
    const isFoundAnyway = (file: Pinned): boolean =>
      sought !== undefined && globs.length === 0 && isWithin(file.realPath, folder.realPath);
    const hits: string[] = [];
    for (const name of await matchingLinks(programs, names, { ...job, args: globs })) {
      await pace();
      if (await candidates.follow(name, async (file) => !isFoundAnyway(file) && holdsText(file)))
        hits.push(name);
    }
    return { hits, areLinksCovered: isComplete };
  }

  const searches = [sought ? findText(sought.text) : attempt(["--files"]), findLinks()] as const;
  // Both use the folder's descriptor, which the caller closes next.
  await Promise.allSettled(searches);
  const [{ ranking, unreadable, outcome, complaint }, { hits, areLinksCovered }] =
    await Promise.all(searches);
  refuseComplaint(complaint);
  for (const name of hits) ranking.add(name);
  return {
    ranking,
    unreadable,
    deadMounts: deadMounts.map(oneLine),
    isComplete: outcome === "finished" && !job.deadline.aborted,
    areLinksCovered,
  };
}
