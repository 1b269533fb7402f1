import { SCOPES, type Scope } from "../../../access/policy.ts";
import { wordList } from "../../../config/setting.ts";
import { UserError } from "../../../core/errors.ts";
import { table } from "../../../core/text.ts";
import { localTime, parseLifetimeMs } from "../../../core/units.ts";
import type { Run } from "../command.ts";

function readScopes(list: unknown): Scope[] {
  const asked = wordList.parse(list).map((word) => word.toLowerCase());
  const scopes = SCOPES.filter((scope) => asked.includes(scope));
  if (scopes.length > 0 && scopes.length === new Set(asked).size) return scopes;
  throw new UserError("invalid_input", `--scopes takes some of: ${SCOPES.join(", ")}.`);
}

function readExpiry(text: string): string {
  const lifetimeMs = parseLifetimeMs(text);
  const time = lifetimeMs ? Date.now() + lifetimeMs : /^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text);
  if (time && time > Date.now()) return new Date(time).toISOString();
  throw new UserError(
    "invalid_input",
    "--expires takes a lifetime such as 12h or 90d, or a future date such as 2030-06-30.",
  );
}

export const printDefault: Run = async ({ terminal, gateway }) =>
  void terminal.print(await (await gateway()).tokens.builtIn("default"));

export const create: Run = async ({ args: [name = ""], options, terminal, gateway }) => {
  const { tokens, registry } = await gateway();
  const tools = options.tools === undefined ? undefined : wordList.parse(options.tools);
  const named = tools?.map((name) => registry.named(name).tool);
  const scopes = readScopes(options.scopes ?? "read");
  const beyond = named?.find(({ access }) => !scopes.includes(access));
  if (beyond)
    throw new UserError("invalid_input", `${beyond.name} needs a further scope. Add --scopes read,change.`);
  const expiresAt = options.expires === undefined ? undefined : readExpiry(String(options.expires));
  terminal.print(await tokens.create({ name, scopes, tools, expiresAt }));
  terminal.warn(`Token ${name} has the scopes ${scopes.join(", ")}. Copy it now: it is not shown again.`);
};

export const list: Run = async ({ options, terminal, gateway }) => {
  const tokens = (await gateway()).tokens.list();
  if (options.json) return void terminal.printJson(tokens);
  const expiry = (time?: string): string =>
    time ? localTime(time) + (Date.parse(time) < Date.now() ? " (expired)" : "") : "never";
  const rows = tokens.map(({ name, scopes, expiresAt, tools }) => [
    name,
    scopes.join(","),
    expiry(expiresAt),
    tools?.join(",") ?? "all",
  ]);
  const text = rows.length > 0 ? table([["NAME", "SCOPES", "EXPIRES", "TOOLS"], ...rows]) : "No tokens yet.";
  terminal.print(text);
};

export const revoke: Run = async ({ args: [name = ""], terminal, gateway }) => {
  await (await gateway()).tokens.revoke(name);
  terminal.print(
    `Token ${name} is revoked${name === "default" ? "; the next `token` command makes a new one" : ""}.`,
  );
};
