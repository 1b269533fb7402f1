import { ZONE_PATTERN } from "../../core/moment.ts";

/** One way to write a time. Its pattern names the parts that it has. */
export interface StampForm {
  readonly pattern: string;
  /** Too plain to be told from other numbers anywhere but at the start of a line. */
  readonly onlyAtStart?: boolean;
  /** Set where the same text could be read in another order. */
  readonly order?: string;
}

const YEAR = String.raw`(?<year>(?:19|20)\d\d)`;
const SHORT_YEAR = String.raw`(?<year>\d\d)`;
const MONTH = "(?<month>1[0-2]|0?[1-9])";
const DAY = String.raw`(?<day>[12]\d|3[01]|0?[1-9])`;
const PADDED_MONTH = "(?<month>1[0-2]|0[1-9])";
const PADDED_DAY = String.raw`(?<day>[12]\d|3[01]|0[1-9])`;
export const MONTH_NAMES = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec";
/** Oracle writes them in capitals. */
const MONTH_NAME = `(?<month>${MONTH_NAMES}|${MONTH_NAMES.toUpperCase()})[a-z]{0,6}`;
/** How each month's name begins in the languages in which `date` and journalctl may write it. */
export const LOCAL_MONTHS = [
  "jan ene gen sty янв",
  "feb fév fev lut фев",
  "mar mär mrz mrt maa мар",
  "apr avr abr kwi апр",
  "may mai mag mei maj мая май",
  "jun juin giu cze июн",
  "jul juil lug lip июл",
  "aug aoû ago sie авг",
  "sep set wrz сен",
  "oct okt ott out paź окт",
  "nov lis ноя",
  "dec déc dez des dic gru дек",
].map((names) => names.split(" "));
const LOCAL_MONTH = String.raw`(?<month>[A-Za-zà-žА-я]{3,10})\.?`;
export const WEEKDAY = "(?:Sun|Mon|Tue|Wed|Thu|Fri|Sat)[a-z]{0,6},? ";
const FRACTION = String.raw`(?:[.,:](?<fraction>\d{1,9}))?`;
const PLACE = String.raw`(?:A(?:frica|merica|ntarctica|sia|tlantic|ustralia)|Europe|Indian|Pacific|Etc|US|Canada)/[\w/+-]{2,40}`;
const ZONE = String.raw`(?:(?: \(?)?(?<zone>${PLACE}|(?:UTC|GMT)[+-]\d(?!:)|${ZONE_PATTERN})(?![\w.-])\)?)?`;
/** Monit puts the zone first, and some put it last, after the year. */
const OTHER_ZONE = `(?<otherZone>${ZONE_PATTERN})`;
const OTHER_YEAR = String.raw`(?<otherYear>(?:19|20)\d\d)`;
const HOUR = String.raw`(?<hour>[01]\d|2[0-3]|\d)`;
const clock = (colon: string): string =>
  String.raw`${HOUR}${colon}(?<minute>[0-5]?\d)(?:${colon}(?<second>[0-6]?\d)${FRACTION})?(?!\d)(?: ?(?<half>[AP])M\b)?${ZONE}`;
const CLOCK = clock(":");
const PACKED_CLOCK = String.raw`(?<hour>[01]\d|2[0-3])(?<minute>[0-5]\d)(?<second>[0-6]\d)${FRACTION}(?!\d)${ZONE}`;
/** Between a date and its time. */
const THEN = String.raw`(?:[T_:;|\t-]|,? {1,2}|,| - )`;

/** Of two forms that read as many lines at the same place, the earlier wins. */
export const STAMP_FORMS = {
  iso: { pattern: `${YEAR}[-/.]${MONTH}[-/.]${DAY}${THEN}${clock("[:.]")}` },
  redis: { pattern: `(?:\\d+:[A-Z] )?${DAY} ${MONTH_NAME} ${YEAR} ${CLOCK} (?<level>[.*#-])(?= )` },
  access: { pattern: `(?:${WEEKDAY})?${DAY}[ /-]${MONTH_NAME}[ /-]${YEAR}${THEN}${CLOCK}` },
  ctime: { pattern: `${WEEKDAY}${MONTH_NAME} {1,2}${DAY} ${CLOCK} ${YEAR}(?: ${OTHER_ZONE}\\b)?` },
  yearFirst: { pattern: `${YEAR}[ /-]${MONTH_NAME}[ /-]{1,2}${DAY}${THEN}${CLOCK}` },
  syslog: {
    pattern: String.raw`(?:${OTHER_ZONE} )?(?:${WEEKDAY})?${MONTH_NAME}[ -]{1,2}${DAY},?(?: ${YEAR},?)? {1,2}${CLOCK}(?: ${OTHER_YEAR}(?![\w.-]))?`,
  },
  glog: { pattern: `(?<level>[IWEF])${YEAR}?${PADDED_MONTH}${PADDED_DAY} ${CLOCK}`, onlyAtStart: true },
  packedDate: { pattern: `${YEAR}${PADDED_MONTH}${PADDED_DAY}${THEN}${CLOCK}` },
  packed: { pattern: `${YEAR}${PADDED_MONTH}${PADDED_DAY}[T _-]?${PACKED_CLOCK}`, onlyAtStart: true },
  oldMysql: { pattern: `${SHORT_YEAR}${PADDED_MONTH}${PADDED_DAY} {1,2}${CLOCK}`, onlyAtStart: true },
  shortPacked: { pattern: `${SHORT_YEAR}${PADDED_MONTH}${PADDED_DAY} ${PACKED_CLOCK}`, onlyAtStart: true },
  dotted: { pattern: String.raw`${DAY}\.${MONTH}\.${YEAR}${THEN}${CLOCK}` },
  monthFirst: { pattern: `${MONTH}[/-]${DAY}[/-]${YEAR}${THEN}${CLOCK}`, order: "month/day/year" },
  dayFirst: { pattern: `${DAY}[/-]${MONTH}[/-]${YEAR}${THEN}${CLOCK}`, order: "day/month/year" },
  shortYearFirst: {
    pattern: `${SHORT_YEAR}[/.-]${MONTH}[/.-]${DAY}${THEN}${CLOCK}`,
    order: "year/month/day",
  },
  shortMonthFirst: { pattern: `${MONTH}[/-]${DAY}[/-]${SHORT_YEAR}${THEN}${CLOCK}`, order: "month/day/year" },
  shortDayFirst: { pattern: `${DAY}[/.-]${MONTH}[/.-]${SHORT_YEAR}${THEN}${CLOCK}`, order: "day/month/year" },
  logcat: {
    pattern: String.raw`${PADDED_MONTH}[-/.]${PADDED_DAY} ${CLOCK}(?:(?: +\d+){0,3} (?<level>[VDIWEF])[ /])?`,
    onlyAtStart: true,
  },
  epoch: {
    pattern: String.raw`(?:(?:node=\S+ )?type=\w+ msg=audit\()?(?<epoch>[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?)(?!\d)`,
    onlyAtStart: true,
  },
  tai64: { pattern: String.raw`@40000000(?<tai>[\da-f]{16})`, onlyAtStart: true },
  localSyslog: { pattern: `${LOCAL_MONTH} {1,2}${DAY},?(?: ${YEAR})? ${CLOCK}`, onlyAtStart: true },
  localAccess: { pattern: String.raw`${DAY}\.?[ /-]${LOCAL_MONTH}[ /-]${YEAR}${THEN}${CLOCK}` },
  clockOnly: { pattern: String.raw`(?=\d\d?:\d\d:\d\d(?!:\w\w\b))${CLOCK}`, onlyAtStart: true },
} as const satisfies Record<string, StampForm>;

export type FormName = keyof typeof STAMP_FORMS;

export const FORM_NAMES = Object.keys(STAMP_FORMS) as FormName[];

/** The order in which a form reads a date, if the same text could be read in another. */
export function orderOf(name: FormName): string | undefined {
  const { order }: StampForm = STAMP_FORMS[name];
  return order;
}
