import { zoneOffsetMs } from "../../core/moment.ts";
import { DAY_MS, SECOND_MS } from "../../core/units.ts";
import {
  FORM_NAMES,
  type FormName,
  LOCAL_MONTHS,
  orderOf,
  STAMP_FORMS,
  type StampForm,
} from "./stamp-forms.ts";

export interface Stamp {
  readonly timeMs: number;
  /** Where it ends in the line. */
  readonly end: number;
  /** A level's letter, in the forms that join one to the time. */
  readonly level?: string;
}

const NAMED_GROUP = /\(\?<(\w+)>/g;
const PART_NAMES =
  "head year otherYear month day hour minute second fraction half zone otherZone epoch tai level".split(" ");

type Parts = Partial<Record<string, string>>;

/** A form's pattern, and the number of the group for each part: named groups take twice as long to read. */
interface Compiled {
  readonly pattern: RegExp;
  readonly groupOf: Readonly<Record<string, number>>;
}

/** A syslog priority, a bracket or a quote may come first. */
const LINE_START = String.raw`^(?:<\d{1,4}>(?:1 )?)?[ ["(]{0,3}`;
const IN_HEADER = String.raw`^(?<head>.{0,120}?)(?<![\dA-Za-z]|\d[-/]|\w\.)`;
/** Before a date, these show that it is part of a sentence, a query or an exception's message. */
const SENTENCE =
  /(?:^| )(?:at|on|since|until|from|to|is|of|was) |[ (=]'$|=\($|^\s+[A-Za-z"]|^Caused by|(?:Exception|[a-z]Error): /;
/** An access log's time comes after the client's address. */
const CLIENT_FIRST = /^\S+ (?:\S+ ){2,3}\[\d\d\//;
/** TAI64 labels, as daemontools and runit write them, are ten seconds ahead of Unix time. */
const TAI_AHEAD_S = 10;

const UNAMBIGUOUS_FORMS = FORM_NAMES.filter((name) => !orderOf(name) && name !== "clockOnly");

/** Clocks and zones differ, so a stamp this far past the file's last change is still of the same year. */
const AHEAD_MS = 3 * DAY_MS;
const MOST_PLACES = 50;

function compile(name: FormName, place: "start" | "header"): Compiled {
  const { pattern, onlyAtStart }: StampForm = STAMP_FORMS[name];
  const named = (onlyAtStart || place === "start" ? LINE_START : IN_HEADER) + pattern;
  const names = ["", ...Array.from(named.matchAll(NAMED_GROUP), (match) => match[1])];
  const groupOf = (part: string): number => (names.includes(part) ? names.indexOf(part) : names.length);
  return {
    pattern: new RegExp(named.replace(NAMED_GROUP, "(")),
    groupOf: Object.fromEntries(PART_NAMES.map((part) => [part, groupOf(part)])),
  };
}

/** The number in the first `length` digits, with zeros for any that lack. Several times faster than `Number`. */
function digits(text = "", length = text.length): number {
  let value = 0;
  for (let index = 0; index < length; index++)
    value = value * 10 + (index < text.length ? text.charCodeAt(index) - 48 : 0);
  return value;
}

/** Seconds, milliseconds, microseconds or nanoseconds since the epoch, as milliseconds. */
export function epochMs(count: number): number {
  const perSecond = [1, 1e3, 1e6].find((rate) => count / rate < 1e11) ?? 1e9;
  // As a binary fraction, a whole millisecond may fall just short of itself.
  return Math.floor(count / (perSecond / SECOND_MS) + 0.0005);
}

function taiMs(label: string): number {
  const [seconds, nanoseconds] = [Number(`0x${label.slice(0, 8)}`), Number(`0x${label.slice(8)}`)];
  return (seconds - TAI_AHEAD_S) * SECOND_MS + Math.floor(nanoseconds / 1e6);
}

/** Reading past an array's end is slow. */
function partOf(match: RegExpExecArray, group = 0): string | undefined {
  return group < match.length ? match[group] : undefined;
}

function monthIndexOf(month: string): number {
  const name = month.toLowerCase();
  return Number(month)
    ? Number(month) - 1
    : LOCAL_MONTHS.findIndex((names) => names.some((start) => name.startsWith(start)));
}

/** Tells the offset of a place such as `Europe/Berlin`. Undefined if there is no such place. */
function clockOf(timeZone: string): Intl.DateTimeFormat | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  } catch {
    return undefined;
  }
}

/** Reads the stamps of one log. What a stamp leaves out is taken from when the log was last written. */
export class Stamps {
  /** The day of stamps that have none. Whoever reads such a log in order moves it on. */
  daysBeforeWritten = 0;
  readonly #writtenMs: number;
  readonly #usual: Compiled | undefined;
  #others: Compiled[] | undefined;
  #access: Compiled | undefined;
  readonly #clocks = new Map<string, Intl.DateTimeFormat | undefined>();
  #hourParts: Parts = {};
  #hourMs = 0;

  constructor(usualForm: FormName | undefined, writtenMs: number) {
    this.#usual = usualForm && compile(usualForm, "header");
    this.#writtenMs = writtenMs;
  }

  /** The log's usual form anywhere in the header, or else any unambiguous form at the start. */
  find(line: string): Stamp | undefined {
    return this.inUsualForm(line) ?? this.atStart(line);
  }

  inUsualForm(line: string): Stamp | undefined {
    return this.#usual && this.#read(this.#usual, line);
  }

  /** Any unambiguous form at the start of a line. */
  atStart(line: string): Stamp | undefined {
    if (CLIENT_FIRST.test(line)) {
      this.#access ??= compile("access", "header");
      return this.#read(this.#access, line);
    }
    if (!/^.{0,30}\d[:.]\d|^@4/.test(line)) return undefined;
    this.#others ??= UNAMBIGUOUS_FORMS.map((name) => compile(name, "start"));
    for (const form of this.#others) {
      const stamp = this.#read(form, line);
      if (stamp) return stamp;
    }
    return undefined;
  }

  #read({ pattern, groupOf }: Compiled, line: string): Stamp | undefined {
    const match = pattern.exec(line);
    if (!match) return undefined;
    const end = match[0].length;
    const head = partOf(match, groupOf.head);
    if (head && SENTENCE.test(head)) return undefined;
    const hour = partOf(match, groupOf.hour);
    if (hour === undefined) {
      const tai = partOf(match, groupOf.tai);
      return {
        timeMs: tai ? taiMs(tai) : epochMs(Number(partOf(match, groupOf.epoch))),
        end,
        level: undefined,
      };
    }
    const month = partOf(match, groupOf.month);
    const day = partOf(match, groupOf.day);
    const half = partOf(match, groupOf.half);
    const year = partOf(match, groupOf.year) ?? partOf(match, groupOf.otherYear);
    const zone = partOf(match, groupOf.zone) ?? partOf(match, groupOf.otherZone);
    const last = this.#hourParts;
    const isSameDay = day !== undefined && day === last.day && month === last.month && year === last.year;
    // Calendar arithmetic costs more than all else that is done for a line.
    if (!isSameDay || hour !== last.hour || half !== last.half || zone !== last.zone) {
      if (month && monthIndexOf(month) < 0) return undefined;
      this.#hourParts = { year, month, day, hour, half, zone };
      this.#hourMs = this.#startOfHour(this.#hourParts);
    }
    const seconds = digits(partOf(match, groupOf.minute)) * 60 + digits(partOf(match, groupOf.second));
    const timeMs = this.#hourMs + seconds * SECOND_MS + digits(partOf(match, groupOf.fraction), 3);
    return { timeMs, end, level: partOf(match, groupOf.level) };
  }

  /** `wallMs` is what the zone's clocks showed, read as if it were UTC. */
  #offsetMs(zone: string, wallMs: number): number {
    if (!zone.includes("/")) return zoneOffsetMs(zone.replace(/(?<=[+-])\d$/, "0$&"));
    if (!this.#clocks.has(zone) && this.#clocks.size < MOST_PLACES) this.#clocks.set(zone, clockOf(zone));
    const offsetAt = (timeMs: number): number =>
      zoneOffsetMs(this.#clocks.get(zone)?.format(timeMs) ?? "UTC");
    return offsetAt(wallMs - offsetAt(wallMs));
  }

  #startOfHour({ year, month, day, hour, half, zone }: Parts): number {
    const hours = half ? (Number(hour) % 12) + (half === "P" ? 12 : 0) : Number(hour);
    const on = (...date: [number, number, number]): number => {
      const wallMs = Date.UTC(...date, hours);
      return zone ? wallMs - this.#offsetMs(zone, wallMs) : new Date(...date, hours).getTime();
    };
    const written = new Date(this.#writtenMs);
    if (!month)
      return on(written.getFullYear(), written.getMonth(), written.getDate() - this.daysBeforeWritten);
    const monthIndex = monthIndexOf(month);
    if (year) return on(Number(year.padStart(4, Number(year) < 70 ? "20" : "19")), monthIndex, Number(day));
    // The latest year in which that day is not yet to come.
    let guess = written.getFullYear() + 1;
    while (on(guess, monthIndex, Number(day)) > this.#writtenMs + AHEAD_MS) guess--;
    if (monthIndex === 1 && day === "29") guess -= guess % 4;
    return on(guess, monthIndex, Number(day));
  }
}
