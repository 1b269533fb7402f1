import { UserError } from "../../core/errors.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { SECOND_MS } from "../../core/units.ts";
import type { State } from "../../state/state.ts";
import type { FileIdentity } from "../boundary.ts";

const RECORD = "guesses";

/** Only when and at which inode: the guess itself is never kept. */
interface WrongGuess {
  readonly file: string;
  readonly atMs: number;
}

/** Counts by inode, so that another name for the file buys no more guesses. */
export function limitGuess(
  state: State,
  { dev, ino }: FileIdentity,
  isCorrect: () => boolean,
): Promise<boolean> {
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
    // Counted first and forgiven afterwards, or a full disk would fail only the wrong guesses and count none.
    state.write(RECORD, { wrong: [...wrong, { file, atMs: now }] });
    if (!isCorrect()) return false;
    state.write(RECORD, { wrong });
    return true;
  });
}
