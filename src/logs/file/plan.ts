import { UserError } from "../../core/errors.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import type { TimeWindow } from "../../core/moment.ts";
import { oneLine } from "../../core/text.ts";
import type { Pace } from "../../core/turns.ts";
import { DAY_MS } from "../../core/units.ts";
import { type Layout, learnLayout } from "../format/layout.ts";
import { Stamps } from "../format/stamps.ts";
import type { ByteRange, LogFile } from "./bytes.ts";
import type { OpenLog } from "./rotations.ts";
import { samplePieces } from "./sample.ts";
import { seekWindow, timeAround } from "./seek.ts";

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
    // A small file costs little, so it is not taken on trust to lie outside the window.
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
