import type { Config } from "../../config/config.ts";
import { MASKING_LIMITS } from "../../core/limits/masking.ts";
import { once } from "../../core/once.ts";
import type { Boundary } from "../boundary.ts";
import { findCredentials } from "./find.ts";
import { createKnownFinder, type KnownFinder, type KnownValue, mayHoldLearned } from "./known-values.ts";
import { captured, hidden, lineBefore, merged, type Span } from "./spans.ts";
import { lookOf } from "./vocabulary.ts";

export const MASK_MARGIN_BYTES = MASKING_LIMITS.marginBytes;

type Arguments = Readonly<Record<string, unknown>>;

/** Hides credentials, by their form and by what was learned from the host's files. `path` is the file that a text is from. */
export interface Masker {
  readonly known: readonly KnownValue[];
  find(text: string, path?: string): Span[];
  text(text: string, path?: string): string;
  /** A process's arguments as one line. A credential with blanks in it is hidden to the end of its argument. */
  commandLine(argv: readonly string[]): string;
  /** For a text that was made from `source`, such as the pattern of log lines, and may hold pieces of its credentials. */
  summary(text: string, source: string): string;
  /** Masks every string in JSON-like data. */
  data<T>(value: T): T;
  /** The text of `data` from `start` to `end`. Give `MASK_MARGIN_BYTES` more on each side, where there is more. */
  window(data: Buffer, start: number, end: number, path?: string): string;
}

export interface Masking {
  /**
   * A masker that knows the credential files as they are now. With a call's arguments it also knows the files that
   * their commands name, and it leaves alone what the caller sent: blanking that would confirm a guess.
   */
  forCall(args?: Arguments): Promise<Masker>;
  /** Like `forCall`, but with no walk where nothing in the text looks like a learned value. The first walk can take a second. */
  forText(text: string, args?: Arguments): Promise<Masker>;
}

/** Hides the credentials that their form gives away, with nothing learned. */
export function mask(text: string): string {
  return hidden(text, findCredentials(text));
}

/** For the record of a command: a "password" that a shell could run stays readable. */
export function maskSparingCode(text: string): string {
  const couldRun = ({ start, end }: Span): boolean => {
    const [before, value] = [lineBefore(text, start, 200), text.slice(start, end)];
    const isCommandWord = before.trim() === "" && !/^[\w+/=]{20,}$/.test(value) && lookOf(value) !== "random";
    return /\$\(|[`;|&<>]/.test(value) || (/\s/.test(value) && !/["']$/.test(before)) || isCommandWord;
  };
  return hidden(
    text,
    findCredentials(text).filter((span) => !couldRun(span)),
  );
}

/** Masks every string in JSON-like data. What needs no mask is returned as it is, not copied. */
export function maskDeep<T>(value: T, maskText: (text: string) => string = mask): T {
  if (typeof value === "string") return maskText(value) as T;
  if (typeof value !== "object" || value === null) return value;
  let copy: T | undefined;
  for (const key in value) {
    const masked = maskDeep(value[key], maskText);
    if (masked === value[key]) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as T;
    copy[key] = masked;
  }
  return copy ?? value;
}

export function createMasker(known: readonly KnownValue[] = []): Masker {
  const findKnown: KnownFinder = createKnownFinder(known);
  const find: Masker["find"] = (text, path) => findCredentials(text, path, findKnown);
  const text: Masker["text"] = (whole, path) => hidden(whole, find(whole, path));
  return {
    known,
    find,
    text,
    commandLine(argv) {
      const [line, parted] = [argv.join(" "), `${argv.join("\0")}\0`];
      const toArgumentEnd = ({ start, end }: Span): Span => {
        const lead = parted.slice(parted.lastIndexOf("\0", start) + 1, start);
        const isOwnArgument = argv.length > 2 && /^(?:-\w|-[\w.-]+=)?$/.test(lead) && parted[end] === " ";
        return { start, end: isOwnArgument ? parted.indexOf("\0", end) : end };
      };
      return hidden(line, merged(find(line).map(toArgumentEnd)));
    },
    summary(derived, source) {
      const spans = find(source);
      const shown = hidden(source, spans);
      const isPiece = (piece: string): boolean => source.includes(piece) && !shown.includes(piece);
      const pieces = captured(derived, /([\p{L}\d]+)/dgu).filter(({ start, end }) =>
        isPiece(derived.slice(start, end)),
      );
      return text(hidden(derived, pieces));
    },
    data: (value) => maskDeep(value, text),
    window(data, start, end, path) {
      const before = data.toString("utf8", Math.max(0, start - MASK_MARGIN_BYTES), start);
      const inner = data.toString("utf8", start, end);
      const whole = before + inner + data.toString("utf8", end, end + MASK_MARGIN_BYTES);
      return hidden(whole, find(whole, path), before.length, before.length + inner.length);
    },
  };
}

/** The shell lines in a call's arguments: its own, or those of its steps. */
function commandsIn(args: Arguments): { command: string; cwd: string | undefined }[] {
  const steps: Arguments[] = Array.isArray(args.steps) ? args.steps.filter(Boolean) : [];
  return [args, ...steps].flatMap(({ command, cwd }) =>
    typeof command === "string" ? { command, cwd: typeof cwd === "string" ? cwd : undefined } : [],
  );
}

export function createMasking(config: Config, boundary: Boundary): Masking {
  const loadLearner = once(async () => (await import("./learning.ts")).createLearner(config, boundary));
  let general = createMasker();

  async function learn(args: Arguments, needsHost: boolean): Promise<Masker> {
    if (!needsHost && commandsIn(args).length === 0) return createMasker();
    const learner = await loadLearner();
    const [known, ...byCommand] = await Promise.all([
      needsHost ? learner.fromHost() : [],
      ...commandsIn(args).map(({ command, cwd }) => learner.fromCommand(command, cwd)),
    ]);
    const named = byCommand.flat();
    if (!needsHost) return createMasker(named);
    if (known !== general.known) general = createMasker(known);
    const sent = JSON.stringify(args);
    if (named.length === 0 && general.find(sent).length === 0) return general;
    const unsent = known.filter(({ value }) => !sent.includes(value));
    return createMasker([...unsent, ...named]);
  }

  return {
    forCall: (args = {}) => learn(args, true),
    forText: (text, args = {}) => learn(args, mayHoldLearned(text)),
  };
}
