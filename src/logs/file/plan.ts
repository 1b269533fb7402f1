import { UserError } from "../../core/errors.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import type { TimeWindow } from "../../core/moment.ts";
import { oneLine } from "../../core/text.ts";
import type { Pace } from "../../core/turns.ts";
import { DAY_MS, HOUR_MS, KIB, MINUTE_MS } from "../../core/units.ts";
import { peel } from "../format/envelopes.ts";
import { type Layout, learnLayout } from "../format/layout.ts";
import { Stamps } from "../format/stamps.ts";
import { type ByteRange, type LogFile, linesAt, samplePieces } from "./bytes.ts";
import type { OpenLog } from "./rotations.ts";

const CLOSE_ENOUGH_BYTES = 32 * KIB;
const STAMPS_PER_PROBE = 7;

/** The time around some lines: a median, so that one stray stamp cannot mislead a search. */
function timeAround(lines: readonly string[], stamps: Stamps): number | undefined {
  const times: number[] = [];
  for (const line of lines) {
    const timeMs = peel(line, stamps).timeMs;
    if (timeMs !== undefined && times.push(timeMs) === STAMPS_PER_PROBE) break;
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

/** When clocks go back, an hour of local times comes twice. */
function slackAround(timeMs: number): number {
  const offsetAt = (hours: number): number => new Date(timeMs + hours * HOUR_MS).getTimezoneOffset();
  return LOG_LIMITS.disorderMs + Math.abs(offsetAt(2) - offsetAt(-2)) * MINUTE_MS;
}

function isInOrder(times: readonly number[]): boolean {
  return times.every((timeMs, index) => timeMs >= (times[index - 1] ?? timeMs) - slackAround(timeMs));
}

/** The part of a file that can hold a window's entries. It is all of the file unless the sampled pieces are in order. */
async function seekWindow(
  file: LogFile,
  layout: Layout,
  pieces: readonly (readonly string[])[],
  { sinceMs, untilMs }: TimeWindow,
): Promise<ByteRange> {
  const whole = { start: 0, end: file.size };
  if (file.unpacker || file.size < LOG_LIMITS.bisectBytes || layout.form === "clockOnly") return whole;
  const stamps = new Stamps(layout.form, layout.writtenMs);
  if (!isInOrder(pieces.flatMap((lines) => timeAround(lines, stamps) ?? []))) return whole;

  /** Where a probe finds no time, the search errs towards reading more. */
  async function narrow(targetMs: number, unknownMs: number): Promise<ByteRange> {
    let { start, end } = whole;
    while (end - start > CLOSE_ENOUGH_BYTES) {
      const middle = Math.floor((start + end) / 2);
      const timeMs = timeAround(await linesAt(file, middle), stamps) ?? unknownMs;
      if (timeMs < targetMs) start = middle;
      else end = middle;
    }
    return { start, end };
  }

  const [from, to] = await Promise.all([
    sinceMs === undefined ? whole : narrow(sinceMs - slackAround(sinceMs), Number.POSITIVE_INFINITY),
    untilMs === undefined ? whole : narrow(untilMs + slackAround(untilMs) + 1, Number.NEGATIVE_INFINITY),
  ]);
  // The stamps that a probe reads lie a little past it.
  return { start: from.start, end: Math.min(file.size, Math.max(from.start, to.end) + LOG_LIMITS.lineBytes) };
}

/** What to read of one file, and how. */
export interface Stretch {
  readonly file: LogFile;
  readonly layout: Layout;
  readonly range: ByteRange;
}

function isBinary(lines: readonly string[]): boolean {
  const text = lines.slice(0, 20).join("").slice(0, 2000);
  return text.split("\0").length > 2 + text.length / 20;
}

/** Chooses what to read of a log's files, which come newest first. The stretches are oldest first. */
export async function planReading(
  { parts, notes }: Pick<OpenLog, "parts" | "notes">,
  window: TimeWindow,
  pace: Pace,
): Promise<Stretch[]> {
  const { sinceMs = Number.NEGATIVE_INFINITY, untilMs = Number.POSITIVE_INFINITY } = window;
  const stretches: Stretch[] = [];
  let isStartReached = false;
  for (const file of parts) {
    // A day's margin covers a log that is kept in another zone.
    const isOld = isStartReached || (file !== parts[0] && file.modifiedMs < sinceMs - DAY_MS);
    // A small file is cheap, so it is read even if its dates suggest that it lies outside the window.
    const isSmall = file.size <= LOG_LIMITS.bisectBytes / (file.unpacker ? 32 : 1);
    if (isOld && !isSmall) continue;
    const pieces = await samplePieces(file);
    if (isBinary(pieces[0] ?? [])) {
      const problem = `${oneLine(file.path)} is not a text log in UTF-8.`;
      if (file === parts[0])
        throw new UserError(
          "invalid_input",
          `${problem} For journal files use the source "journal"; wtmp and btmp are read by \`last\`.`,
        );
      notes.push(problem);
      continue;
    }
    const layout = await learnLayout(pieces.flat(), Math.min(file.modifiedMs, Date.now()), pace);
    if (isOld && !layout.hasTimes) continue;

    const beganMs = timeAround(pieces[0] ?? [], new Stamps(layout.form, layout.writtenMs));
    const isNew = file.unpacker && beganMs !== undefined && beganMs > untilMs + DAY_MS;
    if (!isNew || isSmall)
      stretches.unshift({ file, layout, range: await seekWindow(file, layout, pieces, window) });
    isStartReached ||= beganMs !== undefined && beganMs < sinceMs - LOG_LIMITS.disorderMs;
    await pace();
  }
  return stretches;
}
