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
  /** The `PATH=` line in force, if there is one. */
  readonly searchPath?: string | undefined;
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
const SETTING = /^([A-Za-z_"'][^\s=]*)[ \t]*=[ \t]*(.*)$/s;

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
  if (first.startsWith("@")) return SHORTHAND.test(first) ? undefined : `cron knows no schedule ${first}`;
  const index = FIELDS.findIndex((field, at) => !fits(fields[at] ?? "", field));
  const field = FIELDS[index];
  if (!field) return undefined;
  const rule = `${field.name} (${field.least} to ${field.most})`;
  return `a job starts with five time fields, and "${fields[index] ?? ""}" is no ${rule}`;
}

/** A job, or what is wrong with its line. */
function parseJob(text: string, hasUser: boolean): Omit<CronJob, "line"> | string {
  if (text === "\r") return "the file has Windows line ends (CRLF)";
  if (text.startsWith("\ufeff")) return "the file starts with a byte order mark";
  // cronie takes a leading `-` to mean that the job is not logged.
  const fields = [...text.replace(/^-/, " ").matchAll(/[^ \t]+/g)];
  const words = fields.map(([word]) => word);
  const timeFields = words[0]?.startsWith("@") ? 1 : FIELDS.length;
  const problem = whyScheduleIsWrong(words.slice(0, timeFields));
  if (problem) return problem;

  const user = hasUser ? words[timeFields] : undefined;
  const start = fields[timeFields + Number(hasUser)]?.index;
  if (hasUser && (start === undefined || user?.includes("/"))) {
    return "in this file, an account's name must stand between the schedule and the command";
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

/** `hasUser` is for /etc/crontab and /etc/cron.d. A carriage return stays in the command, as it does for cron. */
export function parseCrontab(text: string, { hasUser }: { hasUser: boolean }): Crontab {
  const crontab: Crontab = { jobs: [], problems: [] };
  const rows = text.split("\n");
  let searchPath: string | undefined;
  for (const [index, row] of rows.entries()) {
    const line = index + 1;
    const content = row.replace(/^[ \t]+/, "");
    if (content === "" || content.startsWith("#")) continue;
    if (line === rows.length) crontab.problems.push({ line, problem: "the last line has no line end" });

    const [, name, value = ""] = SETTING.exec(content) ?? [];
    if (name === "PATH") searchPath = value.trim().replace(/^(["'])(.*)\1$/, "$2");
    if (name) continue;
    const job = parseJob(content, hasUser);
    if (typeof job === "string") crontab.problems.push({ line, problem: job });
    else crontab.jobs.push({ line, ...job, searchPath });
  }
  return crontab;
}

/** Debian's cron and run-parts pass over such a file in /etc/cron.d, cron.daily and their kin. cronie does not. */
export function whyCronIgnoresName(name: string): string | undefined {
  const odd = /[^A-Za-z0-9_-]/u.exec(name)?.[0];
  if (odd === undefined) return undefined;
  return `its name holds ${odd === "." ? "a dot" : `"${odd}"`}, where only letters, digits, _ and - are allowed`;
}
