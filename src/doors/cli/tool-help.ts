import type { ObjectSchema } from "../../gateway/listed-tool.ts";

export interface ParameterHelp {
  readonly name: string;
  readonly type: string;
  readonly note: string;
}

export function describeParameters({ properties, required = [] }: ObjectSchema): ParameterHelp[] {
  return Object.entries(properties).map(([name, property]) => ({
    name,
    type: property.enum?.join("|") ?? property.type ?? "value",
    note: [
      property.description,
      required.includes(name) && "(required)",
      property.default !== undefined && `(default: ${JSON.stringify(property.default)})`,
    ]
      .filter(Boolean)
      .join(" "),
  }));
}

export function firstSentence(description: string): string {
  return description.split(/(?<=\.)\s/, 1)[0] ?? "";
}
