import { stripVTControlCharacters } from "node:util";
import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import type { FileContext } from "../draft.ts";
import { createForecast } from "../forecast.ts";
import type { Finding, ProgramKind, Trial } from "./checker.ts";
import { type Stage, type Subject, stage } from "./stage.ts";

interface Report {
  /** Fit to show. None if the program found no fault. */
  readonly complaints: readonly string[];
  /** Whether the program itself failed. */
  readonly isFailure: boolean;
  /** Whether a complaint points into a changed file. */
  readonly isOwn: boolean;
}

/** What follows a file's name when a message points into it. */
const POSITION = /^(:|:? line |: parse error at line )\d/;
/** A value from a configuration, as a message holds it: quoted, a path, or an address. */
const NAME = /"[^"]*"|(?<=^|\s)\/\S*[^\s:]|\S+:\d+\b/g;
const NGINX_STAMP = /^[\d/: ]+(?=\[)|(?<=\] )\d+#\d+: /gm;
const WITHHELD = "The fault is in another file that this configuration includes, which is not quoted here.";

const pointsInto = (line: string, paths: readonly string[]): boolean =>
  paths.some((path) =>
    line
      .split(path)
      .slice(1)
      .some((rest) => POSITION.test(rest)),
  );

/**
 * A configuration can include any file, and checkers quote what they cannot parse. So a line is shown if it points
 * into one of our copies or, where the whole output points into no file at all, if the names in it are `isOpen`.
 */
function quotable(
  complaints: string[],
  output: string,
  { copies }: Stage,
  isOpen: (name: string) => boolean,
): string[] {
  const own = complaints.filter((line) => pointsInto(line, copies));
  if (own.length > 0) return own;
  const pointsElsewhere = (line: string): boolean =>
    /(^|\s)\/.*(:|line )\d+(:|\s*$)/.test(line) && !pointsInto(line, copies);
  if (output.split("\n").some(pointsElsewhere)) return [WITHHELD];
  return complaints.map((line) =>
    line.replace(NAME, (name) => (isOpen(name.replace(/^"|"$/g, "")) ? name : "…")),
  );
}

async function run(
  { program }: ProgramKind,
  subject: Subject,
  { history, files, programs, signal }: FileContext,
): Promise<Report> {
  const { trial } = subject;
  const entry = history.begin();
  try {
    const copy = await stage(entry.dir, files, subject);
    const options = { env: trial.env?.(copy.staged), signal, timeoutMs: CHANGE_LIMITS.checkerMs };
    const { exitCode, stdout, stderr } = await programs.run(program, trial.args(copy.staged), options);
    const output = stripVTControlCharacters(`${stderr}\n${stdout}`);
    const isFailure = exitCode !== 0;
    const lines = isFailure || trial.isStrict ? output.replace(NGINX_STAMP, "").split(/\r?\n/) : [];
    const complaints = lines.filter((line) => line.trim() !== "" && trial.isComplaint(line));
    const isOpen = (name: string): boolean =>
      files.boundary.protections().length === 0 ||
      subject.candidates.some(({ before, after }) => before?.includes(name) || after?.includes(name));
    const shown = complaints.length === 0 ? [] : quotable(complaints, output, copy, isOpen);
    return {
      complaints: shown.map((line) => line.replaceAll(entry.dir, "")),
      isFailure: isFailure && complaints.length > 0,
      isOwn: complaints.some((line) => pointsInto(line, copy.changed)),
    };
  } finally {
    entry.discard();
    entry.release();
  }
}

const CLEAN: Report = { complaints: [], isFailure: false, isOwn: false };

function findingOf(
  { program }: ProgramKind,
  trial: Trial,
  before: Report,
  after: Report,
): Finding | undefined {
  if (after.complaints.length === 0) return undefined;
  const gist = (line: string): string => line.replace(/\d+/g, "");
  const known = new Set(before.complaints.map(gist));
  const isWorse = after.isFailure || after.complaints.some((line) => !known.has(gist(line)));
  // A failure that lies elsewhere, such as a key that this account cannot read, does not excuse a new one here.
  const isBroken = before.isFailure ? after.isOwn && !before.isOwn && !trial.isStrict : isWorse;
  const message = `${program}: ${after.complaints.join("\n")}`;
  if (isBroken) return { verdict: "broken", message };
  return { verdict: after.isOwn || trial.isStrict ? "still invalid" : "unchecked", message };
}

export interface Trying {
  readonly finding: Finding | undefined;
  /** The same trial on the real files, once the steps have been taken. */
  again(): Promise<Finding | undefined>;
}

/**
 * Asks the system's own checker, before any file has changed.
 * It may run code that the configuration names, so it is only for approved changes.
 */
export async function checkByProgram(
  kind: ProgramKind,
  subject: Subject,
  context: FileContext,
): Promise<Trying> {
  const missing: Finding = { verdict: "unchecked", message: `${kind.program} is not installed.` };
  const isInstalled = (): boolean => context.programs.which(kind.program) !== undefined;
  const onDisk = (): Promise<Report> => run(kind, { ...subject, forecast: createForecast() }, context);
  const after = isInstalled() ? await run(kind, subject, context) : undefined;
  const before = after?.complaints.length ? await onDisk() : CLEAN;
  return {
    finding: after ? findingOf(kind, subject.trial, before, after) : missing,
    again: async () => (isInstalled() ? findingOf(kind, subject.trial, before, await onDisk()) : missing),
  };
}
