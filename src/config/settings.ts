import type * as z from "zod";
import { UserError } from "../core/errors.ts";
import { AGENT_SETTINGS } from "./agent-settings.ts";
import { FLEET_SETTINGS } from "./fleet-settings.ts";
import { POLICY_SETTINGS, SHELL_SETTINGS } from "./policy-settings.ts";
import { MCP_SETTINGS, SERVER_SETTINGS } from "./server-settings.ts";
import type { Setting } from "./setting.ts";

export const SETTINGS = {
  ...POLICY_SETTINGS,
  ...SHELL_SETTINGS,
  ...FLEET_SETTINGS,
  ...MCP_SETTINGS,
  ...SERVER_SETTINGS,
  ...AGENT_SETTINGS,
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { readonly [Name in SettingName]: z.output<(typeof SETTINGS)[Name]["schema"]> };
export type SettingsInput = { readonly [Name in SettingName]?: z.input<(typeof SETTINGS)[Name]["schema"]> };

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

export function settingOf(name: SettingName): Setting {
  return SETTINGS[name];
}

export function fileKeyOf(name: string): string {
  return name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

export function envNamesOf(name: SettingName): readonly string[] {
  return settingOf(name).env ?? [`HOSTLAMP_${fileKeyOf(name).toUpperCase()}`];
}

/** Checks one value. `where` tells the user where they wrote it. */
export function parseSetting(name: SettingName, value: unknown, where: string): unknown {
  const parsed = settingOf(name).schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const part = issue?.path.length ? ` (at ${issue.path.join(".")})` : "";
  throw new UserError("invalid_input", `${where}${part}: ${issue?.message}.`);
}
