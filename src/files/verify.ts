import { createHash, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Handle } from "../confine/handle.ts";
import { pin, refusal, requireKind, using } from "../confine/pin.ts";
import { realLocation } from "../confine/real-location.ts";
import { explainSystemError, UserError } from "../core/errors.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { oneLine } from "../core/text.ts";
import { bytes } from "../core/units.ts";
import type { Files } from "./files.ts";

/** Digests have one length, so comparing them tells nothing of how long or how close a guess was. */
function digest(content: Buffer): Buffer {
  // Neither the byte order mark nor the last line end that an editor adds is part of what the person typed.
  const typed = content.toString("latin1").replace(/^\xef\xbb\xbf|(?:\r?\n|\r)$/g, "");
  return createHash("sha256").update(typed, "latin1").digest();
}

export async function verify({ boundary, mounts }: Files, path: string, guess: string): Promise<boolean> {
  const isRemote = await mounts.reach(path);
  const name = oneLine(path);

  function admit({ realPath, stats }: Handle): void {
    const verdict = boundary.judge(realPath, stats);
    if (verdict === "outside" || verdict === "secret") throw refusal(path, verdict, boundary.roots);
    requireKind(path, stats, "file");
    if (verdict === "open") {
      throw new UserError("invalid_input", `${name} is not a protected file. Read it with get_file_content.`);
    }
    if (stats.size > FILE_LIMITS.verifiedFileBytes) {
      throw new UserError(
        "too_large",
        `Only files of up to ${bytes(FILE_LIMITS.verifiedFileBytes)} can be verified.`,
      );
    }
  }

  try {
    return await using(pin(path, isRemote, admit), ({ fd, stats }) =>
      boundary.guess(stats, () => timingSafeEqual(digest(readFileSync(fd)), digest(Buffer.from(guess)))),
    );
  } catch (error) {
    const verdict = boundary.judge(realLocation(path));
    throw verdict === "secret" ? refusal(path, verdict, boundary.roots) : explainSystemError(error, name);
  }
}
