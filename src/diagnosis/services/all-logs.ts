import { once } from "node:events";
import { messageOf, UserError } from "../../core/errors.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import { oneLine, shorten } from "../../core/text.ts";
import { SECOND_MS } from "../../core/units.ts";
import { parseContainerLog } from "../../host/containers/engines.ts";
import type { Container } from "../../host/containers/inspection.ts";
import { lineBlocks } from "../../logs/blocks.ts";
import { mergeAnswers, type Part } from "../../logs/collector.ts";
import { PRIORITY } from "../../logs/entry.ts";
import { queryFile } from "../../logs/file/query.ts";
import type { Question, Report } from "../../logs/question.ts";
import { queryJournal, querySystem } from "../../logs/sources.ts";
import { answerFromEntries, type SystemEntry } from "../../logs/system-entries.ts";
import { journalGap, type Sources } from "../sources.ts";
import { checkedName, type Found, lookUpService, membersOf, nameOf } from "./find.ts";
import { journalFilterOf } from "./log.ts";
import type { LogFile } from "./log-files.ts";
import { createServiceMap } from "./map.ts";

/** What a container printed. Its engine is asked, since only that knows where each log driver keeps it. */
async function queryOutput(
  { engine, id, name }: Container,
  question: Question,
  sources: Sources,
): Promise<Part[]> {
  const { sinceMs, untilMs } = question;
  const iso = (ms: number): string => new Date(ms).toISOString();
  const args = [
    ...["logs", "--timestamps"],
    ...(sinceMs === undefined ? [] : [`--since=${iso(sinceMs - SECOND_MS)}`]),
    ...(untilMs === undefined ? [] : [`--until=${iso(untilMs + SECOND_MS)}`]),
  ];
  const child = sources.programs.start(engine, [...args, id], { signal: sources.signal });
  const closed = once(child, "close").catch(() => [null]);
  const timer = setTimeout(() => child.kill("SIGKILL"), LOG_LIMITS.journalMs);
  let complaint = "";
  async function* entriesIn(stream: AsyncIterable<Buffer>): AsyncGenerator<SystemEntry[]> {
    for await (const block of lineBlocks(stream)) {
      // The engine's own lines have no time.
      complaint = /^\D.*/m.exec(block.trim())?.[0] ?? complaint;
      yield parseContainerLog(block).map((line) => ({
        ...line,
        priority: PRIORITY.info,
        source: name,
        container: name,
      }));
    }
  }
  try {
    const answers = await Promise.all(
      [child.stdout, child.stderr].map((stream) => answerFromEntries(entriesIn(stream), question, sources)),
    );
    const [exitCode] = await closed;
    sources.signal.throwIfAborted();
    if (child.killed) throw new UserError("timeout", `${engine} logs took too long. Give a later since.`);
    if (exitCode !== 0)
      throw new UserError("unavailable", `${engine} logs failed: ${shorten(oneLine(complaint), 200)}`);
    return answers.map((answer) => ({ log: "output", answer }));
  } finally {
    clearTimeout(timer);
    child.kill("SIGKILL");
  }
}

/** The files of these services that were written within the window. The engine's copy of the output is none of them. */
async function logFilesOf(
  members: readonly Found[],
  { sinceMs = 0 }: Question,
  sources: Sources,
): Promise<LogFile[]> {
  const { mapped } = createServiceMap(sources);
  const lists = await Promise.all(members.map(async (found) => (await mapped(found)).logFiles()));
  const files = new Map(lists.flat().map((file) => [file.path, file]));
  return [...files.values()].filter(({ writtenMs }) => writtenMs >= sinceMs);
}

/** A name may also be that of a program, whose entries the journal has under no unit of its own. */
async function serviceNamed(name: string, { host, signal }: Sources): Promise<Found | undefined> {
  try {
    return await lookUpService(host, checkedName(name), signal);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** Answers a question from all the logs of a unit or a container: its journal or output, and its own files. */
export async function queryService(name: string, question: Question, sources: Sources): Promise<Report> {
  // The journal is read while the service is looked up, since most names are those of units.
  const byName = querySystem(name, question, sources);
  byName.catch(() => undefined);
  const found = await serviceNamed(name, sources);
  if (!found) return byName;
  const members = [found, ...(await membersOf(sources, found))];
  const parts: Part[] = [];
  const failures: unknown[] = [];
  const notes: string[] = [];
  const attempt = (log: string, reading: Promise<unknown>): Promise<unknown> =>
    reading.catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      failures.push(error);
      if (error.code !== "not_found") notes.push(`Left out ${log}: ${messageOf(error)}`);
    });

  async function readOutput(member: Found): Promise<void> {
    if ("container" in member) {
      parts.push(...(await queryOutput(member.container, question, sources)));
      return;
    }
    const { unit } = member;
    const isAsTyped = !unit.owner && [name, `${name}.service`].includes(unit.name);
    if (!isAsTyped && !unit.owner && (await journalGap(sources))) return;
    const answer = await (isAsTyped
      ? byName
      : queryJournal(unit.name, journalFilterOf(unit), question, sources));
    // Where the journal has nothing, `byName` is from a file in /var/log.
    if (answer) parts.push({ log: answer.source.startsWith("/") ? answer.source : "journal", answer });
  }

  const finding = logFilesOf(members, question, sources);
  finding.catch(() => undefined);
  for (const member of members)
    await attempt("unit" in member ? "the journal" : "its output", readOutput(member));
  for (const { path, writtenMs } of await finding) {
    if (parts.some(({ log }) => log === path)) continue;
    const reading = queryFile(sources.host.locate(path), question, sources);
    await attempt(
      path,
      reading.then((answer) => parts.push({ log: path, answer, writtenMs })),
    );
  }
  if (parts.length === 0) return failures.length > 0 ? Promise.reject(failures[0]) : byName;
  const answer = mergeAnswers(parts, question);
  const logs = [...new Set(parts.map(({ log }) => log))];
  const source = logs.length > 1 || logs[0] !== "journal" ? nameOf(found) : name;
  return { ...answer, source, logs, window: question, notes: [...notes, ...answer.notes] };
}
