// What hostlamp looks up by itself before the model's first word, so that most questions take one request.
import * as z from "zod";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { lines, shorten } from "../core/text.ts";
import { type Briefing, brief, type Finding, type NextCall, Overview } from "./briefing.ts";
import type { Grounds } from "./constraints.ts";
import { cutMiddle } from "./context.ts";
import type { ToolPart } from "./conversation.ts";
import type { Intent } from "./intent.ts";
import { type Toolbox, type ToolReply, toolsUnreachable } from "./toolbox.ts";
import type { TurnRecord } from "./turn-record.ts";

export interface EvidenceOptions {
  readonly toolbox: Toolbox;
  readonly record: TurnRecord;
  readonly signal: AbortSignal;
}

export interface Evidence {
  /** The other host that the question is about. */
  readonly host?: string;
  /** The findings that bear on the question. */
  readonly found: readonly Finding[];
  readonly grounds: Grounds;
  /** Looks again, and gives a line for each of them that is still there. */
  recheck(): Promise<string[]>;
}

/** The other host that a question is about, if it names just one. A name that is a plain word needs an "on" before it. */
function hostIn(question: string, { host }: Toolbox): string | undefined {
  const typed: string[] = question.toLowerCase().match(/\w(?:[\w.-]*\w)?/g) ?? [];
  const isNamed = (name: string): boolean =>
    typed.some(
      (word, at) => word === name && (/[^a-z]/.test(word) || /^(on|at|host|is)$/.test(typed[at - 1] ?? "")),
    );
  const named = host.hosts.filter(({ name }) => isNamed(name.toLowerCase()));
  return named.length === 1 ? named[0]?.name : undefined;
}

/** From the result of a file's reading. A line with no word in it, such as a brace, is no place for an edit. */
function excerptIn(result: unknown): Grounds["excerpt"] {
  const page = z.object({ path: z.string(), text: z.string() }).safeParse(result).data;
  const all = page?.text.split("\n").map((line) => line.trim()) ?? [];
  const usable = [...new Set(all)].filter(
    (line) => /\w/.test(line) && line.length <= AGENT_LIMITS.quoteChars,
  );
  return page && usable.length > 0 ? { path: page.path, lines: usable } : undefined;
}

/** Asks the overview about `question`, and records what bears on it as the turn's first step. */
export async function gatherEvidence(
  question: string,
  intent: Intent,
  { toolbox, record, signal }: EvidenceOptions,
): Promise<Evidence> {
  const host = hostIn(question, toolbox);
  const argsOf = (call: NextCall): ToolPart["args"] => ({ ...call.arguments, ...(host && { host }) });

  async function show(call: NextCall, outputOf: (reply: ToolReply) => string): Promise<void> {
    const name = call.tool;
    // A probe may ask for approval, which only the model's own calls should.
    if (name === "probe" || !toolbox.tools.some((tool) => tool.name === name && tool.isReadOnly)) return;
    const id = `evidence${record.turn.parts.length}`;
    const part: ToolPart = {
      type: "tool",
      id,
      step: -1,
      name,
      args: argsOf(call),
      status: "running",
      isEvidence: true,
    };
    const index = record.add(part);
    const reply = await toolbox.call(name, part.args, { signal }).catch((error: unknown) => {
      record.replace(index, { ...part, status: signal.aborted ? "stopped" : "failed" });
      throw toolsUnreachable(error);
    });
    const [status, output] = reply.isError
      ? (["failed", reply.text] as const)
      : (["done", outputOf(reply)] as const);
    record.replace(index, { ...part, status, output });
  }

  // The first line of piped input, or of an alert, names its service.
  const heading = record.turn.attachment?.slice(0, 200).split("\n")[0];
  const about = shorten(lines(question, heading), DIAGNOSIS_LIMITS.aboutChars);
  const survey = { tool: "host_overview", arguments: { about } };
  let briefing: Briefing = { found: [], text: "" };
  await show(survey, ({ result, text }) => {
    const overview = Overview.safeParse(result).data;
    briefing = overview ? brief(overview, about, intent) : { found: [], text };
    return briefing.text;
  });
  const { found, quotes = [], next } = briefing;
  let excerpt: Grounds["excerpt"];
  if (next) {
    await show(next, ({ text, result }) => {
      excerpt = excerptIn(result);
      return lines(excerpt && `${excerpt.path}:`, cutMiddle(text, AGENT_LIMITS.evidenceBytes));
    });
  }

  async function recheck(): Promise<string[]> {
    const asked = found.filter(({ isAsked }) => isAsked).map(({ id }) => id);
    if (asked.length === 0) return [];
    const reply = await toolbox.call(survey.tool, argsOf(survey), { signal }).catch(() => undefined);
    const again = Overview.safeParse(reply?.result).data;
    if (!again) return ["The host was not checked again."];
    return [...again.findings, ...again.muted]
      .filter(({ id }) => asked.includes(id))
      .map(({ title }) => `Still reported: ${title}`);
  }

  return { host, found, grounds: { quotes, excerpt }, recheck };
}
