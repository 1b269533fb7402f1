import type * as z from "zod";
import { UserError } from "../core/errors.ts";
import { foldName, likelyTypo, namesHost } from "../core/nearest.ts";
import { shortLine } from "../core/text.ts";
import type { JsonSchema, ObjectSchema } from "./listed-tool.ts";

export interface ReadArguments {
  readonly args: Record<string, unknown>;
  /** Keys that the tool does not have. */
  readonly ignored: readonly string[];
}

/** Keys that n8n and other clients add of their own accord. They are never a misspelt parameter. */
const CLIENT_KEYS = new Set(["toolcallid", "sessionid", "chatinput", "toolname", "tool", "action"]);

/** What other servers call the same thing. Ignoring these would overwrite a file, or work in the wrong place. */
const SYNONYMS: Record<string, string> = {
  append: "mode",
  cwd: "dir directory workdir workingdir workingdirectory",
  directory: "path folder root",
  path: "dir directory folder file filename",
  source: "path file unit service",
  name: "unit service package",
  host: "hostname server machine",
};

const KEYS_CONSIDERED = 64;

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** Small models and workflow tools send `"20"` for 20 and `404` for `"404"`. What cannot be mended is left to fail. */
function coerce(value: unknown, { type, items, properties, enum: choices }: JsonSchema): unknown {
  if (properties && typeof value === "object" && value !== null && !Array.isArray(value)) {
    const given = Object.entries(value).filter(([key, member]) => member !== null || !properties[key]?.type);
    return Object.fromEntries(given.map(([key, member]) => [key, coerce(member, properties[key] ?? {})]));
  }
  if (type === "string" && (typeof value === "number" || typeof value === "boolean")) return String(value);
  if (type === "array") {
    const list = typeof value === "string" && value.trimStart().startsWith("[") ? parseJson(value) : value;
    return (Array.isArray(list) ? list : [list]).map((item) => coerce(item, items ?? {}));
  }
  if (typeof value !== "string") return value;
  if (choices)
    return choices.find((choice) => foldName(String(choice)) === foldName(value)) ?? parseJson(value);
  if (type === "number" || type === "integer")
    return /^\s*[+-]?\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
  if (type === "boolean") return parseJson(value.toLowerCase());
  return type === "object" ? parseJson(value) : value;
}

/** The parameter that `key` stands for: a typo of it, part of it (`dir`, `cmd`) or a longer form (`file_path`). */
function intendedParameter(key: string, unset: readonly string[]): string | undefined {
  const typed = foldName(key);
  if (CLIENT_KEYS.has(typed)) return undefined;
  const words = key.split(/[_\s-]|(?=[A-Z])/).map(foldName);
  const skeleton = (name: string): string => name.replace(/[aeiou]|n(?=d)/g, "").replace(/(.)\1/g, "$1");
  const isRelated = (parameter: string): boolean => {
    const name = foldName(parameter);
    const isShortForm = typed.length >= 3 && (name.startsWith(typed) || skeleton(name) === typed);
    const isSynonym = Object.hasOwn(SYNONYMS, parameter) && SYNONYMS[parameter]?.split(" ").includes(typed);
    return isShortForm || isSynonym || words.includes(name) || (name.length >= 4 && typed.endsWith(name));
  };
  return likelyTypo(key, unset) ?? unset.find(isRelated);
}

function asObject(raw: unknown): Record<string, unknown> {
  const value = (typeof raw === "string" ? parseJson(raw.trim() || "{}") : raw) ?? {};
  if (typeof value === "object" && !Array.isArray(value)) return value as Record<string, unknown>;
  throw new UserError("invalid_input", 'The arguments must be a JSON object, such as {"name": "value"}.');
}

function describeIssue({ path, message }: z.core.$ZodIssue, given: Record<string, unknown>): string {
  const name = path.join(".");
  if (path.length === 0) return message;
  return path.length === 1 && !(name in given) ? `${name} is required` : `${name}: ${message}`;
}

/** Validates arguments as callers really send them. */
export function readArguments(raw: unknown, input: z.ZodObject, schema: ObjectSchema): ReadArguments {
  const given: Record<string, unknown> = {};
  const strays: string[] = [];
  for (const [key, value] of Object.entries(asObject(raw))) {
    if (value === null || value === undefined) continue;
    const parameter = Object.hasOwn(schema.properties, key) ? schema.properties[key] : undefined;
    if (value === "" && !schema.required?.includes(key)) continue;
    if (parameter) given[key] = coerce(value, parameter);
    else if (strays.length < KEYS_CONSIDERED) strays.push(shortLine(key, 40));
  }

  const parameters = Object.keys(schema.properties);
  const unset = parameters.filter((name) => !(name in given));
  for (const key of strays) {
    if (!unset.includes("host") && namesHost(key)) {
      // Ignoring it would answer for, or change, the wrong machine.
      throw new UserError(
        "invalid_input",
        `This tool has no "${key}" parameter. It works only on this machine, unless other hosts are configured.`,
      );
    }
    const meant = intendedParameter(key, unset);
    if (meant) throw new UserError("invalid_input", `There is no parameter "${key}". Use "${meant}".`);
  }

  const parsed = input.safeParse(given);
  if (parsed.success) return { args: parsed.data, ignored: strays };
  const issues = parsed.error.issues.slice(0, 5).map((issue) => describeIssue(issue, given));
  throw new UserError("invalid_input", `${issues.join("; ")}. The parameters are: ${parameters.join(", ")}.`);
}
