import { STEP_KINDS } from "../../src/core/step-fields.ts";
import type { JsonSchema } from "../../src/gateway/listed-tool.ts";

export interface Field {
  readonly name: string;
  readonly schema: JsonSchema;
  readonly isRequired: boolean;
}

/** A tool's parameters, less `confirmed`: here the approval card does that job. */
export function fieldsOf({ properties = {}, required = [] }: JsonSchema): Field[] {
  return Object.entries(properties)
    .filter(([name]) => name !== "confirmed")
    .map(([name, schema]) => ({ name, schema, isRequired: required.includes(name) }));
}

/** The fields of one item in a list of objects. Those of a step of `apply_changes` depend on its action. */
export function itemFields(tool: string, item: JsonSchema, action: string): Field[] {
  const fields = fieldsOf(item);
  if (tool !== "apply_changes") return fields;
  const { needed = [], optional = [] } = STEP_KINDS.find(({ actions }) => actions.includes(action)) ?? {};
  return ["action", ...needed, ...optional].flatMap((taken) => {
    const field = fields.find(({ name }) => name === taken);
    return field ? { ...field, isRequired: !optional.includes(taken) } : [];
  });
}

export const isListOf = (type: string, schema: JsonSchema): boolean =>
  schema.type === "array" && schema.items?.type === type;

/**
 * What was typed, as arguments. The server reads numbers and JSON from text, and names what is wrong.
 * A list of objects has one entry for each item, whose value is what the names of that item's fields begin with.
 */
export function argumentsFrom(
  tool: string,
  fields: readonly Field[],
  form: FormData,
  prefix = "",
): Record<string, unknown> {
  const args: Record<string, unknown> = {};
  for (const { name, schema, isRequired } of fields) {
    const typed = form.get(prefix + name);
    if (schema.type === "boolean") args[name] = typed !== null;
    // An empty text can be meant: an empty file, or a replacement that deletes.
    else if (!typed && !isRequired) continue;
    else if (isListOf("object", schema)) {
      args[name] = form.getAll(prefix + name).map((item) => {
        const taken = itemFields(tool, schema.items ?? {}, String(form.get(`${item}action`)));
        return argumentsFrom(tool, taken, form, String(item));
      });
    } else if (isListOf("string", schema)) args[name] = String(typed).match(/\S(.*\S)?/g) ?? [];
    else args[name] = typed;
  }
  return args;
}

/** Arguments that each say where a page starts, so that one replaces the others. */
const PLACES = ["offset", "byte", "tail"];

/** What to type to get the rest of a result, which names that in its last line. */
export function nextPageOf(text: string, fields: readonly Field[]): Record<string, string> | undefined {
  const [, name, value = ""] = /\bNext: (\w+)=([^\s;\]]+).*\s*$/.exec(text.slice(-500)) ?? [];
  if (!name || !fields.some((field) => field.name === name)) return undefined;
  const cleared = PLACES.includes(name) ? PLACES.map((place) => [place, ""]) : [];
  return { ...Object.fromEntries(cleared), [name]: value.replace(/[.,]$/, "") };
}
