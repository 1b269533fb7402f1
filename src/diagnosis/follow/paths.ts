import type { BigIntStats } from "node:fs";
import { statfs } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { linkBytes } from "../../confine/entries.ts";
import { accountNames } from "../../core/accounts.ts";
import { likelyTypo } from "../../core/nearest.ts";
import { isWithin } from "../../core/paths.ts";
import { bytes, count, DAY_MS, localTime, MIB } from "../../core/units.ts";
import type { Credentials } from "../../host/processes/footprint.ts";
import { userName } from "../../host/users.ts";
import { pathsIn } from "../about.ts";
import { isVisible, namesInFolder, readText, statOf } from "../host-files.ts";
import { pathOnHost } from "../services/log-files.ts";
import { credentialsOf } from "../services/map.ts";
import type { Sources } from "../sources.ts";
import type { Lead, Trail } from "./lead.ts";

export const [READ, WRITE, ENTER] = [4, 2, 1];
const WRITING =
  /writ|creat|sav(e|ing)|mkdir|append|renam|unlink|remov|upload|read-?only|\block|\bpid|\.log\b|\btemp|\.tmp|touch|bind|\.sock|database/i;
const READING = /read|stat\(|open\(\)|exec|load/i;
const EXECUTING = /exec|spawn|\bsh: /i;
/** What a client asked for is no path of this host. */
const REQUESTED = /\b(request|referr?er): .*|"(GET|POST|PUT|HEAD) [^"]*"|\bin \S+ on line \d+/g;
const MOST_PATHS = 3;

/** `/a`, `/a/b`, `/a/b/c` */
export const stepsTo = (path: string): string[] =>
  path
    .split("/")
    .slice(1)
    .map((_, index, parts) => `/${parts.slice(0, index + 1).join("/")}`);

/** The paths that an error names, as the host has them. */
export function pathsOf({ service: { found, footprint }, text }: Trail): string[] {
  const line = text.replace(REQUESTED, " ").replace(/\b(unix|file|sqlite):\/*(?=\/)/g, " ");
  const quoted = [...line.matchAll(/["'‘`](\/[^"'’`]+|[\w.][\w.-]*[./][\w./-]*[a-z]\w*)["'’`]/g)].map(
    ([, path = ""]) => path,
  );
  const cwd = footprint.cwd ?? ("unit" in found ? found.unit.workingDirectory : undefined);
  const absolute = [
    ...quoted.filter((path) => path.startsWith("/")),
    ...pathsIn(line).filter((path) => !quoted.some((whole) => whole.startsWith(path))),
  ];
  const named = absolute.length > 0 || !cwd ? absolute : quoted.map((path) => resolve(cwd, path));
  const paths = [...new Set(named.map((path) => resolve(path)))].filter(
    (path) => !/^\/(proc|sys)\//.test(path),
  );
  return ("unit" in found ? paths : paths.flatMap((path) => pathOnHost(found.container, path) ?? [])).slice(
    0,
    MOST_PATHS,
  );
}

/** `/srv/sites is owned by root:root, with mode 750 (changed 2027-01-02 13:04:05)` */
export function describeOwnership(path: string, { uid, gid, mode, ctimeMs }: BigIntStats): string {
  const owner = `${accountNames("passwd")(uid)}:${accountNames("group")(gid)}`;
  const changed = Date.now() - Number(ctimeMs) < DAY_MS ? ` (changed ${localTime(Number(ctimeMs))})` : "";
  return `${path} is owned by ${owner}, with mode ${(mode & 0o7777n).toString(8)}${changed}`;
}

export function allows({ uid, gid, mode }: BigIntStats, who: Credentials, right: number): boolean {
  // Root may do anything but run a file that nobody may.
  if (who.uid === 0) return right !== ENTER || (mode & 0o40111n) !== 0n;
  const shift = Number(uid) === who.uid ? 6 : who.gids.includes(Number(gid)) ? 3 : 0;
  return ((Number(mode) >> shift) & right) !== 0;
}

interface Refusal {
  readonly path: string;
  readonly stats: BigIntStats;
  readonly right: number;
  readonly verb: string;
}

/** What a step on the way must allow. `text` is the error, which tells whether the last was being read, written or run. */
function needsOf(stats: BigIntStats, isLast: boolean, text: string): [right: number, verb: string][] {
  const needs: [boolean, number, string][] = [
    [stats.isDirectory(), ENTER, "enter"],
    [isLast && stats.isFile() && EXECUTING.test(text), ENTER, "execute"],
    [isLast && stats.isSocket(), WRITE, "connect to"],
    [isLast && stats.isFile(), READ, "read"],
    [isLast && WRITING.test(text), WRITE, "write to"],
    [isLast && stats.isDirectory(), READ, "list"],
    // It could be read and was denied all the same.
    [isLast && stats.isFile() && /denied|EACCES/i.test(text) && !READING.test(text), WRITE, "write to"],
  ];
  return needs.flatMap(([applies, right, verb]) => (applies ? [[right, verb]] : []));
}

/** Walks the path as the kernel would for that account, and gives the first part that refuses. */
async function refusalOf(
  sources: Sources,
  who: Credentials,
  path: string,
  text: string,
  isOnWay: (step: string) => boolean = () => true,
): Promise<Refusal | undefined> {
  const { realPath } = await sources.files.boundary.locate(path);
  let parent: Pick<Refusal, "path" | "stats"> | undefined;
  for (const step of new Set([...stepsTo(dirname(path)), ...stepsTo(realPath)].filter(isOnWay))) {
    const stats = await statOf(sources, step);
    if (!stats && (await isVisible(sources, step))) break;
    if (!stats) continue;
    const isLast = step === realPath;
    const [right, verb] = needsOf(stats, isLast, text).find(([right]) => !allows(stats, who, right)) ?? [];
    if (right && verb) return { path: step, stats, right, verb };
    // Databases and editors put a second file beside the one that they write.
    if (isLast && (stats.isDirectory() || !/database|renam|unlink|remov|temp/i.test(text))) return undefined;
    if (!isLast) parent = { path: step, stats };
  }
  const isCreating = parent && (await isVisible(sources, path)) && !allows(parent.stats, who, WRITE);
  return parent && isCreating ? { ...parent, right: WRITE, verb: "create files in" } : undefined;
}

function describeRefusal(account: string, { verb, path, stats }: Refusal): string {
  return `${account} has no permission to ${verb} ${describeOwnership(`${path}: it`, stats)}`;
}

/** The part of a path whose mode refuses an account, in a sentence. */
export async function refusedTo(
  sources: Sources,
  who: Credentials,
  path: string,
  text: string,
): Promise<string | undefined> {
  const refusal = await refusalOf(sources, who, path, text).catch(() => undefined);
  return refusal && describeRefusal(userName(sources.host, who.uid), refusal);
}

/** The accounts of its processes. A service that runs as root acts for those that the line or its settings name, or turns into its namesake. */
async function actorsOf({ sources: { host }, service, text }: Trail): Promise<Credentials[]> {
  const own = service.credentials.filter(({ uid }) => uid !== 0);
  if (own.length > 0 || "container" in service.found) return own.length > 0 ? own : [...service.credentials];
  const settings = (await service.configuration()).files.flatMap(({ lines }) => lines).join("\n");
  const names = [
    ...text.matchAll(/(?:\buser|\bfor|\/home)[ =:/'"]+([\w-]+)/gi),
    ...settings.matchAll(/^\s*(?:user|uid|run_as_user)[ =:"]+([\w-]+)/gim),
  ];
  const named = [
    ...new Set([
      ...names.map(([, name = ""]) => name).slice(0, MOST_PATHS),
      ...(service.pids.length === 0 ? service.stems : []),
    ]),
  ].flatMap((name) => credentialsOf(host, name) ?? []);
  return [...named, ...service.credentials];
}

/** The setting of its unit that keeps it from a path which the modes would allow. */
function sandboxLead({ service: { found } }: Trail, path: string): Lead | undefined {
  if ("container" in found) {
    const mount = found.container.mounts.find(
      ({ source, isWritable }) => !isWritable && isWithin(path, source),
    );
    return (
      mount && {
        fact: `${mount.source} is mounted read-only in the container, at ${mount.target}`,
        holds: true,
      }
    );
  }
  const { sandbox, name } = found.unit;
  const lists = (key: string): boolean =>
    sandbox.some(
      (setting) =>
        setting.startsWith(key) &&
        setting
          .split(/[= ][-+]*/)
          .slice(1)
          .some((folder) => isWithin(path, folder)),
    );
  const closes = (setting: string): boolean =>
    (setting.startsWith("ProtectHome") && /^\/(home|root|run\/user)\b/.test(path)) ||
    (setting.startsWith("PrivateTmp") && /^(\/var)?\/tmp\//.test(path)) ||
    (setting === "ProtectSystem=strict" && !lists("ReadWritePaths")) ||
    (setting === "ProtectSystem=full" && path.startsWith("/etc/") && !lists("ReadWritePaths")) ||
    (setting.startsWith("ProtectSystem") && /^\/(usr|boot)\//.test(path) && !lists("ReadWritePaths")) ||
    (/^(ReadOnly|Inaccessible)Paths/.test(setting) && lists(setting) && !lists("ReadWritePaths"));
  const settings = sandbox.filter(closes);
  const open = sandbox.find((setting) => setting.startsWith("ReadWritePaths")) ?? "no ReadWritePaths=";
  return settings.length > 0
    ? {
        fact: `${name} runs with ${settings.join(" and ")}, which closes ${path} to it (it has ${open})`,
        holds: true,
      }
    : undefined;
}

/** Names the part of the path that refuses the service's account, if any does. */
export async function refusedPart(trail: Trail, path: string): Promise<Lead | undefined> {
  const { host } = trail.sources;
  const { found } = trail.service;
  // The folders above a container's volume are not on its way.
  const isOnWay = (step: string): boolean =>
    "unit" in found || found.container.mounts.some(({ source }) => isWithin(step, source));
  for (const who of await actorsOf(trail)) {
    const refusal = await refusalOf(trail.sources, who, path, trail.text, isOnWay).catch(() => undefined);
    if (!refusal) continue;
    const account = "container" in found ? `uid ${who.uid}` : userName(host, who.uid);
    const atNextStart = "unit" in found ? credentialsOf(host, account) : undefined;
    const isJoinedSince = atNextStart && allows(refusal.stats, atNextStart, refusal.right);
    const remedy = isJoinedSince
      ? ". The account has joined that group since the service started, so a restart would do"
      : "";
    return {
      fact: `${describeRefusal(account, refusal)}${remedy}`,
      holds: true,
      subject: refusal.path,
    };
  }
  return undefined;
}

export async function followDenied(trail: Trail, path: string): Promise<Lead | undefined> {
  const { sources, service } = trail;
  const lead = (await refusedPart(trail, path)) ?? sandboxLead(trail, path);
  const stats = lead ? undefined : await statOf(sources, path);
  if (!stats) return lead;
  const profile = sources.host
    .read(`/proc/${service.pids[0]}/attr/current`)
    ?.match(/^.*\(enforce\)|^\w+:\w+:(?!unconfined)\w+_t/)?.[0];
  const fact = `${describeOwnership(path, stats)}, which allows it`;
  return profile
    ? { fact: `${fact}, but the service is confined by the security profile ${profile}` }
    : { fact: `${fact} now`, holds: false };
}

/** For a program that refuses a file because of who else may use it. */
export async function followModes({ sources }: Trail, path: string): Promise<Lead | undefined> {
  const stats = await statOf(sources, path);
  if (!stats) return undefined;
  const isWritable = (stats.mode & 0o022n) !== 0n;
  const isExposed = isWritable || (stats.mode & 0o044n) !== 0n;
  const remark = isWritable ? ": writable by others than its owner" : "";
  return {
    fact: `${describeOwnership(path, stats)}${remark}`,
    holds: isWritable || (isExposed && stats.isFile()) || undefined,
  };
}

/** A script is "not found" if its interpreter is. */
async function interpreterLead({ sources }: Trail, path: string): Promise<Lead | undefined> {
  const [, interpreter, ending] =
    /^#! *(\/[^\s]+)[^\r\n]*(\r?)/.exec((await readText(sources, path, 4096))?.text ?? "") ?? [];
  if (ending)
    return {
      fact: `${path} has Windows line ends (CRLF), so its first line names no interpreter that exists`,
      holds: true,
    };
  const isMissing =
    interpreter && (await isVisible(sources, interpreter)) && !(await statOf(sources, interpreter));
  return isMissing
    ? { fact: `${path} exists, but its interpreter ${interpreter} does not`, holds: true }
    : undefined;
}

export async function followMissing(trail: Trail, path: string): Promise<Lead | undefined> {
  const { sources } = trail;
  if (!(await isVisible(sources, path))) return undefined;
  if (await statOf(sources, path)) {
    const hidden = sandboxLead(trail, path);
    const isHidden = hidden && /PrivateTmp|ProtectHome|Inaccessible/.test(hidden.fact);
    return (
      (await interpreterLead(trail, path)) ??
      (isHidden ? hidden : { fact: `${path} exists now`, holds: false })
    );
  }
  for (const step of stepsTo(path)) {
    if ((await statOf(sources, step)) || !(await isVisible(sources, step))) continue;
    const target = linkBytes(step)?.toString();
    if (target)
      return { fact: `${step} is a link to ${target}, which does not exist`, holds: true, subject: step };
    const folder = dirname(step);
    const names = await namesInFolder(sources, folder);
    const bare = (name: string): string => name.toLowerCase().replace(/[\d.]+|\.\w+$/g, "");
    const near =
      likelyTypo(basename(step), names) ??
      names.find((name) => bare(name) === bare(basename(step)) || name.startsWith(`${basename(step)}.`));
    const isUnmounted =
      names.length === 0 &&
      sources.host.read("/etc/fstab")?.split(/\s+/).includes(folder) &&
      sources.files.boundary.mounts.table().mountOf(folder)?.mountPoint !== folder;
    const others =
      names.length > 0 && names.length <= 4 && !names[0]?.startsWith(".")
        ? `; ${folder} holds ${names.join(", ")}`
        : "";
    const remark = near
      ? `, but ${join(folder, near)} does`
      : isUnmounted
        ? `: ${folder} is in /etc/fstab, and is not mounted`
        : others;
    return { fact: `${step} does not exist${remark}`, holds: true, subject: step };
  }
  return undefined;
}

/** The filesystem that holds a path, or would. */
async function mountOf(
  { sources }: Trail,
  path: string,
): Promise<{ mountPoint: string; isReadOnly: boolean } | undefined> {
  const { boundary } = sources.files;
  if (!(await isVisible(sources, path))) return undefined;
  const mount = boundary.mounts.table().mountOf((await boundary.locate(path)).realPath);
  return (
    mount && {
      mountPoint: mount.mountPoint,
      isReadOnly: [...mount.options, ...mount.superOptions].includes("ro"),
    }
  );
}

export async function followReadOnly(trail: Trail, path: string): Promise<Lead | undefined> {
  const mount = await mountOf(trail, path);
  if (!mount?.isReadOnly) return sandboxLead(trail, path);
  return {
    fact: `${path} is on ${mount.mountPoint}, which is mounted read-only`,
    holds: true,
    causedBy: [`read-only:${mount.mountPoint}`],
  };
}

export async function followFull(trail: Trail, path: string): Promise<Lead | undefined> {
  const mountPoint = (await mountOf(trail, path))?.mountPoint;
  if (!mountPoint) return undefined;
  const { bavail, bsize, blocks, files, ffree } = await statfs(mountPoint);
  const hasNoInodes = files > 0 && ffree < files / 100;
  return {
    fact: `${path} is on ${mountPoint}, which has ${bytes(bavail * bsize)} free${hasNoInodes ? ` but only ${count(ffree, "inode")} left` : ""}`,
    holds: hasNoInodes || bavail * bsize < Math.max(MIB, (blocks * bsize) / 50) || undefined,
    causedBy: [`disk:${mountPoint}`, `inodes:${mountPoint}`],
  };
}
