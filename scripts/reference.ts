// The pages of docs/ that are made from the code. A test fails when one is out of date.
import { readdirSync, readFileSync } from "node:fs";
import { envNamesOf, fileKeyOf, SETTING_NAMES, settingOf } from "../src/config/settings.ts";
import { packagePath } from "../src/core/package.ts";
import { bytes, count, duration, SECOND_MS } from "../src/core/units.ts";
import { describeParameters } from "../src/doors/cli/tool-help.ts";
import { type JsonSchema, portableSchema } from "../src/gateway/listed-tool.ts";
import { CATALOGUE } from "../src/tools/catalogue.ts";
import type { Tool } from "../src/tools/tool.ts";

const NOTICE = "<!-- Made by `npm run docs`. Change the code, not this page. -->";

const code = (text: string): string => `\`${text}\``;
const prose = (text: string): string => text.replace(/(?<!`[^`]*)[*<]/g, "\\$&");

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(line).join("\n");
}

const page = (title: string, ...parts: string[]): string =>
  `${[NOTICE, `# ${title}`, ...parts].join("\n\n")}\n`;

/** `{ a, b?: [{ c }] }`, two levels deep. `/openapi.json` has the whole of it. */
function outline({ properties, required = [], items }: JsonSchema, depth = 2): string {
  if (items) return `[${outline(items, depth)}]`;
  if (!properties) return "";
  if (depth === 0) return "{…}";
  const fields = Object.entries(properties).map(([name, field]) => {
    const inner = outline(field, depth - 1);
    return `${name}${required.includes(name) ? "" : "?"}${inner && `: ${inner}`}`;
  });
  return `{ ${fields.join(", ")} }`;
}

function toolSection(tool: Tool): string {
  const rows = describeParameters(portableSchema(tool.input, "input")).map(({ name, type, note }) => [
    code(name),
    type,
    prose(note),
  ]);
  return [
    `## ${tool.name}`,
    `${prose(tool.description)}${tool.access === "change" ? " **Needs approval.**" : ""}`,
    ...(rows.length > 0 ? [table(["Argument", "Type", ""], rows)] : []),
    `Result: ${code(outline(portableSchema(tool.output, "output")))}`,
  ].join("\n\n");
}

function toolsPage(): string {
  return page(
    "Tools",
    "Each description is the one that a model reads. MCP carries a result as short text; REST, `hostlamp call --json` and `--structured` also give the data outlined here, whose full schema is in `/openapi.json`. A tool that cannot work on the host, or that the policy or the token rules out, is not listed. With [other hosts](fleet.md) configured, every tool also takes `host`.",
    CATALOGUE.map(({ name }) => `[${name}](#${name})`).join(" · "),
    ...CATALOGUE.map(toolSection),
  );
}

function settingsPage(): string {
  const rows = SETTING_NAMES.map((name) => {
    const { schema, flag, help, isSecret } = settingOf(name);
    const fallback = schema.parse(undefined);
    const isEmpty = fallback === undefined || (Array.isArray(fallback) && fallback.length === 0);
    return [
      isSecret ? "" : code(fileKeyOf(name)),
      envNamesOf(name).map(code).join(", "),
      flag ? code(flag) : "",
      isEmpty ? "" : code(String(fallback)),
      prose(help),
    ];
  });
  return page(
    "Settings",
    "[Configuration](configuration.md) says where these go and which source wins. A setting with no key is a secret, and is read only from the environment or a `.env`.",
    table(["Key in config.toml", "Environment", "Flag", "Default", "Meaning"], rows),
  );
}

function amount(key: string, value: number): string {
  if (key.endsWith("Bytes")) return bytes(value).replace(".0 ", " ");
  if (key.endsWith("Seconds")) return duration(value);
  if (key.endsWith("Ms")) return value % SECOND_MS === 0 ? duration(value / SECOND_MS) : `${value} ms`;
  return key.endsWith("Chars") ? count(value, "character") : count(value, "", "").trim();
}

async function limitsSection(file: string): Promise<string> {
  const path = packagePath(`src/core/limits/${file}`);
  const values: Record<string, number> = Object.assign({}, ...Object.values(await import(path)));
  const source = readFileSync(path, "utf8");
  const rows = Object.entries(values).map(([key, value]) => {
    const meaning = new RegExp(String.raw`/\*\* ([^\n]*) \*/\s+${key}:`).exec(source)?.[1];
    if (!meaning) throw new Error(`${key} in ${file} needs a one-line doc comment.`);
    return [amount(key, value), prose(meaning)];
  });
  const area = file.replace(".ts", "").replace("http", "HTTP");
  return `## ${area.charAt(0).toUpperCase()}${area.slice(1)}\n\n${table(["Limit", ""], rows)}`;
}

async function limitsPage(): Promise<string> {
  const sections = await Promise.all(readdirSync(packagePath("src/core/limits")).map(limitsSection));
  return page(
    "Limits",
    "Input past a limit is refused, and output past one is cut with a note on how to get the rest.",
    ...sections,
  );
}

export async function referencePages(): Promise<Record<string, string>> {
  return {
    "docs/tools.md": toolsPage(),
    "docs/settings.md": settingsPage(),
    "docs/limits.md": await limitsPage(),
  };
}
