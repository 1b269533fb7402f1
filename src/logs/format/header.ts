import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { detached, type LogEntry } from "../entry.ts";
import { fingerprint } from "../grouping/tokens.ts";
import { priorityOf } from "./levels.ts";

/** `ending` closes the name of a program or component: `sshd[1]:`, or a lone dash. */
type FieldKind = "level" | "bracket" | "ending" | "number" | "word";

interface Field {
  readonly kind: FieldKind;
  readonly text: string;
  readonly end: number;
}

/** Square brackets, nested up to three deep. */
const BRACKETED = String.raw`\[(?:[^[\]]|\[(?:[^[\]]|\[[^[\]]{0,99}\]){0,199}\]){0,299}\]`;
const SEPARATORS = String.raw`(?:[\s|;,\]]|:(?=\w))*`;
const ENCLOSED = String.raw`(?:${BRACKETED}|<\w{1,12}>|\([^()]{0,99}\))(?::(?= |$))?`;
/** A word that could be a level. Its colon is taken too, unless it begins `::` or `://`. */
const SHORT_WORD = String.raw`([A-Za-z]{3,11})(?::(?![:/])|(?=[\s|;,]))`;
const ANY_OTHER = String.raw`(?:[^\s|;[]|${BRACKETED}|\[)+`;
const FIELD = new RegExp(`${SEPARATORS}(?:(${ENCLOSED})|${SHORT_WORD}|(${ANY_OTHER}))`, "y");

function nextField(line: string, from: number): Field | undefined {
  FIELD.lastIndex = from;
  const [whole, bracketed, word, other] = FIELD.exec(line) ?? [];
  if (!whole) return undefined;
  const text = bracketed ?? word ?? other ?? "";
  const end = from + whole.length;
  const name = bracketed?.replace(/\W/g, "") ?? word;
  if (name && name.length > 2 && name !== "fail" && priorityOf(name) !== undefined)
    return { kind: "level", text, end };

  if (whole.endsWith(":") || /^-+$/.test(text)) return { kind: "ending", text, end };
  if (bracketed) return { kind: "bracket", text, end };
  // A bar or a tab after a field sets it apart as clearly as brackets do.
  if (/^ *[|\t]/.test(line.slice(end, end + 20))) return { kind: "bracket", text, end };
  return { kind: /\d/.test(text) ? "number" : "word", text, end };
}

function fieldsFrom(line: string, from: number, most: number): Field[] {
  const fields: Field[] = [];
  for (let field = nextField(line, from); field; field = nextField(line, field.end)) {
    if (fields.push(field) === most) break;
  }
  return fields;
}

/** One part of a header: `gap` fields of any kind, and then one of this kind. */
export interface HeaderStep {
  readonly kind: FieldKind;
  readonly gap: number;
}

/** How many fields ahead a step looks, since names may hold blanks and fields may be missing. */
const REACH = 4;
const MOST_STEPS = 12;
/** With fewer different lines than this, a part that they share may be message and not header. */
const ENOUGH_SHAPES = 8;

/** The fields that a step covers in one line. */
function take({ kind, gap }: HeaderStep, line: string, from: number): Field[] {
  const usual = fieldsFrom(line, from, gap + 1);
  if (kind === "number") return usual;
  const early = usual.findIndex((field) => field.kind === kind);
  // A line may lack a field of the gap, or have more of them.
  if (early >= 0) return usual[gap]?.kind === kind && kind !== "ending" ? usual : usual.slice(0, early + 1);
  const ahead = fieldsFrom(line, from, kind === "bracket" ? gap + 1 : gap + REACH);
  const late = ahead.findIndex((field) => field.kind === kind);
  return ahead.slice(0, late < 0 ? gap : late + 1);
}

/** Splits what follows a line's timestamp into the name of its writer and its message. */
export function stripHeader(
  steps: readonly HeaderStep[],
  line: string,
): { source?: string; message: string } {
  let end = 0;
  let source: string | undefined;
  for (const step of steps) {
    const fields = take(step, line, end);
    const last = fields.at(-1);
    if (!last) continue;
    if (last.end >= line.length) break;
    end = last.end;
    if (last.kind === "ending")
      source ??= /^\(?([\w/][\w./$@-]{0,80})/.exec((fields.findLast(isNamed) ?? last).text)?.[1];
  }
  return { source, message: line.slice(end).replace(/^(?:[\s|;,\]]|:(?!:))+/, "") || line };
}

/** Until a service's program starts, systemd logs for it as `(name)`. */
function isNamed({ text }: Field): boolean {
  return /^[a-z/]|^\([\w.-]+\)$/i.test(text);
}

/**
 * How many unknown fields may come before a field of this kind, or -1 if that kind cannot come next.
 * Few are allowed after the level or the program's name, since the message usually begins there.
 */
function widestGap(
  kind: FieldKind,
  steps: readonly HeaderStep[],
  isStamped: boolean,
  isVaried: boolean,
): number {
  const has = (seen: FieldKind): boolean => steps.some((step) => step.kind === seen);
  const isLate = has("level") || has("ending");
  if (kind === "level") return has("level") ? -1 : REACH - 1;
  if (!isStamped && steps.length === 0 && (kind === "ending" || !isVaried))
    return kind === "bracket" ? 0 : -1;
  if (kind === "number") return isVaried && !isLate ? REACH - 1 : 0;
  if (kind === "bracket") return isVaried && !has("ending") ? 1 : 0;
  if (has("ending")) return isVaried ? 0 : -1;
  return has("level") ? (isVaried ? 1 : -1) : 2;
}

/**
 * Learns a log's header from sample lines, each from where its timestamp ends. The header is the run of
 * fields that nearly all different lines have in the same places, which their messages would not.
 */
export function learnHeader(samples: readonly string[], isStamped: boolean): HeaderStep[] {
  const distinct = new Map(samples.map((line) => [fingerprint(line.slice(0, 200)), line]));
  let rests = [...distinct.values()];
  const isVaried = rests.length >= ENOUGH_SHAPES;
  const steps: HeaderStep[] = [];
  while (steps.length < MOST_STEPS && rests.length > 0) {
    const ahead = rests.map((rest) => fieldsFrom(rest, 0, REACH).filter(({ end }) => end < rest.length));
    const share = (test: (fields: Field[]) => boolean): number => ahead.filter(test).length / ahead.length;
    const isNamedAlready = steps.some(({ kind }) => kind === "ending");
    const fits = ({ kind, gap }: HeaderStep): boolean => {
      if (gap > widestGap(kind, steps, isStamped, isVaried)) return false;
      const inPlace = share((fields) => fields[gap]?.kind === kind);
      // These may as well begin the message, so they must be in place in nearly every line.
      if (kind === "number" || kind === "bracket" || isNamedAlready)
        return inPlace >= (gap > 0 || isNamedAlready ? 0.97 : 0.9);
      return inPlace >= 0.5 && share((fields) => fields.some((field) => field.kind === kind)) >= 0.85;
    };
    const step = [0, 1, 2, 3]
      .flatMap((gap) => (["level", "bracket", "ending", "number"] as const).map((kind) => ({ kind, gap })))
      .find(fits);
    if (!step) break;
    steps.push(step);
    rests = rests.map((rest) => rest.slice(take(step, rest, 0).at(-1)?.end ?? 0));
  }
  return steps;
}

type Parts = Pick<LogEntry, "source" | "message" | "print">;

const REMEMBERED = 5000;

/**
 * Splits lines into their writer and message, for grouping. A line that differs from an earlier one only in
 * numbers gets that one's parts, which belong to the same group and save the splitting.
 */
export function messageSplitter(header: readonly HeaderStep[]): (rest: string) => Parts {
  const known = new Map<number, Parts>();
  return (rest) => {
    const head = rest.slice(0, LOG_LIMITS.patternChars);
    const print = fingerprint(head);
    let parts = known.get(print);
    if (parts) return parts;
    const { source, message } = stripHeader(header, detached(head));
    parts = { source, message, print: fingerprint(message) };
    if (known.size >= REMEMBERED) known.clear();
    known.set(print, parts);
    return parts;
  };
}
