import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import { unwrap } from "../bytes.ts";
import { inWorker } from "../in-worker.ts";
import type { Candidate, Finding, ParsedKind, Syntax } from "./checker.ts";
import { crontabFault } from "./cron.ts";

/** Gives the first fault in a text, with its place. */
type Parser = (text: string) => Promise<string | undefined>;

const at = (line: number, column: number, fault: string): string =>
  `line ${line}, column ${column}: ${fault}`;

async function jsonFault(text: string, isLenient: boolean): Promise<string | undefined> {
  let fault: string | undefined;
  try {
    JSON.parse(text);
    return undefined;
  } catch {
    // Its message often has no position.
  }
  const { visit, printParseErrorCode } = await import("jsonc-parser");
  visit(
    text,
    {
      onError(code, _offset, _length, line, column) {
        const words = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
        fault ??= at(line + 1, column + 1, words.toLowerCase());
      },
    },
    { disallowComments: !isLenient, allowTrailingComma: isLenient, allowEmptyContent: isLenient },
  );
  return fault;
}

async function yamlFault(text: string): Promise<string | undefined> {
  const { parseAllDocuments, LineCounter, visit, isAlias, isMap, isScalar } = await import("yaml");
  const lineCounter = new LineCounter();
  // The library's own test for repeated keys takes quadratic time, and it finds a bad alias only on expanding it.
  const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, "\n"), {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
  });
  const faults: [offset: number, fault: string][] = [];
  for (const document of documents) {
    for (const { pos, message } of document.errors) faults.push([pos[0], message]);
    const anchors = new Set<string | undefined>();
    visit(document, {
      Node(_, node) {
        if (!isAlias(node)) anchors.add(node.anchor);
        else if (!anchors.has(node.source)) faults.push([node.range?.[0] ?? 0, "the alias has no anchor"]);
        const keys = new Set<unknown>();
        for (const { key } of isMap(node) ? node.items : []) {
          if (!isScalar(key) || key.source === "<<") continue;
          if (keys.has(key.value)) faults.push([key.range?.[0] ?? 0, "the key is repeated"]);
          keys.add(key.value);
        }
      },
    });
  }
  if (!faults[0]) return undefined;
  const { line, col } = lineCounter.linePos(faults[0][0]);
  return at(line, col, faults[0][1]);
}

async function tomlFault(text: string): Promise<string | undefined> {
  const { parse, TomlError } = await import("smol-toml");
  try {
    parse(text, { integersAsBigInt: true });
    return undefined;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    return at(error.line, error.column, error.message.replace(/^Invalid TOML document: |\n.*/gs, ""));
  }
}

export const PARSERS: Readonly<Record<Syntax, Parser>> = {
  json: (text) => jsonFault(text, false),
  jsonc: (text) => jsonFault(text, true),
  yaml: yamlFault,
  toml: tomlFault,
  crontab: async (text) => crontabFault(text, false),
  "system crontab": async (text) => crontabFault(text, true),
};

function faultIn(syntax: Syntax, content: Buffer, signal: AbortSignal): Promise<string | undefined> {
  const { body } = unwrap(content);
  const aside = (): Promise<string | undefined> => inWorker({ syntax, body }, signal);
  // Deep nesting can overflow this thread's stack.
  return body.length <= CHANGE_LIMITS.parsedInlineBytes
    ? PARSERS[syntax](body.toString()).catch(aside)
    : aside();
}

/** Helm charts and the like are named .yaml, but are YAML only once filled in. */
const TEMPLATE_LINE = /^[ \t]*\{[{%]/m;

export async function checkByParser(
  { syntaxes, nameFault }: ParsedKind,
  { path, before, after }: Candidate,
  signal: AbortSignal,
): Promise<Finding | undefined> {
  if (!after) return undefined;
  const isNew = !before || unwrap(before).body.every((byte) => byte <= 0x20);
  let message = nameFault?.(path);
  if (message) return { verdict: before ? "still invalid" : "broken", message };
  for (const syntax of syntaxes) {
    message = await faultIn(syntax, after, signal);
    if (message === undefined) return undefined;
    if (isNew && syntax === "yaml" && TEMPLATE_LINE.test(after.toString("latin1")))
      return { verdict: "unchecked", message: "it is a template." };
    if (isNew || (await faultIn(syntax, before, signal)) === undefined) return { verdict: "broken", message };
  }
  return message === undefined ? undefined : { verdict: "still invalid", message };
}
