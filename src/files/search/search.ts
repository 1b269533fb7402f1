import { join } from "node:path";
import type { Boundary } from "../../confine/boundary.ts";
import type { Pinned } from "../../confine/pin.ts";
import { UserError } from "../../core/errors.ts";
import { decodeRawName } from "../../core/file-names.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { createPace, type Work } from "../../core/turns.ts";
import { createCandidates } from "./candidates.ts";
import { type Match, matchingLines, type Sought } from "./matches.ts";
import { type Coverage, type Query, walk } from "./walk.ts";

export interface Hit {
  path: string;
  matches?: Match[];
  hasMoreMatches?: boolean;
}

export interface Found extends Coverage {
  readonly total: number;
  /** False if more than `total` files match. */
  readonly isCounted: boolean;
  readonly hits: Hit[];
}

/** Quotes a file's first matching lines. Once its time is up, it gives nothing. */
type Quote = (file: Pinned, max: number) => Promise<Omit<Hit, "path">>;

function createQuoter(sought: Sought, timeoutMs: number, work: Work): Quote {
  const signal = AbortSignal.any([work.signal, AbortSignal.timeout(timeoutMs)]);
  return async (file, max) => {
    try {
      const matches = await matchingLines(file, sought, max + 1, signal);
      return { matches: matches.slice(0, max), hasMoreMatches: matches.length > max };
    } catch (error) {
      if (!signal.aborted || work.signal.aborted) throw error;
      return {};
    }
  };
}

async function searchOneFile(file: Pinned, path: string, sought: Sought, work: Work): Promise<Found> {
  const quoted = await createQuoter(sought, FILE_LIMITS.searchMs, work)(file, FILE_LIMITS.matchesPerReply);
  const hits = quoted.matches?.length ? [{ path: oneLine(path), ...quoted }] : [];
  return {
    total: hits.length,
    isCounted: true,
    hits,
    unreadable: 0,
    deadMounts: [],
    isComplete: quoted.matches !== undefined,
    areLinksCovered: true,
  };
}

async function searchFolder(
  boundary: Boundary,
  programs: Programs,
  folder: Pinned,
  query: Query,
  work: Work,
): Promise<Found> {
  const { ranking, ...walked } = await walk(boundary, programs, folder, query, work);
  const { matchesPerFile, matchesPerReply, quotingMs, countedMatches } = FILE_LIMITS;
  const total = query.sought ? Math.min(ranking.total(), countedMatches) : ranking.total();
  const perFile = Math.max(matchesPerFile, Math.floor(matchesPerReply / total));
  const candidates = createCandidates(boundary, folder);
  const quote = query.sought && createQuoter(query.sought, quotingMs, work);
  const pace = createPace(work.signal);
  const hits: Hit[] = [];
  let room = query.replyBytes;
  for (const name of ranking.first().slice(query.offset)) {
    const quoted = quote
      ? await candidates.read(name, (file) => quote(file, perFile))
      : candidates.isInsideRoots(name) && {};
    if (!quoted) continue;
    const hit: Hit = {
      path: oneLine(join(query.directory, decodeRawName(name))),
      ...quoted,
    };
    hits.push(hit);
    room -= (hit.matches ?? []).reduce((sum, { text }) => sum + text.length, hit.path.length);
    if (room < 0) break;
    await pace();
  }
  return { total, isCounted: total === ranking.total(), hits, ...walked };
}

/** ripgrep only names candidates. Whatever is reported of a file's content is read again, through the boundary. */
export async function search(
  boundary: Boundary,
  programs: Programs,
  start: Pinned,
  query: Query,
  work: Work,
): Promise<Found> {
  const { directory, pattern = "", sought } = query;
  if (/[\0\n]/.test(pattern + (sought?.text ?? ""))) {
    throw new UserError("invalid_input", "pattern and contains must each be one line of text.");
  }
  return sought && start.stats.isFile()
    ? searchOneFile(start, directory, sought, work)
    : searchFolder(boundary, programs, start, query, work);
}
