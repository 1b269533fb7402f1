// cron has no checker that every distribution ships, and it skips a bad file with no more than a line in its log.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { parseCrontab, whyCronIgnoresName } from "../../formats/crontab.ts";

/** The first fault in a crontab. The system's own name a user in each job. */
export function crontabFault(text: string, hasUser: boolean): string | undefined {
  const [first] = parseCrontab(text, { hasUser }).problems;
  return first && `line ${first.line}: ${first.problem}`;
}

/** Debian's cron and run-parts pass over other names. cronie, as on Fedora and Arch, takes them. */
export function cronNameFault(path: string): string | undefined {
  if (!whyCronIgnoresName(basename(path)) || !existsSync("/etc/debian_version")) return undefined;
  return "cron would never run it: the name may hold only letters, digits, _ and -, so no dot.";
}
