import { jsonrepair } from "jsonrepair";
import { foldName, likelyTypo, namesHost } from "../core/nearest.ts";
import { OTHER_TOOL } from "./offer.ts";
import type { OfferedTool } from "./toolbox.ts";

/** A call as the model made it. */
export interface RawCall {
  readonly name: string;
  readonly input: unknown;
}

export interface RepairedCall {
  readonly name: string;
  readonly args: Record<string, unknown>;
  /** Absent if no tool has that name. */
  readonly tool?: OfferedTool;
  /** What to tell the model, if the call cannot be made. */
  readonly fault?: string;
}

/** The keys under which models put a call's arguments. */
export const ARGUMENT_KEYS = ["arguments", "parameters", "args", "input", "action_input", "properties"];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Sound JSON is never repaired: the repair can misread a string that holds brackets. */
export function looseJson(text: string): unknown {
  for (const mend of [String, jsonrepair]) {
    try {
      return JSON.parse(mend(text));
    } catch {
      // The next way, if there is one.
    }
  }
  return undefined;
}

export function findTool(name: string, tools: readonly OfferedTool[]): OfferedTool | undefined {
  const bare = name.replace(/^(functions|tools?|default_api)[.:]|(\(\)|<\|.*)$/g, "");
  const names = tools.map((tool) => tool.name);
  const meant = names.find((known) => foldName(known) === foldName(bare)) ?? likelyTypo(bare, names);
  return tools.find((tool) => tool.name === meant);
}

function readArguments(input: unknown, tool: OfferedTool | undefined): Record<string, unknown> | undefined {
  let value = input ?? {};
  // Twice, for JSON that was itself put in a JSON string.
  for (let round = 0; round < 2 && typeof value === "string"; round++)
    value = looseJson(value.trim() || "{}") ?? 0;
  if (!isRecord(value)) return undefined;
  const given = value;
  const wrapper = ARGUMENT_KEYS.find((key) => isRecord(given[key]) && !tool?.inputSchema.properties?.[key]);
  // Some models fill in the schema itself: {"path": {"type": "string", "value": "/etc"}}.
  return Object.fromEntries(
    Object.entries(wrapper ? (given[wrapper] as object) : given).map(([key, argument]) => [
      key,
      isRecord(argument) && "value" in argument && "type" in argument ? argument.value : argument,
    ]),
  );
}

/** With one required argument missing and one text under an unknown name, that text is the missing one. */
function renameStray(args: Record<string, unknown>, { inputSchema }: OfferedTool): Record<string, unknown> {
  const [missing, ...moreMissing] = (inputSchema.required ?? []).filter((key) => !Object.hasOwn(args, key));
  const [stray, ...moreStray] = Object.keys(args).filter(
    (key) => !Object.hasOwn(inputSchema.properties ?? {}, key),
  );
  if (missing === undefined || stray === undefined || moreMissing.length + moreStray.length > 0) return args;
  const { [stray]: value, ...known } = args;
  return typeof value === "string" && !namesHost(stray) ? { ...known, [missing]: value } : args;
}

/** Mends the name and the shape of a call. The server mends the types of its values. */
export function repairCall({ name, input }: RawCall, tools: readonly OfferedTool[]): RepairedCall {
  if (foldName(name) === foldName(OTHER_TOOL)) {
    const { name: meant, ...rest } =
      ((typeof input === "string" ? looseJson(input) : input) as RawCall) ?? {};
    if (typeof meant === "string")
      return repairCall({ name: meant, input: "arguments" in rest ? rest.arguments : rest }, tools);
  }
  const tool = findTool(name, tools);
  const args = readArguments(input, tool);
  if (!tool) {
    const fault = `There is no tool "${name}". The tools are: ${tools.map((known) => known.name).join(", ")}.`;
    return { name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed", args: args ?? {}, fault };
  }
  // For a change, renaming would be too bold a guess.
  if (args) return { name: tool.name, args: tool.isReadOnly ? renameStray(args, tool) : args, tool };
  return {
    name: tool.name,
    args: {},
    tool,
    fault: 'The arguments must be one JSON object: {"name": "value"}.',
  };
}

/** The same for two calls that differ only in the order of their arguments. */
export function identityOf({ name, args }: Pick<RepairedCall, "name" | "args">): string {
  return JSON.stringify([name, Object.entries(args).sort(([a], [b]) => a.localeCompare(b))]);
}
