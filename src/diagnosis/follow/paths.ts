import { statfs } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { linkBytes } from "../../confine/entries.ts";
import { likelyTypo } from "../../core/nearest.ts";
import { isWithin } from "../../core/paths.ts";
import { bytes, count, MIB } from "../../core/units.ts";
import { pathsIn } from "../about.ts";
import { isAbsent, namesInFolder, readFstab, readText, visiblePlace } from "../host-files.ts";
import { stepsTo } from "../rights.ts";
import { pathOnHost } from "../services/log-files.ts";
import type { Lead, Trail } from "./lead.ts";

/** What a client asked for is no path of this host. */
const REQUESTED = /\b(request|referr?er): .*|"(GET|POST|PUT|HEAD) [^"]*"|\bin \S+ on line \d+/g;
export const MOST_PATHS = 3;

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

/** The setting of its unit that keeps it from a path which the modes would allow. */
export function sandboxLead({ service: { found } }: Trail, path: string): Lead | undefined {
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

/** A script is "not found" if its interpreter is. */
async function interpreterLead({ sources }: Trail, path: string): Promise<Lead | undefined> {
  const [, interpreter, ending] =
    /^#! *(\/[^\s]+)[^\r\n]*(\r?)/.exec((await readText(sources, path, 4096))?.text ?? "") ?? [];
  if (ending)
    return {
      fact: `${path} has Windows line ends (CRLF), so its first line names no interpreter that exists`,
      holds: true,
    };
  return interpreter && (await isAbsent(sources, interpreter))
    ? { fact: `${path} exists, but its interpreter ${interpreter} does not`, holds: true }
    : undefined;
}

export async function followMissing(trail: Trail, path: string): Promise<Lead | undefined> {
  const { sources } = trail;
  const place = await visiblePlace(sources, path);
  if (!place) return undefined;
  if (place.stats) {
    const hidden = sandboxLead(trail, path);
    const isHidden = hidden && /PrivateTmp|ProtectHome|Inaccessible/.test(hidden.fact);
    return (
      (await interpreterLead(trail, path)) ??
      (isHidden ? hidden : { fact: `${path} exists now`, holds: false })
    );
  }
  for (const step of stepsTo(path)) {
    if (!(await isAbsent(sources, step))) continue;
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
      (await readFstab(sources)).entries.some(({ mountPoint }) => mountPoint === folder) &&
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
): Promise<{ mountPoint: string; options: string[] } | undefined> {
  const place = await visiblePlace(sources, path);
  const mount = place && sources.files.boundary.mounts.table().mountOf(place.realPath);
  return mount && { mountPoint: mount.mountPoint, options: [...mount.options, ...mount.superOptions] };
}

export async function followReadOnly(trail: Trail, path: string): Promise<Lead | undefined> {
  const mount = await mountOf(trail, path);
  if (!mount?.options.includes("ro")) return sandboxLead(trail, path);
  return {
    fact: `${path} is on ${mount.mountPoint}, which is mounted read-only`,
    holds: true,
    causedBy: [`read-only:${mount.mountPoint}`],
  };
}

export async function noExecLead(trail: Trail, path: string): Promise<Lead | undefined> {
  const mount = await mountOf(trail, path);
  return mount?.options.includes("noexec")
    ? {
        fact: `${path} is on ${mount.mountPoint}, which is mounted noexec, so nothing on it can be run`,
        holds: true,
      }
    : undefined;
}

/** A path of a container that lies in none of its mounts. */
export function readOnlyRootLead({ service: { found }, text }: Trail): Lead | undefined {
  if (!("container" in found) || !found.container.isReadOnly) return undefined;
  const path = pathsIn(text).find((one) => !pathOnHost(found.container, one));
  const fact = `The container's root filesystem is read-only (--read-only), and no volume or tmpfs covers ${path}`;
  return path ? { fact, holds: true } : undefined;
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
