import { mask } from "../confine/masking/masking.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { oneLine, shorten } from "../core/text.ts";
import type { Host } from "../host/host.ts";
import type { SocketOwner } from "../host/network/socket-owners.ts";
import { readOwner } from "../host/processes/owner.ts";

/** `nginx (pid 812, www-data, nginx.service)` */
export function describeProcess(host: Host, { pid, name }: { pid: number; name: string }): string {
  const { user, unit, container } = readOwner(host, pid);
  const facts = [`pid ${pid}`, user, container ? `container ${container}` : unit];
  return `${name} (${facts.filter(Boolean).join(", ")})`;
}

export function describeOwner(host: Host, { pid, process: name = "?", user }: SocketOwner): string {
  return pid ? describeProcess(host, { pid, name }) : `a process of ${user}`;
}

/** Text from the host as one short line. It is masked first, and cut between words so that a learned value stays whole. */
export function tidy(text: string): string {
  const line = oneLine(mask(text));
  const short = shorten(line, DIAGNOSIS_LIMITS.evidenceChars);
  return short === line ? line : short.replace(/(?<=^|[\s,{])[^\s,{]*…$/, "…");
}
