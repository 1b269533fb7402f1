import type { BigIntStats } from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "../../core/paths.ts";
import type { Credentials } from "../../host/processes/footprint.ts";
import { userName } from "../../host/users.ts";
import { allows, ENTER, READ, readAccessList, WRITE } from "../access-list.ts";
import { isAbsent, statOf, visiblePlace } from "../host-files.ts";
import {
  credentialsOf,
  describeOwnership,
  describeRefusal,
  GROUP_OR_OTHERS_WRITE,
  type Refusal,
  stepsTo,
} from "../rights.ts";
import type { Sources } from "../sources.ts";
import type { Lead, Trail } from "./lead.ts";
import { MOST_PATHS, noExecLead, sandboxLead } from "./paths.ts";

const WRITING =
  /writ|creat|sav(e|ing)|mkdir|append|renam|unlink|remov|upload|\bcopy|read-?only|\block|\bpid|\.log\b|\btemp|\.tmp|touch|bind|\.sock|database/i;
const READING = /read|stat\(|open\(\)|exec|load/i;
const EXECUTING = /exec|spawn|\bsh: /i;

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
  let parent: Pick<Refusal, "path" | "stats" | "list"> | undefined;
  for (const step of new Set([...stepsTo(dirname(path)), ...stepsTo(realPath)].filter(isOnWay))) {
    const stats = await statOf(sources, step);
    if (!stats && (await isAbsent(sources, step))) break;
    if (!stats) continue;
    const isLast = step === realPath;
    const list = await readAccessList(sources, step, stats);
    const [right, verb] =
      needsOf(stats, isLast, text).find(([right]) => !allows(stats, who, right, list)) ?? [];
    if (right && verb) return { path: step, stats, list, right, verb };
    // Databases and editors put a second file beside the one that they write.
    if (isLast && (stats.isDirectory() || !/database|renam|unlink|remov|temp/i.test(text))) return undefined;
    if (!isLast) parent = { path: step, stats, list };
  }
  const isCreating =
    parent && (await visiblePlace(sources, path)) && !allows(parent.stats, who, WRITE, parent.list);
  return parent && isCreating ? { ...parent, right: WRITE, verb: "create files in" } : undefined;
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
  const stated = /\be?uid=(\d+)/.exec(text)?.[1];
  const actor = stated && "unit" in service.found && credentialsOf(host, stated);
  if (actor) return [actor];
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
    const isJoinedSince = atNextStart && allows(refusal.stats, atNextStart, refusal.right, refusal.list);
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
  const lead =
    (await refusedPart(trail, path)) ??
    (EXECUTING.test(trail.text) ? await noExecLead(trail, path) : undefined) ??
    sandboxLead(trail, path);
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
  const isWritable = (stats.mode & GROUP_OR_OTHERS_WRITE) !== 0n;
  const isExposed = isWritable || (stats.mode & 0o044n) !== 0n;
  const remark = isWritable ? ": writable by others than its owner" : "";
  return {
    fact: `${describeOwnership(path, stats)}${remark}`,
    holds: isWritable || (isExposed && stats.isFile()) || undefined,
  };
}
