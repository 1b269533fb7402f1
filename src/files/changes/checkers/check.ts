// Checkers judge the files as a whole change will leave them. An undo has none: it must be able to bring back a broken file.
import { UserError } from "../../../core/errors.ts";
import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import { oneLine, shorten, terminalSafe } from "../../../core/text.ts";
import type { FileContext } from "../draft.ts";
import type { Forecast } from "../forecast.ts";
import { checkByParser } from "./by-parser.ts";
import { checkByProgram, type Trying } from "./by-program.ts";
import type { Candidate, Finding, Kind, Trial } from "./checker.ts";
import { KINDS } from "./kinds.ts";

type Checked = Candidate & { readonly kind: Kind };

/** A complaint about something absent, such as a script, a certificate or an account, which another step may bring. */
const ABSENT =
  /no such file|not executable|does not exist|not found|not installed|unreachable|getpwnam|getgrnam/i;

function candidatesOf({ changed }: Forecast): Checked[] {
  return [...changed].flatMap(([realPath, entry]) => {
    const { before, content: after, reachedAs = realPath } = entry?.written ?? {};
    for (const path of entry?.kind === "folder" ? [] : [realPath, reachedAs]) {
      const kind = KINDS.find(({ paths }) => paths.test(path));
      if (kind) return { kind, path, realPath, before, after };
    }
    return [];
  });
}

function unlessTooLarge(error: unknown): Finding {
  if (!(error instanceof UserError && error.code === "too_large")) throw error;
  return { verdict: "unchecked", message: error.message };
}

/** Refuses a change that breaks a file. Otherwise gives what the caller should know, if anything. */
async function notesOn(
  finding: Finding | undefined,
  { kind, path }: Checked,
  { files }: FileContext,
  opening = "Nothing was written: this",
): Promise<string[]> {
  if (!finding) return [];
  const masker = await files.masking.forText(finding.message);
  const message = shorten(terminalSafe(masker.text(finding.message)), CHANGE_LIMITS.checkerMessageChars);
  const name = oneLine(path);
  if (finding.verdict === "unchecked")
    return [`${name} could not be fully checked as ${kind.name}: ${message}`];
  if (finding.verdict === "still invalid")
    return [`${name} was not valid ${kind.name} before, and still is not: ${message}`];
  // The audit keeps only an error's first line, and the checker's words may quote the file.
  throw new UserError(
    "invalid_input",
    `${opening} change would leave ${name} invalid (${kind.name}). Correct it and try again.\n${message}`,
  );
}

/** Runs no program, so it comes before the person is asked. */
export async function checkWithParsers(forecast: Forecast, context: FileContext): Promise<string[]> {
  const notes: string[] = [];
  for (const candidate of candidatesOf(forecast)) {
    if (!("syntaxes" in candidate.kind)) continue;
    const finding = await checkByParser(candidate.kind, candidate, context.signal).catch(unlessTooLarge);
    notes.push(...(await notesOn(finding, candidate, context)));
  }
  return notes;
}

export interface Outlook {
  readonly forecast: Forecast;
  readonly hasSeveralSteps: boolean;
  /** Whether a command runs before the step that changes this real path. */
  followsCommand(realPath: string): boolean;
}

export interface ProgramChecks {
  readonly notes: string[];
  /** The trials whose verdict the other steps may change. Run them once those are taken. */
  readonly postponed: (() => Promise<string[]>)[];
}

/** Tries a copy of each changed configuration, with the history locked and before any step is taken. */
export async function checkWithPrograms(outlook: Outlook, context: FileContext): Promise<ProgramChecks> {
  const { forecast } = outlook;
  const checks: ProgramChecks = { notes: [], postponed: [] };
  const all = candidatesOf(forecast);
  const tried = new Set<string>();
  const isNew = (trial: Trial): boolean =>
    tried.size <
    tried.add(JSON.stringify([trial.args(String), trial.env?.(String), trial.wrapper?.text(String)])).size;

  for (const candidate of all) {
    const { kind } = candidate;
    if (!("program" in kind)) continue;
    const trials = kind.trials(candidate, forecast);
    const candidates = all.filter((other) => other.kind === kind);
    const doubts = Array.isArray(trials) ? [] : await notesOn(trials, candidate, context);
    for (const trial of Array.isArray(trials) ? trials.filter(isNew) : []) {
      const { finding, again } = await checkByProgram(kind, { trial, forecast, candidates }, context).catch(
        (error): Trying => ({ finding: unlessTooLarge(error), again: async () => unlessTooLarge(error) }),
      );
      // One trial covers several files, and its message names the one at fault.
      const blamed = candidates.find(({ path }) => finding?.message.includes(path)) ?? candidate;
      const mayMend =
        outlook.followsCommand(blamed.realPath) ||
        (outlook.hasSeveralSteps && ABSENT.test(finding?.message ?? ""));
      if (finding && mayMend)
        checks.postponed.push(async () => notesOn(await again(), blamed, context, "This"));
      else doubts.push(...(await notesOn(finding, blamed, context)));
    }
    checks.notes.push(...doubts.slice(0, 1));
  }
  return checks;
}
