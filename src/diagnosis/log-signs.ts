// The watch's cheap sign of the logs. It reads only what was written since the last round, and asks for the checks
// when a writer has a complaint that is new, has become frequent, or may just have been mended.
import { statSync } from "node:fs";
import { groupBy } from "../core/collections.ts";
import { ALERT_LIMITS } from "../core/limits/alerts.ts";
import type { Host } from "../host/host.ts";
import { PRIORITY } from "../logs/entry.ts";
import { JOURNAL_FOLDERS } from "../logs/journal.ts";
import type { Check } from "./check.ts";
import { isFollowable } from "./follow/follow.ts";
import { orElse, statOf } from "./host-files.ts";
import { complaintsIn, gistOf, isExpected, isMissingPage } from "./services/complaints.ts";
import { fromJournal, isTroubled, RELOADED, readLogFile, type Said } from "./services/log.ts";
import { entriesOf, type Sources } from "./sources.ts";

export interface LogSigns {
  /** Runs among the checks, where it finds nothing, and notes which files the services log to. */
  readonly mapping: Check;
  /** Once a round. The number rises when the checks should run. */
  read(sources: Sources): Promise<number>;
}

/** The checks judge a complaint otherwise once it persists, and again once it is a burst. */
const TELLING_TIMES = [1, 5, 20, 300];

interface Heard {
  readonly writer: string;
  readonly times: number;
  readonly round: number;
}

/** journald writes through a mapping, but touches the file afterwards so that followers wake. Archives have an `@`. */
function journalStamp(host: Host): string {
  const within = (folder: string): string[] => (host.list(folder) ?? []).map((name) => `${folder}/${name}`);
  return JOURNAL_FOLDERS.flatMap(within)
    .flatMap(within)
    .filter((path) => /\/[^/@]+\.journal$/.test(path))
    .map((path) => statSync(host.locate(path), { throwIfNoEntry: false })?.mtimeMs)
    .join();
}

function mayBeFault(said: Said): boolean {
  return (
    !isExpected(said) && !isMissingPage(said) && (said.priority <= PRIORITY.error || isFollowable(said.text))
  );
}

export function createLogSigns(): LogSigns {
  const { complaintRounds, followedComplaints, fullLookRounds, logLooks, roundEntries } = ALERT_LIMITS;
  const heard = new Map<string, Heard>();
  let files = new Map<string, { writer: string; offset?: number }>();
  let journal: { stamp: string; readMs: number } | undefined;
  let allowance: number = logLooks;
  let [round, sign] = [0, 0];

  async function newEntries(sources: Sources): Promise<[string, Said[]][]> {
    const before = journal;
    journal = { stamp: journalStamp(sources.host), readMs: Date.now() };
    if (!before || before.stamp === journal.stamp) return [];
    const filter = { sinceMs: before.readMs, last: roundEntries, fields: ["CONTAINER_NAME"] };
    const byWriter = groupBy(
      await entriesOf(sources, filter),
      ({ unit, source = "", fields }) => fields.CONTAINER_NAME ?? unit ?? source,
    );
    return [...byWriter].map(([writer, entries]) => [
      writer,
      fromJournal(entries, (entry) => entry.source === "systemd" || isTroubled(entry)),
    ]);
  }

  async function newLines(sources: Sources, path: string, file: { offset?: number }): Promise<Said[]> {
    const { offset } = file;
    file.offset = Number((await statOf(sources, path))?.size ?? 0);
    return offset === undefined || offset === file.offset
      ? []
      : readLogFile(sources, { path }, false, offset);
  }

  function isNews(writer: string, lines: readonly Said[]): boolean {
    let isTelling = false;
    if (lines.some(({ isFromSystemd, text }) => isFromSystemd || RELOADED.test(text)))
      for (const [gist, one] of heard) if (one.writer === writer) isTelling = heard.delete(gist);
    for (const { last, times } of complaintsIn(lines, Date.now())) {
      const gist = `${writer} ${gistOf(last)}`;
      const before = heard.get(gist)?.times ?? 0;
      if (!mayBeFault(last)) continue;
      if (before > 0 || heard.size < followedComplaints)
        heard.set(gist, { writer, times: before + times, round });
      isTelling ||= TELLING_TIMES.some((mark) => before < mark && before + times >= mark);
    }
    return isTelling;
  }

  return {
    mapping: {
      name: "service logs",
      async run(look) {
        const mapped = (await look.services().catch(() => [])).map(async (service) => {
          const printed = "container" in service.found && service.found.container.logFile;
          const own = service.pids.length > 0 ? await orElse(service.logFiles(), []) : [];
          return [...own, ...(printed ? [{ path: printed, sizeBytes: undefined }] : [])].map(
            ({ path, sizeBytes }) =>
              [path, files.get(path) ?? { writer: service.name, offset: sizeBytes }] as const,
          );
        });
        files = new Map((await Promise.all(mapped)).flat());
        return undefined;
      },
    },
    async read(sources) {
      round++;
      for (const [gist, one] of heard) if (round - one.round > complaintRounds) heard.delete(gist);
      const [entries, lines] = await Promise.all([
        orElse(newEntries(sources), []),
        Promise.all(
          [...files].map(
            async ([path, file]) => [file.writer, await orElse(newLines(sources, path, file), [])] as const,
          ),
        ),
      ]);
      const news = [...entries, ...lines].filter(([writer, said]) => isNews(writer, said));
      // A host that always has something new to complain of must not be checked in every round.
      allowance = Math.min(logLooks, allowance + 1 / fullLookRounds);
      if (news.length > 0 && allowance >= 1) [sign, allowance] = [sign + 1, allowance - 1];
      return sign;
    },
  };
}
