import { UserError } from "../core/errors.ts";
import { matchesGlob } from "../core/paths.ts";
import { oneLine, shorten, shortLine } from "../core/text.ts";

export interface Selection {
  readonly names: readonly string[];
  /** A group or a glob answers with rows, also when it has one member. */
  readonly isGroup: boolean;
}

function unknownHost(part: string, hosts: readonly RemoteHost[]): UserError {
  const listed = (names: Iterable<string>): string => shorten([...new Set(names)].join(", "), 600);
  const known = `Hosts: ${listed([LOCAL, ...hosts.map(({ name }) => name)])}. Groups: ${listed([ALL, ...hosts.flatMap(({ groups }) => groups)])}.`;
  return new UserError("not_found", `No configured host or group is "${shortLine(part, 80)}". ${known}`);
}

/** The hosts that a `host` argument means: names, groups and globs, separated by commas, in any letter case. */
export function selectHosts(pattern: string, hosts: readonly RemoteHost[]): Selection {
  const parts = pattern
    .toLowerCase()
    .split(",")
    .map((part) => part.trim());
  const exactly = (part: string): string | undefined =>
    part === LOCAL ? LOCAL : hosts.find(({ name }) => name.toLowerCase() === part)?.name;

  function expand(part: string): string[] {
    const single = exactly(part);
    if (single) return [single];
    const members = hosts.filter(
      ({ name, groups }) =>
        part === ALL ||
        matchesGlob(name.toLowerCase(), part) ||
        groups.some((group) => group.toLowerCase() === part),
    );
    if (members.length === 0 && part !== ALL) throw unknownHost(part, hosts);
    return [...(part === ALL ? [LOCAL] : []), ...members.map(({ name }) => name)];
  }
  return {
    names: [...new Set(parts.flatMap(expand))],
    isGroup: parts.length > 1 || !exactly(parts[0] ?? ""),
  };
}

/** Names the machine that hostlamp itself runs on. */
export const LOCAL = "local";

/** Names every host, this one included. */
export const ALL = "all";

export interface RemoteHost {
  readonly name: string;
  /** What ssh is given: an alias, a host name or `user@host`. */
  readonly address: string;
  readonly sshOptions: readonly string[];
  /** The shell command that is hostlamp there. */
  readonly command: string;
  readonly groups: readonly string[];
  /** Why it cannot be reached at all, if that is known beforehand. */
  readonly flaw?: string;
}

export function isHostName(name: string): boolean {
  return /^\w[\w.@:-]*$/.test(name) && name !== LOCAL && name !== ALL;
}

export function checkHostName(name: string): void {
  if (isHostName(name)) return;
  throw new UserError(
    "invalid_input",
    `"${oneLine(name)}" cannot name a host: use letters, digits and . - _ @ :, and neither ${LOCAL} nor ${ALL}.`,
  );
}
