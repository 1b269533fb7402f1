import type { JsonSchema, ObjectSchema } from "../../src/gateway/listed-tool.ts";

export interface Field {
  readonly name: string;
  readonly schema: JsonSchema;
  readonly isRequired: boolean;
}

/** A tool's parameters, less `confirmed`: here the approval card does that job. */
export function fieldsOf({ properties = {}, required = [] }: ObjectSchema): Field[] {
  return Object.entries(properties)
    .filter(([name]) => name !== "confirmed")
    .map(([name, schema]) => ({ name, schema, isRequired: required.includes(name) }));
}

/** What was typed, as arguments. The server reads numbers and JSON from text, and names what is wrong. */
export function argumentsFrom(fields: readonly Field[], form: FormData): Record<string, unknown> {
  const args: Record<string, unknown> = {};
  for (const { name, schema, isRequired } of fields) {
    const typed = form.get(name);
    if (schema.type === "boolean") args[name] = typed !== null;
    // An empty text can be meant: an empty file, or a replacement that deletes.
    else if (typed || isRequired) args[name] = typed;
  }
  return args;
}
