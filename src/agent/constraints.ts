// JSON schemas that a model's server holds a reply to, so that a wrong call cannot be written.
import { STEP_KINDS } from "../core/step-fields.ts";
import type { OfferedTool } from "./toolbox.ts";

/** What the next reply must be. */
export type Demand =
  /** Anything. */
  | "free"
  /** An answer or a call, but a well-formed one. */
  | "either"
  /** A cause and its remedy, and whether that is all. Offered a call as well, a small model makes one unthinking. */
  | "cause"
  /** A cause and its remedy, or a call that only reads. */
  | "inquiry"
  /** As `either`, but an answer must be chosen like a tool: offered it first, a small model with no facts makes some up. */
  | "look"
  /** A call of a tool that fixes things, or again an answer chosen like a tool. */
  | "change"
  /** The same, for a model that has been shown the wrong line of a file: no command, and no file written whole. */
  | "amend"
  | "call"
  | "answer";

/** What the evidence offers a reply to choose from. A model may garble what it retells, but not what it picks. */
export interface Grounds {
  /** The lines that may show the cause. */
  readonly quotes: readonly string[];
  /** The part of a file that a finding cites. */
  readonly excerpt?: { readonly path: string; readonly lines: readonly string[] };
}

export const NO_TOOL = "no_tool";

// The keys of an answer. Under a plain "answer" or "cause", a small model writes a value, such as `True` or a path.
export const ANSWER = "reply_in_sentences";
export const CAUSE = "cause_in_sentences";
export const REMEDY = "how_to_fix";
const QUOTE = "line_that_shows_the_cause";

/** Worded so that `true`, which a small model says to anything, ends the turn. */
const IS_ALL = "this_answers_the_user";

type Schema = Readonly<Record<string, unknown>>;

const TEXT = { type: "string" };
const FILLED = { ...TEXT, minLength: 1 };

function object(properties: Schema, required: readonly string[] = Object.keys(properties)): Schema {
  return { type: "object", properties, required, additionalProperties: false };
}

/** Unlike the tool's own schema, a grammar can tie a step's fields to its action. */
function stepsSchema(excerpt: Grounds["excerpt"]): Schema {
  const kinds = STEP_KINDS.filter(
    ({ actions: [action] }) => !excerpt || (action !== "write" && action !== "command"),
  );
  const anyOf = kinds.map(({ actions, needed, optional }) => {
    // A small model would make up a folder.
    const offered = [...needed, ...optional].filter((key) => key !== "cwd");
    const fields = Object.fromEntries(offered.map((key) => [key, TEXT]));
    const cited = excerpt &&
      actions[0] === "edit" && { path: { const: excerpt.path }, old_text: { enum: excerpt.lines } };
    return object({ action: { enum: actions }, ...fields, ...cited }, ["action", ...needed]);
  });
  return { type: "array", items: { anyOf } };
}

/** One word each, such as `nginx`, and not "service nginx". */
const TARGETS = { type: "array", items: { type: "string", pattern: "^[A-Za-z0-9@:/._?=&%-]+$" } };

const MAY_BE_EMPTY = ["content", "new_text"];

const isText = (schema: unknown): boolean => JSON.stringify(schema) === JSON.stringify(TEXT);

/** A set's time to confirm is left to the server, which gives one where a change could lock the person out. */
function callOf(
  { name, inputSchema: { properties = {}, required = [] } }: OfferedTool,
  excerpt: Grounds["excerpt"],
): Schema {
  const own =
    name === "apply_changes"
      ? { steps: stepsSchema(excerpt), verify: TARGETS, confirm_seconds: undefined }
      : {};
  const filled = required.filter((key) => !MAY_BE_EMPTY.includes(key) && isText(properties[key]));
  const all = {
    ...properties,
    ...Object.fromEntries(filled.map((key) => [key, FILLED])),
    ...own,
  };
  return object({ name: { const: name }, arguments: object(all, required) });
}

/** The tools by which a fix is made: the one for a whole fix, if it is on offer. */
export function fixingTools(tools: readonly OfferedTool[]): OfferedTool[] {
  const whole = tools.filter(({ name }) => name === "apply_changes");
  return whole.length > 0 ? whole : tools.filter(({ isReadOnly }) => !isReadOnly);
}

export function schemaFor(
  demand: Exclude<Demand, "free">,
  tools: readonly OfferedTool[],
  { quotes, excerpt }: Grounds = { quotes: [] },
): Schema {
  const answer = object({ [ANSWER]: TEXT });
  const cause = { [CAUSE]: FILLED, [REMEDY]: FILLED };
  const asTool = object({ name: { const: NO_TOOL }, [ANSWER]: TEXT });
  const callsOf = (some: readonly OfferedTool[]): Schema[] =>
    some.map((tool) => callOf(tool, demand === "amend" ? excerpt : undefined));
  const calls = callsOf(tools);
  const change = [...callsOf(fixingTools(tools)), asTool];
  const choices = {
    either: [answer, ...calls],
    cause: [
      object({
        ...(quotes.length > 0 && { [QUOTE]: { enum: quotes } }),
        ...cause,
        [IS_ALL]: { type: "boolean" },
      }),
    ],
    inquiry: [object(cause), ...callsOf(tools.filter(({ isReadOnly }) => isReadOnly))],
    look: [...calls, asTool],
    change,
    amend: change,
    call: calls,
    answer: [answer],
  };
  return { anyOf: choices[demand] };
}

const SPOKEN_KEYS = [ANSWER, QUOTE, CAUSE, REMEDY];
const OPENINGS = [...SPOKEN_KEYS.map((key) => `{"${key}":"`), `{"name":"${NO_TOOL}","${ANSWER}":"`];
const SPOKEN = new RegExp(
  String.raw`"(${SPOKEN_KEYS.join("|")})"\s*:\s*"((?:[^"\\]|\\[^u]|\\u[\da-fA-F]{4})*)`,
  "g",
);

/** The words of a held reply so far. Any other reply, as from a server that ignored the schema, is given back as it is. */
export function spokenIn(reply: string): string {
  const start = reply.slice(0, 200).replace(/\s/g, "");
  if (OPENINGS.some((known) => known.startsWith(start))) return "";
  if (!OPENINGS.some((known) => start.startsWith(known))) return reply;
  const spoken = [...reply.matchAll(SPOKEN)]
    .flatMap(([, key, text]) => (text ? `${key === QUOTE ? "> " : ""}${text}` : []))
    .join("\n\n");
  return spoken.replace(/\\(?:["\\/bfnrt]|u.{4})/g, (escaped) => JSON.parse(`"${escaped}"`));
}

/** Whether a model that was held to a cause wants to do more than name it. */
export function goesOn(reply: string): boolean {
  return new RegExp(String.raw`"${IS_ALL}"\s*:\s*false\s*\}\s*$`).test(reply);
}
