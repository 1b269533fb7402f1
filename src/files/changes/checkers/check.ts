import { UserError } from "../../../core/errors.ts";
import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import { oneLine, shorten, terminalSafe } from "../../../core/text.ts";
import type { ChangeContext, ChangeRequest } from "../changes.ts";
import type { Draft } from "../draft.ts";
import { checkByParser } from "./by-parser.ts";
import { checkByProgram } from "./by-program.ts";
import type { Candidate, Finding, Kind } from "./checker.ts";
import { KINDS } from "./kinds.ts";

export interface Check {
  readonly kind: Kind;
  /** Refuses a change that breaks the file. Otherwise gives what the caller should know, if anything. */
  run(): Promise<string | undefined>;
}

async function examine(
  kind: Kind,
  candidate: Candidate,
  context: ChangeContext,
): Promise<Finding | undefined> {
  try {
    return await ("program" in kind
      ? checkByProgram(kind, candidate, context)
      : checkByParser(kind, candidate, context.signal));
  } catch (error) {
    if (!(error instanceof UserError && error.code === "too_large")) throw error;
    return { verdict: "unchecked", message: error.message };
  }
}

async function run(kind: Kind, candidate: Candidate, context: ChangeContext): Promise<string | undefined> {
  const finding = await examine(kind, candidate, context);
  if (!finding) return undefined;
  const masker = await context.files.masking.forText(finding.message);
  const message = shorten(terminalSafe(masker.text(finding.message)), CHANGE_LIMITS.checkerMessageChars);
  if (finding.verdict === "unchecked") return `It could not be fully checked as ${kind.name}: ${message}`;
  if (finding.verdict === "still invalid")
    return `It was not valid ${kind.name} before, and still is not: ${message}`;
  // The audit keeps only an error's first line, and the checker's words may quote the file.
  throw new UserError(
    "invalid_input",
    `Nothing was written: this change would leave ${oneLine(candidate.path)} invalid (${kind.name}). Correct it and try again.\n${message}`,
  );
}

/** The check for a file of a known kind. An undo has none: it must be able to bring back a broken file. */
export function checkFor(
  request: ChangeRequest,
  { target, content }: Draft,
  context: ChangeContext,
): Check | undefined {
  if (request.action === "undo" || !content) return undefined;
  for (const path of [target.path, request.path]) {
    const kind = KINDS.find(({ paths }) => paths.test(path));
    const candidate = { path, realPath: target.path, before: target.content, after: content };
    if (kind) return { kind, run: () => run(kind, candidate, context) };
  }
  return undefined;
}
