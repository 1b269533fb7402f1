// The format of crontab(5), as Debian's cron and cronie read it.

export interface CronJob {
  readonly line: number;
  /** Five fields, or a word such as `@daily`. */
  readonly schedule: string;
  /** Only in /etc/crontab and /etc/cron.d. */
  readonly user?: string | undefined;
  /** What the shell gets: the text before the first bare `%`. */
  readonly command: string;
  /** What follows that `%`. cron sends it to the command's input. */
  readonly input?: string | undefined;
  /** The `PATH=` and `SHELL=` lines in force, if there are any. */
  readonly searchPath?: string | undefined;
  readonly shell?: string | undefined;
}

export interface Crontab {
  readonly jobs: CronJob[];
  /** Lines that cron rejects. Debian's cron then ignores the whole file. */
  readonly problems: { line: number; problem: string }[];
}

const FIELDS = [
  { name: "minute", least: 0, most: 59, words: "" },
  { name: "hour", least: 0, most: 23, words: "" },
  { name: "day of the month", least: 1, most: 31, words: "" },
  { name: "month", least: 1, most: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec" },
  { name: "day of the week", least: 0, most: 7, words: "sun mon tue wed thu fri sat" },
] as const;

const SHORTHAND = /^@(reboot|yearly|annually|monthly|weekly|daily|midnight|hourly)$/;
const ACCOUNT = /^[\w.][\w.@\\-]*\$?$/;
const SETTING = /^("[^"]*"|'[^']*'|[^\s=]+)[ \t]*=[ \t]*(.*)$/s;

function fits(text: string, { least, most, words }: (typeof FIELDS)[number]): boolean {
  const isValue = (value: string): boolean =>
    /^\d+$/.test(value)
      ? Number(value) >= least && Number(value) <= most
      : /^[a-z]{3,}$/i.test(value) && words.split(" ").includes(value.slice(0, 3).toLowerCase());
  return text.split(",").every((item) => {
    const range = /^([^/]+)(?:\/0*[1-9]\d*)?$/.exec(item)?.[1];
    // `~` is cronie's random range, of which either end may be left out.
    const ends = range?.includes("~") ? range.split("~").filter(Boolean) : range?.split("-");
    return range === "*" || (ends !== undefined && ends.length <= 2 && ends.every(isValue));
  });
}

function whyScheduleIsWrong(fields: readonly string[]): string | undefined {
  const [first = ""] = fields;
  if (first.startsWith("@")) return SHORTHAND.test(first) ? undefined : "cron knows no such @ schedule";
  const field = FIELDS.find((one, at) => !fits(fields[at] ?? "", one));
  if (!field) return undefined;
  return `the ${field.name} is not valid (${field.least} to ${field.most}). A job begins with five time fields`;
}

/** A job, or what is wrong with its line. */
function parseJob(text: string, hasUser: boolean): Omit<CronJob, "line"> | string {
  if (text.endsWith("\r")) return "it ends in CRLF, and cron takes the CR for part of the line";
  if (text.startsWith("\ufeff")) return "the file starts with a byte order mark";
  // cronie takes a leading `-` to mean that the job is not logged.
  const fields = [...text.replace(/^-/, " ").matchAll(/[^ \t]+/g)];
  const words = fields.map(([word]) => word);
  const timeFields = words[0]?.startsWith("@") ? 1 : FIELDS.length;
  const problem = whyScheduleIsWrong(words.slice(0, timeFields));
  if (problem) return problem;

  const user = hasUser ? words[timeFields] : undefined;
  const start = fields[timeFields + Number(hasUser)]?.index;
  if (hasUser && (start === undefined || !ACCOUNT.test(user ?? ""))) {
    return "in this file, a user must stand between the schedule and the command";
  }
  if (start === undefined) return "the command is missing";
  const rest = text.slice(start);
  const cut = rest.search(/(?<!\\)%/);
  return {
    schedule: words.slice(0, timeFields).join(" "),
    user,
    command: (cut < 0 ? rest : rest.slice(0, cut)).replaceAll("\\%", "%"),
    input: cut < 0 ? undefined : rest.slice(cut + 1),
  };
}

/** `hasUser` is for /etc/crontab and /etc/cron.d. */
export function parseCrontab(text: string, { hasUser }: { hasUser: boolean }): Crontab {
  const crontab: Crontab = { jobs: [], problems: [] };
  const rows = text.split("\n");
  const settings = new Map<string, string>();
  for (const [index, row] of rows.entries()) {
    const line = index + 1;
    const content = row.replace(/^[ \t]+/, "");
    if (/\r./.test(row))
      crontab.problems.push({ line, problem: "its lines end in a bare CR, which cron takes for one line" });
    if (content === "" || content.startsWith("#")) continue;
    if (line === rows.length) crontab.problems.push({ line, problem: "the last line has no line end" });

    const [, name, value = ""] = SETTING.exec(content) ?? [];
    if (name && !content.endsWith("\r")) {
      settings.set(name, value.trim().replace(/^(["'])(.*)\1$/, "$2"));
      continue;
    }
    const job = parseJob(content, hasUser);
    if (typeof job === "string") crontab.problems.push({ line, problem: job });
    else crontab.jobs.push({ line, ...job, searchPath: settings.get("PATH"), shell: settings.get("SHELL") });
  }
  return crontab;
}

/** Debian's cron and run-parts pass over such a file in /etc/cron.d, cron.daily and their kin. cronie does not. */
export function whyCronIgnoresName(name: string): string | undefined {
  const odd = /[^A-Za-z0-9_-]/u.exec(name)?.[0];
  if (odd === undefined) return undefined;
  return `its name holds ${odd === "." ? "a dot" : `"${odd}"`}, but may hold only letters, digits, _ and -`;
}
