import { parseAccounts } from "../../core/accounts.ts";
import { sum } from "../../core/collections.ts";
import type { Argv } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { type Host, outputOf } from "../host.ts";

/** The test of sd_booted(3). systemctl alone proves nothing: many container images carry it. */
export function hasSystemd(host: Host): boolean {
  return host.list("/run/systemd/system") !== undefined && host.programs.which("systemctl") !== undefined;
}

export function noSystemd(host: Host): string {
  const init = host.read("/proc/1/comm")?.trim();
  if (init === "systemd") return "systemd is out of reach from here";
  return `systemd is not running here${init ? ` (process 1 is ${oneLine(init)})` : ""}`;
}

/** An account that has a manager of its own, which `systemctl --user` talks to. */
export interface UnitOwner {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
}

/** The accounts whose managers run and can be asked: all of them for root, or else this one. */
export function unitOwners(host: Host): UnitOwner[] {
  const own = process.geteuid?.();
  const uids = (host.list("/run/user") ?? []).filter(
    (uid) => (own === 0 || uid === String(own)) && host.list(`/run/user/${uid}/systemd`)?.includes("private"),
  );
  if (uids.length === 0) return [];
  return parseAccounts(host.read("/etc/passwd") ?? "").flatMap(([name = "", , uid = "", gid]) =>
    uids.includes(uid) ? { name, uid: Number(uid), gid: Number(gid) } : [],
  );
}

/** Runs as the owner, whose socket it is. `--machine=NAME@` would open a login session each time. */
export function userSystemctl({ uid, gid }: UnitOwner): Argv {
  const command = ["env", `XDG_RUNTIME_DIR=/run/user/${uid}`, "systemctl", "--user"] as const;
  return uid === process.geteuid?.()
    ? command
    : ["setpriv", `--reuid=${uid}`, `--regid=${gid}`, "--clear-groups", ...command];
}

/** A query. Its times come in UTC, whatever the host's zone. */
export function systemctl(
  host: Host,
  args: readonly string[],
  signal: AbortSignal,
  owner?: UnitOwner,
): Promise<string> {
  const program: Argv = owner ? userSystemctl(owner) : ["systemctl"];
  return outputOf(host, [...program, "--no-pager", "--full", ...args], { signal, env: { TZ: "UTC" } });
}

/** `Sat 2027-01-02 12:56:11 UTC` */
export function parseUtcTime(text = ""): number | undefined {
  const [, day, time] = /(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)/.exec(text) ?? [];
  return Date.parse(`${day}T${time}Z`) || undefined;
}

const SPAN_SECONDS: Record<string, number> = {
  y: 31_557_600,
  month: 2_629_800,
  w: 604_800,
  d: 86_400,
  h: 3600,
  min: 60,
  s: 1,
  ms: 1e-3,
  us: 1e-6,
};

/** `1h 21min 29.806441s`; see systemd.time(7). `0` and `infinity` stand for none. */
export function parseSpanSeconds(text = ""): number | undefined {
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return sum(parts, ([, amount, unit = ""]) => Number(amount) * (SPAN_SECONDS[unit] ?? 0)) || undefined;
}

export interface UnitRow {
  readonly name: string;
  readonly loadState: string;
  readonly state: string;
  readonly subState: string;
}

/** Some versions put `●`, `*` or `×` before a troubled unit even with `--plain`. */
export function parseUnitList(text: string): UnitRow[] {
  return [...text.matchAll(/^\W*?([\w\\:@-][^\s]*\.[a-z]+) +([a-z-]+) +([a-z-]+) +([a-z-]+)/gm)].map(
    ([, name = "", loadState = "", state = "", subState = ""]) => ({ name, loadState, state, subState }),
  );
}

/** The units that systemd has in memory. */
export async function listUnits(host: Host, signal: AbortSignal, owner?: UnitOwner): Promise<UnitRow[]> {
  return parseUnitList(
    await systemctl(host, ["list-units", "--all", "--plain", "--no-legend"], signal, owner),
  );
}

/** Also the services and timers that are installed but not loaded. */
export async function listUnitNames(host: Host, signal: AbortSignal): Promise<string[]> {
  const [units, files] = await Promise.all([
    listUnits(host, signal),
    systemctl(host, ["list-unit-files", "--no-legend", "--type=service,timer"], signal),
  ]);
  const loaded = units.filter(
    ({ name, loadState }) => loadState !== "not-found" && !name.endsWith(".device"),
  );
  return [...new Set([...loaded.map(({ name }) => name), ...(files.match(/^\S+/gm) ?? [])])];
}

/** `-1 67124673c0a84a5b852262e08895a841 Sat 2027-01-02 12:57:11 UTC Sat 2027-01-02 13:00:00 UTC` */
export function parseBoots(text: string): { id: string; firstEntryMs: number }[] {
  return [...text.matchAll(/^ *-?\d+ +([0-9a-f]{32}) (.*)$/gm)].flatMap(([, id = "", times]) => {
    const firstEntryMs = parseUtcTime(times);
    return firstEntryMs === undefined ? [] : { id, firstEntryMs };
  });
}

/** The boots that the journal remembers, oldest first. */
export async function readBoots(host: Host, signal: AbortSignal): Promise<ReturnType<typeof parseBoots>> {
  const options = { signal, env: { TZ: "UTC" } };
  return parseBoots((await host.programs.run("journalctl", ["--list-boots", "--no-pager"], options)).stdout);
}
