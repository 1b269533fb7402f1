// What a model is told of an overview. On a CPU each line costs seconds, and a small model loses the cause among many.
import * as z from "zod";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { fitting, lines, oneLine, shorten } from "../core/text.ts";
import { localTime } from "../core/units.ts";
import { type Intent, isComplaint } from "./intent.ts";

const NextCall = z.object({ tool: z.string(), arguments: z.record(z.string(), z.unknown()) });

const Finding = z.object({
  id: z.string(),
  title: z.string(),
  evidence: z.array(z.string()),
  next: NextCall,
  isAsked: z.boolean().optional(),
  effectsFrom: z.number().optional(),
  failedUnit: z.string().optional(),
});

export const Overview = z.object({
  summary: z.string(),
  findings: z.array(Finding),
  muted: z.array(Finding).default([]),
  notes: z.array(z.string()),
  next: NextCall.optional(),
  /** Another host's standing facts. This host's are in the prompt. */
  hostNotes: z.string().optional(),
});

export type NextCall = z.output<typeof NextCall>;
export type Finding = z.output<typeof Finding>;
export type Overview = z.output<typeof Overview>;

export interface Briefing {
  /** The findings that bear on the question. */
  readonly found: readonly Finding[];
  /** Empty if nothing does. */
  readonly text: string;
  /** The lines of the text that may show the cause. */
  readonly quotes?: readonly string[];
  /** A call that the answer is likely to need. */
  readonly next?: NextCall;
}

const longWordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\d]{4,}/gu) ?? [];

/** A complaint that no finding matches may be about any of them. A mute silences an alert, and must not hide an answer. */
function bearing({ findings, muted }: Overview, question: string, intent: Intent): Finding[] {
  const asked = [...findings, ...muted].filter(({ isAsked }) => isAsked);
  if (intent === "errand") return [];
  if (intent !== "question") return asked.length > 0 ? asked : findings;
  const typed = longWordsOf(question);
  return asked.filter(({ title }) => longWordsOf(title).some((word) => typed.includes(word)));
}

/** Each line without today's date, and only once, whatever its time. */
function createCondenser(): (all: readonly string[]) => string[] {
  const today = localTime(Date.now()).slice(0, 10);
  const seen = new Set<string>();
  return (all) =>
    all.flatMap((line) => {
      const gist = line
        .replace(/^[\d :-]*(\(\d+ times\) )?|\d\d:\d\d:\d\d|, \w+ before$|\*\d+/g, "")
        .slice(0, 100);
      if (seen.has(gist)) return [];
      seen.add(gist);
      return oneLine(line).replace(new RegExp(`${today} (\\d\\d:\\d\\d):\\d\\d`, "g"), "$1");
    });
}

/** What hostlamp found by following an error says more than the error, which says more than the title. */
function quotesOf({ title, evidence }: Pick<Finding, "title" | "evidence">): string[] {
  const own = evidence.filter((line) => !line.includes(" was changed at "));
  const followed = own.filter((line) => !/^(\d{4}-\d\d-\d\d )?\d\d:\d\d|^\/\S+:\d+: /.test(line));
  return (followed.length > 0 ? followed : [title, ...own]).map((line) =>
    shorten(line, AGENT_LIMITS.quoteChars),
  );
}

/** The lines around the first one that a finding cites: an edit must quote the file exactly. */
function citedLines({ evidence }: Finding): NextCall | undefined {
  const [, path, line] = /^(\/[^\s:]+):(\d+): /m.exec(evidence.join("\n")) ?? [];
  const offset = Math.max(1, Number(line) - AGENT_LIMITS.excerptLines / 2);
  return path
    ? { tool: "get_file_content", arguments: { path, offset, limit: AGENT_LIMITS.excerptLines } }
    : undefined;
}

function nextCall([first]: readonly Finding[], overview: Overview, intent: Intent): NextCall | undefined {
  if (!isComplaint(intent)) return undefined;
  if (!first) return overview.next;
  if (first.evidence.length === 0) return first.isAsked ? first.next : undefined;
  return intent === "fix" ? citedLines(first) : undefined;
}

/** The suggested calls are left out, since a small model makes one in place of reading on. */
export function brief(overview: Overview, question: string, intent: Intent): Briefing {
  const found = bearing(overview, question, intent);
  const next = nextCall(found, overview, intent);
  const hostNotes = overview.hostNotes && `The user's notes on that host:\n${overview.hostNotes}`;
  if (found.length === 0 && !isComplaint(intent)) return { found, text: lines(hostNotes) };

  const condense = createCondenser();
  const described = found.map(({ title, evidence, effectsFrom = evidence.length }) => ({
    title: oneLine(title),
    evidence: condense(evidence.slice(0, effectsFrom)),
    effects: condense(evidence.slice(effectsFrom)),
  }));
  const [first = `The checks found no problem. ${oneLine(overview.summary)}`, ...more] = described.map(
    ({ title, evidence, effects }) => [`Problem: ${title}`, ...evidence, ...effects].join("\n  "),
  );
  const roomAfter = (limit: number, ...told: string[]): number => limit - Buffer.byteLength(lines(...told));
  const problems = [first, ...fitting(more, roomAfter(AGENT_LIMITS.evidenceBytes, first), String)];
  const untold = overview.findings.filter((finding) => !found.slice(0, problems.length).includes(finding));
  const titles =
    intent === "question" ? [] : untold.slice(0, 3).map(({ title }) => `Also: ${oneLine(title)}`);
  // Beside a finding with its own evidence, the notes mostly repeat it.
  const limit = AGENT_LIMITS.evidenceBytes / (found[0]?.isAsked ? 2 : 1);
  // A note that squeezes a file into one line would be copied into an edit of it.
  const notes = overview.notes.filter((note) => intent !== "fix" || !note.includes(" | "));
  const facts = fitting(condense(notes), roomAfter(limit, ...problems), String).map(
    (note) => `Fact: ${note}`,
  );
  const quotes = described.slice(0, problems.length).flatMap(quotesOf);
  return { found, next, quotes, text: lines(...problems, ...titles, ...facts, hostNotes) };
}
