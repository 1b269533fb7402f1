import { createHash, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { explainSystemError, UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { oneLine } from "../../core/text.ts";
import { bytes, SECOND_MS } from "../../core/units.ts";
import type { State } from "../../state/state.ts";
import { type FileIdentity, realLocation } from "../entries.ts";
import type { Handle } from "../handle.ts";
import type { MountTracker } from "../mounts.ts";
import { pin, type Rules, refusal, requireKind, using } from "../pin.ts";

const RECORD = "guesses";

/** Only when and at which inode: the guess itself is never kept. */
interface WrongGuess {
  readonly file: string;
  readonly atMs: number;
}

/** Counts by inode, so that another name for the file buys no more guesses. */
function limitGuess(state: State, { dev, ino }: FileIdentity, isCorrect: () => boolean): Promise<boolean> {
  const { wrongGuesses, guessWindowMs } = FILE_LIMITS;
  const file = `${dev}:${ino}`;
  return state.withLock(RECORD, () => {
    const now = Date.now();
    const recorded = state.read<{ wrong: WrongGuess[] }>(RECORD)?.wrong ?? [];
    const wrong = recorded.filter(({ atMs }) => Math.abs(now - atMs) < guessWindowMs);
    const oldest = wrong.filter((guess) => guess.file === file).at(-wrongGuesses);
    if (oldest) {
      const seconds = Math.ceil((oldest.atMs + guessWindowMs - now) / SECOND_MS);
      throw new UserError(
        "rate_limited",
        `Too many wrong guesses at this file: ${wrongGuesses} a minute are allowed. Try again in ${seconds} s.`,
      );
    }
    // Recorded before the comparison and removed if correct. Otherwise a full disk would allow unlimited guesses.
    state.write(RECORD, { wrong: [...wrong, { file, atMs: now }] });
    if (!isCorrect()) return false;
    state.write(RECORD, { wrong });
    return true;
  });
}

/** Digests have one length, so comparing them tells nothing of how long or how close a guess was. */
function digest(content: Buffer): Buffer {
  // Neither the byte order mark nor the last line end that an editor adds is part of what the person typed.
  const typed = content.toString("latin1").replace(/^\xef\xbb\xbf|(?:\r?\n|\r)$/g, "");
  return createHash("sha256").update(typed, "latin1").digest();
}

export async function verify(
  { judge, roots, mounts, state }: Rules & { mounts: MountTracker; state: State },
  path: string,
  guess: string,
): Promise<boolean> {
  const isRemote = await mounts.reach(path);
  const name = oneLine(path);

  function admit({ realPath, stats }: Handle): void {
    const verdict = judge(realPath, stats);
    if (verdict === "outside" || verdict === "secret") throw refusal(path, verdict, roots);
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
      limitGuess(state, stats, () => timingSafeEqual(digest(readFileSync(fd)), digest(Buffer.from(guess)))),
    );
  } catch (error) {
    const verdict = judge(realLocation(path));
    throw verdict === "secret" ? refusal(path, verdict, roots) : explainSystemError(error, name);
  }
}
