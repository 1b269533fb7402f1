// Calls that a model wrote as text, because its server did not recognise them. Each family of models wraps a call in
// its own tags, but the shape is the same: a tool's name, then its arguments as JSON, as keywords or in tags.
import { escapeRegExp } from "../core/text.ts";
import {
  ARGUMENT_KEYS,
  findTool,
  identityOf,
  isRecord,
  looseJson,
  type RawCall,
  repairCall,
} from "./repair.ts";
import type { OfferedTool } from "./toolbox.ts";

export interface WrittenCall extends RawCall {
  /** The call without its wrapping. */
  readonly source: string;
}

const TAG = String.raw`<[^<>\n]{1,80}>|\[/?[A-Z_]{2,20}\]`;

/** Words that say that a call follows, and nothing else. */
const FILLER =
  /^(?:type|name|id|index|tools?|functions?|(?:tool|function)_?(?:calls?|name|code|use)|calls?|action|input|json|xml|python|print|default_api|to|commentary|assistant|channel)$/i;

const WRAPPING = new RegExp(String.raw`${TAG}|[\w-]+|[^\w{-]`, "y");

/** Where the wrapping at `from` ends: at an object, at a tool's name, or at prose. */
function skipWrapping(text: string, from: number, tools: readonly OfferedTool[]): number {
  for (let at = from; ; at = WRAPPING.lastIndex) {
    WRAPPING.lastIndex = at;
    const [piece] = WRAPPING.exec(text) ?? [];
    if (!piece) return at;
    if (/^[\w-]/.test(piece) && !FILLER.test(piece)) return at;
    const named = [...piece.matchAll(/\w+/g)].find(([word]) => tools.some(({ name }) => name === word));
    if (named && !piece.startsWith("</")) return at + named.index;
  }
}

/** From the bracket at `from` to the one that closes it, or to the end. */
function bracketed(text: string, from: number): string {
  const marks = /"(?:[^"\\]|\\.)*"|(?<!\w)'(?:[^'\\\n]|\\.)*'|[([{}\])]/gs;
  marks.lastIndex = from;
  for (let depth = 0, mark = marks.exec(text); mark; mark = marks.exec(text)) {
    if (/^[([{]/.test(mark[0])) depth++;
    if (/^[)\]}]/.test(mark[0]) && --depth === 0) return text.slice(from, marks.lastIndex);
  }
  return text.slice(from).replace(new RegExp(String.raw`(?:${TAG}|\`{3}|\s){1,9}$`), "");
}

/** An invented name makes a call too, if arguments come with it. Otherwise `{"name": "my-app"}` would. */
function callsInJson(value: unknown, tools: readonly OfferedTool[]): RawCall[] {
  if (Array.isArray(value)) return value.flatMap((item) => callsInJson(item, tools));
  if (!isRecord(value)) return [];
  const key = Object.keys(value).find((key) => /^(name|tool|function|action|tool_?name)$/i.test(key));
  if (key && typeof value[key] === "string") {
    const { [key]: name = "", ...beside } = value as Record<string, string>;
    const holder = ARGUMENT_KEYS.find((candidate) => candidate in beside);
    const { properties } = tools.find((known) => known.name === name)?.inputSchema ?? {};
    const own = Object.keys(beside).filter((other) => !FILLER.test(other));
    const isCall = holder
      ? findTool(name, tools) || (holder === "arguments" && isRecord(beside[holder]))
      : properties && (own.length === 0 || own.some((other) => other in properties));
    return isCall ? [{ name, input: holder ? beside[holder] : beside }] : [];
  }
  return Object.entries(value).flatMap(([name, inner]) => {
    if (tools.some((tool) => tool.name === name)) return { name, input: inner };
    return FILLER.test(name) ? callsInJson(inner, tools) : [];
  });
}

/** `(path="/etc", limit=5)`, or the same without the keywords. */
function keywordArguments(written: string, keys: readonly string[]): unknown {
  const inner = written.replace(/^\(|\)$/g, "").trim();
  if (inner.startsWith("{")) return inner;
  const asJson = inner.replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\b(\w+) *=/gs, (all, key) =>
    key ? `"${key}":` : all,
  );
  if (/^\w+ *[=:]/.test(inner)) return `{${asJson}}`;
  const values = looseJson(`[${inner}]`);
  return Array.isArray(values) ? Object.fromEntries(values.map((value, at) => [keys[at], value])) : inner;
}

/** `<parameter=path>…`, `<parameter name="path">…`, `<path>…`, or a key and its value in an element each. */
function taggedArguments(
  text: string,
  from: number,
  keys: readonly string[],
): { input: object; end: number } {
  const element = /["']?>?\s*<(\w+)([^<>]{0,80})>\n?(.*?)\n?<\/\1>/sy;
  const input: Record<string, unknown> = {};
  let end = from;
  let pending: string | undefined;
  element.lastIndex = from;
  for (let match = element.exec(text); match; match = element.exec(text)) {
    const [, tag, attributes = "", content = ""] = match;
    const key =
      pending ?? [/(\w+)\W*$/.exec(attributes)?.[1], tag].find((word) => word && keys.includes(word));
    if (!key && !keys.includes(content)) break;
    if (key) input[key] = content;
    pending = key ? undefined : content;
    end = element.lastIndex;
  }
  return { input, end };
}

function callAt(text: string, at: number, tools: readonly OfferedTool[]): WrittenCall[] {
  if (text[at] === "{") {
    const source = bracketed(text, at);
    return callsInJson(looseJson(source), tools).map((call) => ({ ...call, source }));
  }
  const name = /^\w*/.exec(text.slice(at, at + 80))?.[0] ?? "";
  const tool = tools.find((known) => known.name === name);
  if (!tool) return [];
  const keys = Object.keys(tool.inputSchema.properties ?? {});
  const after = at + name.length;
  const upTo = (end: number, input: unknown): WrittenCall[] => [{ name, input, source: text.slice(at, end) }];
  if (text[after] === "(") {
    const written = bracketed(text, after);
    return upTo(after + written.length, keywordArguments(written, keys));
  }
  const tagged = taggedArguments(text, after, keys);
  if (tagged.end > after) return upTo(tagged.end, tagged.input);
  // A tag that closes at once holds no arguments, whatever comes after it.
  if (/^["']?(?:\/>|>?\s*<\/|>\s*$)/.test(text.slice(after, after + 20))) return upTo(after, {});
  const label = /^\W{0,8}(?:arguments|parameters|args)\b/i.exec(text.slice(after, after + 20))?.[0] ?? "";
  const next = skipWrapping(text, after + label.length, tools);
  const json = text[next] === "{" && bracketed(text, next);
  return json ? upTo(next + json.length, json) : [];
}

/**
 * The calls with which `held` begins. What follows them is the model's guess at their result, and is dropped.
 * Outside tags, though, a change that prose follows is only being spoken of, and so is a bare name amid a line.
 */
function callsIn(held: string, tools: readonly OfferedTool[], beginsLine: boolean): WrittenCall[] {
  const calls: WrittenCall[] = [];
  let at = skipWrapping(held, 0, tools);
  for (let found = callAt(held, at, tools); found[0]; found = callAt(held, at, tools)) {
    calls.push(...found);
    at = skipWrapping(held, at + found[0].source.length, tools);
  }
  const isSpokenOf = (call: WrittenCall): boolean => {
    const { tool, args } = repairCall(call, tools);
    const isBare = Object.keys(args).length === 0 && !call.source.includes("arguments");
    return (at < held.length && !tool?.isReadOnly) || (isBare && !beginsLine);
  };
  return !new RegExp(`^(?:${TAG})`).test(held) && calls.some(isSpokenOf) ? [] : calls;
}

/** Whether the text holds nothing but wrapping, such as `<tool_call>[]</tool_call>`. */
function isOnlyWrapping(held: string, tools: readonly OfferedTool[], isWhole: boolean): boolean {
  const isMarked = /call|tool/i.test(held) || (isWhole && /^\[\s*\]\s*$/.test(held));
  return isMarked && skipWrapping(held, 0, tools) === held.length;
}

const LOOKAHEAD_CHARS = 240;

/** Bounds the time that a text full of unclosed calls takes to read. */
const QUOTE_CHARS = 8000;

/** A call names its tool, or its arguments, within its first two words that are not wrapping. */
function mayBeCall(start: string, tools: readonly OfferedTool[]): boolean {
  const isTool = (word: string): boolean => findTool(word, tools) !== undefined;
  if (/^\w/.test(start)) {
    const next = skipWrapping(start, start.search(/\W|$/), tools);
    const rest = start.slice(next);
    return (
      /^\w+\(/.test(start) ||
      /^(?:\{|\w*$|(?:arguments|parameters|args)\b)/i.test(rest) ||
      /^\w+\s*</.test(start)
    );
  }
  const tags = new RegExp(`${TAG}|<[^<>\\n]{0,80}$`, "g");
  if (start.match(tags)?.some((tag) => tag.match(/\w+/g)?.some(isTool))) return true;
  const complete = start.replace(tags, " ").match(/[\w-]+(?=[^\w-])/g) ?? [];
  const telling = complete.filter((word) => !FILLER.test(word)).slice(0, 2);
  if (telling.some((word) => isTool(word) || ARGUMENT_KEYS.includes(word))) return true;
  return telling.length < 2 && start.length < LOOKAHEAD_CHARS;
}

/** The places at which a call could begin, from `from` on. */
function callStarts(text: string, from: number, tools: readonly OfferedTool[]): number[] {
  const names = tools.map(({ name }) => escapeRegExp(name)).join("|") || "$^";
  const starts = new RegExp(String.raw`[<[{]|(?<!\`)\`(?=\`\`|\`?$)|(?<![\w\`])(?:${names})\b`, "g");
  starts.lastIndex = from;
  return [...text.matchAll(starts)].map(({ index }) => index);
}

/** How much of a reply, so far, is surely prose. The rest may turn out to be a call. */
export function proseLength(text: string, knownProse: number, tools: readonly OfferedTool[]): number {
  const start = callStarts(text, knownProse, tools).find((at) =>
    mayBeCall(text.slice(at, at + LOOKAHEAD_CHARS), tools),
  );
  if (start !== undefined) return start;
  const unfinished = /\w*$/.exec(text.slice(-80))?.[0] ?? "";
  const mayBeName = unfinished !== "" && tools.some(({ name }) => name.startsWith(unfinished));
  return Math.max(knownProse, text.length - (mayBeName ? unfinished.length : 0));
}

/** The first calls in a finished reply from `from` on, and where they begin. */
export function findCalls(
  text: string,
  from: number,
  tools: readonly OfferedTool[],
): { at: number; calls: WrittenCall[] } | undefined {
  for (const at of callStarts(text, from, tools)) {
    if (!mayBeCall(text.slice(at, at + LOOKAHEAD_CHARS), tools)) continue;
    const beginsLine = /(?:^|\n|:)[ \t]*$/.test(text.slice(Math.max(0, at - 20), at));
    const calls = callsIn(text.slice(at), tools, beginsLine);
    if (calls.length > 0 || isOnlyWrapping(text.slice(at), tools, !text.slice(0, at).trim()))
      return { at, calls };
  }
  return undefined;
}

/**
 * Whether the model copied a call from what it was shown, however it has ordered, spaced or wrapped it.
 * hostlamp's own results suggest calls as `name {…}`, and a model may make one of those, if it only reads.
 */
export function isQuoted(call: RawCall, data: readonly string[], tools: readonly OfferedTool[]): boolean {
  const repaired = repairCall(call, tools);
  const { name, tool } = repaired;
  const isSuggestion = ({ source }: WrittenCall): boolean =>
    source.startsWith(`${name} {`) && tool?.isReadOnly === true;
  // A log may hold the call inside a JSON string.
  const texts = data
    .filter((seen) => seen.includes(name))
    .flatMap((seen) => [seen, seen.replaceAll('\\"', '"')]);
  return texts.some((text) =>
    callStarts(text, 0, tools)
      .filter((at) => text.slice(at, at + LOOKAHEAD_CHARS).includes(name))
      .flatMap((at) => callAt(text.slice(at, at + QUOTE_CHARS), 0, tools))
      .some((seen) => !isSuggestion(seen) && identityOf(repairCall(seen, tools)) === identityOf(repaired)),
  );
}
