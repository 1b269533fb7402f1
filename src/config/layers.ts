import { UserError } from "../core/errors.ts";
import { foldName, likelyTypo, nearest } from "../core/nearest.ts";
import {
  envNamesOf,
  fileKeyOf,
  parseSetting,
  SETTING_NAMES,
  type SettingName,
  type Settings,
  settingOf,
} from "./settings.ts";
import { expandPath, type Origin } from "./typed-path.ts";

/** The settings that one source gives, checked. */
export type Layer = Partial<Settings>;

/** Docker Compose reads the checkout's .env too. */
const COMPOSE_NAMES = ["OLLAMA_PORT"];

function checked(name: SettingName, value: unknown, where: string, origin: Origin): [SettingName, unknown] {
  const parsed = parseSetting(name, value, where);
  if (!settingOf(name).isPath) return [name, parsed];
  const absolute = (path: string): string => expandPath(path, where, origin);
  return [name, Array.isArray(parsed) ? parsed.map(absolute) : absolute(parsed as string)];
}

/** In one variable, paths are separated as in PATH, or by commas. Taken for one path, they would protect nothing. */
function split(name: SettingName, value = ""): string | string[] {
  const { isPath, isList } = settingOf(name);
  return isPath && isList ? value.split(/\s*[:,]\s*/).filter(Boolean) : value;
}

function unknownKey(key: string, source: string, meant: string | undefined): UserError {
  return new UserError("invalid_input", `Unknown setting "${key}" in ${source}. Did you mean "${meant}"?`);
}

/** From flags, or from a program that embeds hostlamp. */
export function layerFromOptions(options: Readonly<Record<string, unknown>>, origin: Origin): Layer {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return Object.fromEntries(
    given.map(([key, value]) => {
      const name = SETTING_NAMES.find((known) => known === key);
      if (!name) throw unknownKey(key, "the options", nearest(key, SETTING_NAMES));
      return checked(name, value, settingOf(name).flag?.split(" ")[0] ?? name, origin);
    }),
  );
}

export function layerFromToml(table: Readonly<Record<string, unknown>>, file: string, origin: Origin): Layer {
  const seen = new Set<SettingName>();
  return Object.fromEntries(
    Object.entries(table).map(([key, value]) => {
      const name = SETTING_NAMES.find((known) => foldName(known) === foldName(key));
      if (!name) throw unknownKey(key, file, nearest(key, SETTING_NAMES.map(fileKeyOf)));
      if (seen.has(name)) throw new UserError("invalid_input", `${file} sets ${fileKeyOf(name)} twice.`);
      seen.add(name);
      if (settingOf(name).isSecret) {
        const advice = `Set ${envNamesOf(name)[0]} in the .env beside it instead.`;
        throw new UserError("invalid_input", `${key} is a secret, and tools may read ${file}. ${advice}`);
      }
      return checked(name, value, `${key} in ${file}`, origin);
    }),
  );
}

/** From a .env `file`, where every name must be ours, or else from the environment, which holds much besides. */
export function layerFromEnv(
  variables: readonly (readonly [string, string | undefined])[],
  origin: Origin,
  file?: string,
): Layer {
  const known = [...SETTING_NAMES.flatMap(envNamesOf), ...COMPOSE_NAMES];
  const folded = new Set(known.map(foldName));
  const values = new Map<string, string>();
  for (const [key, value] of variables) {
    if (file && values.has(foldName(key))) throw new UserError("invalid_input", `${file} sets ${key} twice.`);
    if (folded.has(foldName(key))) {
      if (value) values.set(foldName(key), value);
    } else if (file) {
      throw unknownKey(key, file, nearest(key, known));
    } else if (key.startsWith("HOSTLAMP_") && likelyTypo(key, known)) {
      throw unknownKey(key, "the environment", nearest(key, known));
    }
  }
  return Object.fromEntries(
    SETTING_NAMES.flatMap((name) => {
      const key = envNamesOf(name).find((candidate) => values.has(foldName(candidate)));
      if (!key) return [];
      const value = split(name, values.get(foldName(key)));
      return [checked(name, value, `${key} in ${file ?? "the environment"}`, origin)];
    }),
  );
}

/** The strongest layer that gives a setting wins. Protection only adds up: a flag must not lift what a file protects. */
export function mergeLayers(strongestFirst: readonly Layer[]): Settings {
  const merged = SETTING_NAMES.map((name) => [
    name,
    strongestFirst.find((layer) => name in layer)?.[name] ?? parseSetting(name, undefined, name),
  ]);
  return { ...Object.fromEntries(merged), protect: strongestFirst.flatMap((layer) => layer.protect ?? []) };
}
