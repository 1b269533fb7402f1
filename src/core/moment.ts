import { UserError } from "./errors.ts";
import { shortLine } from "./text.ts";
import { DAY_MS, HOUR_MS, localTime, MINUTE_MS, SECOND_MS } from "./units.ts";

/** Milliseconds since the epoch, both ends included. A missing end is open. */
export interface TimeWindow {
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");

const SPAN_UNITS: readonly [RegExp, number][] = [
  [/^(s|secs?|seconds?)$/, SECOND_MS],
  [/^(m|mins?|minutes?)$/, MINUTE_MS],
  [/^(h|hrs?|hours?)$/, HOUR_MS],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|wks?|weeks?)$/, 7 * DAY_MS],
  [/^(mo|months?)$/, 30 * DAY_MS],
  [/^(y|yrs?|years?)$/, 365 * DAY_MS],
];
const NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");

// biome-ignore format: a table
const ZONE_HOURS: Readonly<Record<string, number>> = {
  Z: 0, UTC: 0, GMT: 0, WET: 0, WEST: 1, BST: 1, CET: 1, CEST: 2, EET: 2, EEST: 3, MSK: 3, SAST: 2,
  IST: 5.5, HKT: 8, SGT: 8, AWST: 8, JST: 9, KST: 9, ACST: 9.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13,
  EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7, AKST: -9, AKDT: -8, HST: -10,
  MEZ: 1, MESZ: 2, MEST: 2, WAT: 1, EAT: 3, IDT: 3, PKT: 5, WIB: 7, ICT: 7, PHT: 8, ACDT: 10.5,
  NST: -3.5, NDT: -2.5, AST: -4, ADT: -3, BRT: -3,
};

/** Names that several zones share, with the hours of their other meanings. */
const OTHER_MEANINGS: Readonly<Record<string, readonly number[]>> = { CST: [8], IST: [1, 2], PST: [8] };

/** The source of a pattern for a zone: an offset, or one of the names above. */
export const ZONE_PATTERN = `(?:UTC|GMT)?[+-](?:0\\d|1[0-4])(?::?[0-5]\\d)?|${Object.keys(ZONE_HOURS).join("|")}`;

/** How far a zone such as `+02:00` or `PDT` is ahead of UTC. A shared name means this host's zone if it can. */
export function zoneOffsetMs(zone: string): number {
  const [, sign, hours, minutes = 0] = /([+-])(\d\d):?(\d\d)?$/.exec(zone) ?? [];
  if (sign) return Number(`${sign}1`) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS);
  const name = zone.toUpperCase();
  const here = OTHER_MEANINGS[name]?.find((other) => other * 60 === -new Date().getTimezoneOffset());
  return (here ?? ZONE_HOURS[name] ?? 0) * HOUR_MS;
}

/** `1h30m`, `90 minutes ago`, `last hour`, `half an hour`. */
function parseSpanMs(text: string): number | undefined {
  const bare = text
    .replace(/^(now ?-|-|(in |over )?(the )?(last|past|previous)\b) ?| ago$/g, "")
    .replace(/^pt?(?=\d)|(?<=\dd)t(?=\d)/g, "")
    .replace(/\bhalf an?\b/, "0.5")
    .replace(/\ban?\b/, "1")
    .replace(/,? and |, /g, " ")
    .replace(/[a-z]+/g, (word) => (NUMBER_WORDS.includes(word) ? String(NUMBER_WORDS.indexOf(word)) : word));
  const part = / ?(\d+(?:\.\d+)?|^) ?([a-z]+)/gy;
  const parts = [...bare.matchAll(part)];
  if (parts.length === 0 || bare.replace(part, "") !== "") return undefined;
  const sizeOf = (unit = ""): number => SPAN_UNITS.find(([name]) => name.test(unit))?.[1] ?? Number.NaN;
  const total = parts.reduce((sum, [, amount, unit]) => sum + Number(amount || 1) * sizeOf(unit), 0);
  return Number.isNaN(total) ? undefined : Math.round(total);
}

type Day = readonly [year: number, monthIndex: number, day: number];

function parseDay(text: string, now: Date): Day | undefined {
  const daysAgo = (days: number): Day => {
    const date = new Date(now.getFullYear(), now.getMonth(), now.getDate() - days);
    return [date.getFullYear(), date.getMonth(), date.getDate()];
  };
  const relative = { "": 0, today: 0, yesterday: 1, tomorrow: -1 }[text];
  if (typeof relative === "number") return daysAgo(relative);
  const name = text.replace(/^last /, "");
  const weekday = WEEKDAYS.findIndex((day) => name.length >= 3 && day.startsWith(name));
  if (weekday >= 0) return daysAgo((now.getDay() - weekday + 7) % 7 || (name === text ? 0 : 7));

  const date = text
    .replace(/^(sun|mon|tue|wed|thu|fri|sat)[a-z]* /, "")
    .replace(/(?<=\d)(st|nd|rd|th)\b/, "");
  const { year, month, day } =
    (
      /^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)$/.exec(date) ??
      /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)$/.exec(date) ??
      /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})$/.exec(date) ??
      /^(?<month>[a-z]{3})[a-z]*\.? (?<day>\d\d?)(?: (?<year>\d{4}))?$/.exec(date) ??
      /^(?<day>\d\d?)[ /-](?<month>[a-z]{3})[a-z]*(?:[ /-](?<year>\d{4}))?$/.exec(date)
    )?.groups ?? {};
  if (!month) return undefined;
  const monthIndex = Number(month) ? Number(month) - 1 : MONTHS.indexOf(month);
  const isAhead = new Date(now.getFullYear(), monthIndex, Number(day)) > now;
  const found: Day = [year ? Number(year) : now.getFullYear() - Number(isAhead), monthIndex, Number(day)];
  return new Date(...found).getMonth() === monthIndex ? found : undefined;
}

const CLOCK = new RegExp(
  String.raw`(?:^|[ t_:])(?:at )?([01]?\d|2[0-3])(?::([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?|(?= ?[ap]m))(?: ?([ap])m)?(?: ?(${ZONE_PATTERN}))?(?: |$)`,
  "i",
);

/** A day, a time of day, or both. */
function parseCalendar(text: string, now: Date): number | undefined {
  const spelt = text
    .replace(/\b(noon|midday)\b/, "12:00")
    .replace(/\bmidnight\b|^this morning$/, "00:00")
    .replace(/^last night$/, "yesterday 18:00")
    .replaceAll(", ", " ")
    .replace(/(\/\d{4}):/, "$1 ");
  const [clock, hours = "0", minutes = "0", seconds = "0", half, zone] = CLOCK.exec(spelt) ?? [""];
  const dayText = spelt.replace(clock, " ").trim();
  const day = parseDay(dayText, now);
  if (!day) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === "p" ? 12 : 0) : Number(hours);
  const minuteMs = zone
    ? Date.UTC(...day, hour, Number(minutes)) - zoneOffsetMs(zone)
    : new Date(...day, hour, Number(minutes)).getTime();
  return minuteMs + Math.round(Number(seconds.replace(",", ".")) * SECOND_MS);
}

function normalised(text: string): string {
  const tidy = text.slice(0, 100).trim().toLowerCase().replace(/\s+/g, " ");
  return tidy.replace(/^(since|until|from) /, "");
}

function isBareClock(text: string): boolean {
  return normalised(text).replace(CLOCK, "") === "";
}

/** A time as people say it, in milliseconds since the epoch. Without a zone it is on this host's clock. */
export function parseMoment(text: string, nowMs = Date.now()): number {
  const said = normalised(text);
  if (said === "now") return nowMs;
  if (/^@?\d{10}(\.\d+)?$/.test(said)) return Number(said.replace("@", "")) * SECOND_MS;
  if (/^\d{13}$/.test(said)) return Number(said);
  const spanMs = parseSpanMs(said);
  if (spanMs !== undefined) return Math.max(0, nowMs - spanMs);
  const moment = said === "" ? undefined : parseCalendar(said, new Date(nowMs));
  if (moment !== undefined) return moment;
  const problem = /^\d\d?\/\d\d?\b/.test(said) ? "could have the day or the month first" : "is not a time";
  throw new UserError(
    "invalid_input",
    `"${shortLine(text, 60)}" ${problem}. Use a form such as 1h, 30 min ago, yesterday, 14:30 or 2027-01-02T14:30:00Z.`,
  );
}

/** `since: "23:00"` said in the morning means last night, and one day named twice means all of that day. */
export function parseWindow(
  { since, until }: { since?: string; until?: string },
  nowMs = Date.now(),
): TimeWindow {
  const isLastNight = since !== undefined && isBareClock(since) && parseMoment(since, nowMs) > nowMs;
  const sinceMs = since === undefined ? undefined : parseMoment(since, nowMs - (isLastNight ? DAY_MS : 0));
  if (until === undefined) return { sinceMs };
  let untilMs = parseMoment(until, nowMs);
  if (sinceMs === undefined) return { untilMs };
  if (isBareClock(until)) {
    untilMs = parseMoment(until, sinceMs);
    if (untilMs < sinceMs && isBareClock(since ?? "")) untilMs = parseMoment(until, sinceMs + DAY_MS);
  } else if (untilMs === sinceMs && parseDay(normalised(until), new Date(nowMs))) {
    untilMs = new Date(sinceMs).setHours(24) - 1;
  }
  if (untilMs >= sinceMs) return { sinceMs, untilMs };
  throw new UserError(
    "invalid_input",
    `since (${localTime(sinceMs)}) is after until (${localTime(untilMs)}). Swap them.`,
  );
}
