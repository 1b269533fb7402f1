import { constants, stat } from "node:fs/promises";
import { isDeadMount } from "../confine/mounts.ts";
import { UserError } from "../core/errors.ts";
import { LOG_LIMITS } from "../core/limits/logs.ts";
import { oneLine } from "../core/text.ts";
import { queryFile } from "./file/query.ts";
import {
  closedJournal,
  JOURNAL_DENIED,
  type JournalFilter,
  knownAccess,
  NO_JOURNAL,
  readJournal,
  streamJournal,
} from "./journal.ts";
import { readRingBuffer } from "./kernel.ts";
import type { LogContext, Question, Report } from "./question.ts";
import { answerFromEntries } from "./system-entries.ts";

const SYSLOG_FILES = ["/var/log/syslog", "/var/log/messages"];

/** The report from the first of `paths` that is a file within the allowed folders. Programs are passed over. */
async function queryFirstFile(
  paths: readonly string[],
  question: Question,
  context: LogContext,
): Promise<Report | undefined> {
  for (const typed of paths) {
    const path = await context.files.resolve(typed).catch((error: unknown) => {
      if (isDeadMount(error)) throw error;
    });
    if (!path) continue;
    const stats = await stat(path).catch(() => undefined);
    if (stats?.isFile() && (typed.includes(".") || !(stats.mode & constants.S_IXUSR)))
      return queryFile(path, question, context);
  }
  return undefined;
}

/** Undefined if the journal has nothing of the kind, at any time. */
export async function queryJournal(
  source: string,
  filter: JournalFilter,
  question: Question,
  context: LogContext,
): Promise<Report | undefined> {
  const { programs, signal } = context;
  const { sinceMs, untilMs } = question;
  const batches = streamJournal(programs, { ...filter, sinceMs, untilMs, signal });
  const { seen, ...answer } = await answerFromEntries(batches, question, context);
  if (seen === 0 && (await readJournal(programs, { ...filter, last: 1, signal })).length === 0)
    return undefined;
  return { ...answer, source, window: question };
}

async function queryKernel(question: Question, context: LogContext): Promise<Report> {
  const { programs, signal } = context;
  const access = await knownAccess(context);
  const thisBoot = question.sinceMs === undefined && question.untilMs === undefined;
  const source = thisBoot ? "kernel (this boot)" : "kernel";
  const fromJournal =
    access === "full" && (await queryJournal(source, { kernel: true, thisBoot }, question, context));
  if (fromJournal) return fromJournal;
  const entries = await readRingBuffer(programs, signal);
  if (entries) {
    const { seen: _, ...answer } = await answerFromEntries([entries], question, context);
    return { ...answer, source: "kernel (dmesg, this boot)", window: question };
  }
  const fromFile = await queryFirstFile(["/var/log/kern.log"], question, context);
  if (fromFile) return fromFile;
  throw new UserError(
    "unavailable",
    `The kernel log cannot be read: dmesg is missing or refused. ${access === "own" ? JOURNAL_DENIED : "It needs root, and in a container CAP_SYSLOG."}`,
  );
}

/** The whole journal, or with `name` a unit or a program. Where the journal has nothing, the usual files are tried. */
export async function querySystem(
  name: string | undefined,
  question: Question,
  context: LogContext,
): Promise<Report> {
  const access = await knownAccess(context);
  let report: Report | undefined;
  if (access !== "absent" && name) {
    report =
      (await queryJournal(name, { unit: name }, question, context)) ??
      (await queryJournal(name, { identifier: name }, question, context));
  } else if (access !== "absent") {
    const sinceMs = question.sinceMs ?? (question.untilMs ?? Date.now()) - LOG_LIMITS.journalWindowMs;
    report = await queryJournal("journal", {}, { ...question, sinceMs }, context);
  }
  if (report && access === "own")
    report.notes.unshift(`Only this account's own entries were read. ${JOURNAL_DENIED}`);
  if (report) return report;
  if (access === "own") throw new UserError("forbidden", JOURNAL_DENIED);

  const fromFile = await queryFirstFile(
    name ? [`/var/log/${name}`, `/var/log/${name}.log`] : SYSLOG_FILES,
    question,
    context,
  );
  if (fromFile) return fromFile;
  const problem =
    access === "absent"
      ? NO_JOURNAL
      : `The journal has no entries${name ? ` of a unit or program "${oneLine(name)}"` : ""}.`;
  const advice = access === "absent" ? 'use "kernel"' : "look up the unit's name with service_status";
  throw new UserError(
    "not_found",
    `${problem} Give the path of a log file as source (list_directory /var/log), or ${advice}.`,
  );
}

/** Many hosts have no /var/log/syslog or auth.log any more, though every guide names them. */
function withAdvice(error: unknown): never {
  if (!(error instanceof UserError) || error.code !== "not_found") throw error;
  throw new UserError(
    "not_found",
    `${error.message} Name one file, without wildcards (list_directory shows them), or leave out source to read the journal.`,
    { cause: error },
  );
}

/** Answers a question from a source as a caller names it: the journal, the kernel, a file, or a name for `queryName`. */
export async function queryLog(
  typed: string,
  question: Question,
  context: LogContext,
  queryName = (name: string) => querySystem(name, question, context),
): Promise<Report> {
  const source = typed.trim().replace(/^(?:unit|service|container|file):/, "");
  const isKernel = /^(?:kernel|kern|dmesg|kmsg)$/i.test(source);
  const isJournal = /^(?:journal|journald|journalctl|system|all|)$/i.test(source);
  if (/[/\0]|^~|\.(?:log|txt|gz|jsonl?|out)(?:\.\d+)?$/.test(source)) {
    const candidates = source.includes("/") ? [] : [source, `/var/log/${source}`];
    const report = await queryFirstFile(candidates, question, context);
    return report ?? queryFile(await context.files.resolve(source), question, context).catch(withAdvice);
  }
  const nearby =
    isKernel || isJournal || source.endsWith(".service")
      ? undefined
      : await queryFirstFile([source], question, context);
  if (nearby) return nearby;
  const refusal = closedJournal(context);
  if (refusal) throw refusal;
  if (/^(?:syslog|messages)$/i.test(source)) {
    return (
      (await queryFirstFile(SYSLOG_FILES, question, context)) ?? querySystem(undefined, question, context)
    );
  }
  if (isKernel) return queryKernel(question, context);
  return isJournal ? querySystem(undefined, question, context) : queryName(source);
}
