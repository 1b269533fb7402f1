import { namesAmong, parseAccounts } from "../core/accounts.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import type { Host } from "./host.ts";

function readUserNames(host: Host): (uid: number) => string {
  return namesAmong(parseAccounts(host.read("/etc/passwd") ?? ""));
}

/** The name in /etc/passwd, or else the number. Directory services are not asked: they can hang. */
export function userName(host: Host, uid: number): string {
  return host.remember(readUserNames, HOST_LIMITS.reuseMs)(uid);
}
