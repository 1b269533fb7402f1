import { resolve } from "node:path";
import { groupBy } from "../../core/collections.ts";
import { UserError } from "../../core/errors.ts";
import { likelyTypo } from "../../core/nearest.ts";
import { expandHome, matchesGlob } from "../../core/paths.ts";
import { oneLine, shortLine } from "../../core/text.ts";
import { count, duration, SECOND_MS } from "../../core/units.ts";
import type { GuardedCall } from "../host.ts";
import type { Package, PackageManager } from "./manager.ts";
import { packageManagers } from "./managers.ts";

export interface PackageRow extends Package {
  readonly manager: string;
  readonly available?: string;
  readonly isSecurity?: boolean;
}

export interface Answer {
  /** The answer in a sentence. */
  readonly answer: string;
  readonly packages: PackageRow[];
  readonly notes: string[];
}

/** Any part of a name, or with `*` the whole of it, in either case. An exact match comes first. */
export function matching(packages: readonly PackageRow[], typed: string): PackageRow[] {
  const wanted = typed.trim().toLowerCase();
  const fits = (name: string, architecture?: string): boolean =>
    wanted.includes("*")
      ? matchesGlob(name, wanted)
      : name.includes(wanted) || wanted === `${name}:${architecture}` || wanted === `${name}.${architecture}`;
  const rank = (name: string): number => (name === wanted ? 0 : name.startsWith(wanted) ? 1 : 2);
  return packages
    .filter(({ name, architecture }) => fits(name.toLowerCase(), architecture))
    .sort((a, b) => rank(a.name.toLowerCase()) - rank(b.name.toLowerCase()));
}

/** Where /bin is a link to /usr/bin, a package may have recorded either name. */
function spellings(path: string): string[] {
  if (/^\/usr\/(s?bin|lib\w*)\//.test(path)) return [path, path.slice("/usr".length)];
  return /^\/(s?bin|lib\w*)\//.test(path) ? [path, `/usr${path}`] : [path];
}

/** The owners, as `MANAGER NAME`, of a path or a command, or else of what it links to. */
async function findOwners(
  managers: readonly PackageManager[],
  typed: string,
  { host, files, signal }: GuardedCall,
): Promise<{ names: Set<string>; answer: string }> {
  const { cwd, home } = host.config;
  const wanted = typed.trim();
  if (/\p{Cc}/u.test(wanted))
    throw new UserError("invalid_input", "owns takes one path or command, on one line.");
  const path = wanted.includes("/") ? resolve(cwd, expandHome(wanted, home)) : host.programs.which(wanted);
  const shown = (text: string): string => shortLine(text, 300);
  if (!path)
    return {
      names: new Set(),
      answer: `There is no command ${shown(wanted)}. For a file, give its whole path.`,
    };

  // The database is public, but where a link outside the roots leads is not.
  const target = files.boundary.mounts.locate(path);
  const mayFollow = [path, target].every((place) => files.boundary.judge(place) === "open");
  for (const place of new Set(mayFollow ? [path, target] : [path])) {
    const lists = managers.map(async ({ name: manager, owners }) =>
      (await owners(host, spellings(place), signal)).map((name) => `${manager} ${name}`),
    );
    const names = new Set((await Promise.all(lists)).flat());
    const link = place === path ? "" : ` leads to ${shown(place)}, which`;
    if (names.size > 0) return { names, answer: `${shown(path)}${link} belongs to:` };
  }
  return { names: new Set(), answer: `No installed package owns ${shown(path)}.` };
}

/** Those of `installed` that have an upgrade. With no lists to judge by, the answer is an error and not zero. */
async function withUpgrades(
  managers: readonly PackageManager[],
  installed: readonly PackageRow[],
  { host, signal, progress }: GuardedCall,
): Promise<{ packages: PackageRow[]; notes: string[] }> {
  const packages: PackageRow[] = [];
  const notes: string[] = [];
  const unknown: string[] = [];
  for (const { name, listsFetchedMs, refreshCommand, upgrades } of managers) {
    progress(`Asking ${name} for upgrades`);
    const fetchedMs = listsFetchedMs(host);
    try {
      if (fetchedMs === undefined)
        throw new UserError("unavailable", "it has no lists of available packages.");
      const byName = groupBy(await upgrades(host, signal), (upgrade) => upgrade.name);
      for (const one of installed.filter(({ manager }) => manager === name)) {
        const offers = byName.get(one.name) ?? [];
        const offer = offers.find(({ architecture }) => architecture === one.architecture) ?? offers[0];
        if (offer) packages.push({ ...one, available: offer.available, isSecurity: offer.isSecurity });
      }
      const age = duration(Math.max(0, Date.now() - fetchedMs) / SECOND_MS);
      notes.push(`By the lists that were fetched ${age} ago; \`${refreshCommand}\` fetches new ones.`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      unknown.push(`Upgrades for ${name} are unknown: ${error.message} Run \`${refreshCommand}\` first.`);
    }
  }
  if (unknown.length === managers.length) throw new UserError("unavailable", unknown.join("\n"));
  packages.sort((a, b) => Number(b.isSecurity ?? false) - Number(a.isSecurity ?? false));
  return { packages, notes: [...notes, ...unknown] };
}

export interface Question {
  readonly name?: string;
  readonly owns?: string;
  readonly upgradable?: boolean;
}

export async function queryPackages(
  { name, owns, upgradable }: Question,
  context: GuardedCall,
): Promise<Answer> {
  const { host, signal } = context;
  const present = packageManagers(host);
  const lists = present.map(async ({ name: manager, installed }) =>
    (await installed(host, signal)).map((one): PackageRow => ({ ...one, manager })),
  );
  const all = (await Promise.all(lists))
    .flat()
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
  // A mere query makes rpm create an empty database.
  const managers = present.filter((manager) => all.some((one) => one.manager === manager.name));
  if (managers.length === 0)
    throw new UserError("unavailable", "No package database on this host can be read.");
  const of = `${count(all.length, "installed package")} (${managers.map((manager) => manager.name).join(", ")})`;

  const owned = owns === undefined ? undefined : await findOwners(managers, owns, context);
  const candidates = owned ? all.filter((one) => owned.names.has(`${one.manager} ${one.name}`)) : all;
  const packages = name === undefined || owned ? candidates : matching(all, name);
  if (owned && (!upgradable || packages.length === 0)) return { answer: owned.answer, packages, notes: [] };

  if (name !== undefined && packages.length === 0) {
    const near = likelyTypo(
      name,
      all.map((one) => one.name),
    );
    const notes = near ? [`Did you mean ${near}?`] : [];
    return { answer: `"${oneLine(name)}" is not installed: none of ${of} matches.`, packages, notes };
  }
  if (upgradable) {
    const found = await withUpgrades(managers, packages, context);
    const security = found.packages.filter(({ isSecurity }) => isSecurity).length;
    const among = packages === all ? of : count(packages.length, "matching package");
    return {
      ...found,
      answer: `${found.packages.length} of ${among} can be upgraded${security ? `, ${security} for security` : ""}.`,
    };
  }
  if (name !== undefined)
    return { answer: `"${oneLine(name)}" matches ${packages.length} of ${of}:`, packages, notes: [] };

  const broken = all.filter(({ problem }) => problem);
  return {
    answer: `${of}${broken.length > 0 ? `, ${broken.length} of them unfinished:` : "."}`,
    packages: broken,
    notes: ['Give name (a part of one, or "*" for all), owns (a path or command) or upgradable.'],
  };
}
