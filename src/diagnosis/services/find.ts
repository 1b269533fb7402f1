import { UserError } from "../../core/errors.ts";
import { likelyTypo } from "../../core/nearest.ts";
import { lines, shortLine } from "../../core/text.ts";
import { readContainers } from "../../host/containers/engines.ts";
import type { Container } from "../../host/containers/inspection.ts";
import type { Host, HostCall } from "../../host/host.ts";
import { readCommands, readProcesses } from "../../host/processes/table.ts";
import { hasSystemd, listUnitNames, noSystemd, unitOwners } from "../../host/systemd/systemctl.ts";
import { showUnits, type Unit, withUnitType } from "../../host/systemd/unit.ts";
import { tidy } from "../evidence.ts";
import type { Service } from "./report.ts";

export type Found = { readonly unit: Unit } | { readonly container: Container };

/** The name by which every tool reaches it: `nginx.service`, `alice:sync.service` or `docker:web`. */
export function nameOf(found: Found): string {
  if ("container" in found) return `${found.container.engine}:${found.container.name}`;
  const { name, owner } = found.unit;
  return owner ? `${owner.name}:${name}` : name;
}

/** A unit whose file was removed lives on while it runs or stays failed. */
export const exists = ({ loadState, state }: Unit): boolean =>
  loadState !== "not-found" || state !== "inactive";

/** `alice:sync` is that account's unit. Plain `sync` is one only if a single account has it. */
async function findUserUnit(host: Host, typed: string, signal: AbortSignal): Promise<Unit | undefined> {
  const owners = unitOwners(host);
  const named = owners.find(({ name }) => typed.startsWith(`${name}:`));
  const name = withUnitType(typed.slice(named ? named.name.length + 1 : 0));
  const asked = (named ? [named] : owners).map((owner) =>
    showUnits(host, [name], signal, owner).catch(() => []),
  );
  const units = (await Promise.all(asked)).flat().filter(exists);
  if (units.length < 2) return units[0];
  throw new UserError(
    "invalid_input",
    `Several accounts have ${name}. Give one of ${units.map((unit) => nameOf({ unit })).join(", ")}.`,
  );
}

/** The characters of systemd.unit(5), which include a container's. It cannot be an option, a pattern or a path. */
const NAME = /^[\w\\:][\w\\:.@-]{0,239}$/;

export function checkedName(typed: string): string {
  const name = typed.trim();
  if (NAME.test(name) && !/@(\.[a-z]+)?$/.test(name)) return name;
  throw new UserError(
    "invalid_input",
    `"${shortLine(typed, 80)}" is not the name of one unit or container. Give one such as nginx or getty@tty1.service; service_status with no name lists them.`,
  );
}

function similar(name: string, known: readonly string[]): string[] {
  const stem = (text: string): string => text.toLowerCase().replace(/\.(service|timer)$/, "");
  const typo = likelyTypo(stem(name), known.map(stem));
  const isRelated = (other: string): boolean =>
    other === typo || other.includes(stem(name)) || (other.length >= 3 && stem(name).startsWith(other));
  return known
    .filter((other) => isRelated(stem(other)) && !other.includes("@."))
    .sort((a, b) => stem(a).length - stem(b).length)
    .slice(0, 8);
}

/** A unit comes before a container of the same name, which `docker:NAME` or `podman:NAME` still reaches. */
export async function lookUpService(
  host: Host,
  name: string,
  signal: AbortSignal,
): Promise<Found | undefined> {
  const isSystemd = hasSystemd(host);
  const [unit] = isSystemd ? await showUnits(host, [withUnitType(name)], signal) : [];
  if (unit && exists(unit)) return { unit };

  const { containers } = await readContainers(host, signal);
  const container =
    containers.find((one) => one.name === name || `${one.engine}:${one.name}` === name) ??
    containers.find(({ id }) => name.length >= 12 && id.startsWith(name));
  if (container) return { container };
  const ofUser = isSystemd ? await findUserUnit(host, name, signal) : undefined;
  return ofUser && { unit: ofUser };
}

/** Like `lookUpService`, but a name that is unknown is an error that suggests others. */
export async function findService(host: Host, name: string, signal: AbortSignal): Promise<Found> {
  const found = await lookUpService(host, name, signal);
  if (found) return found;
  const isSystemd = hasSystemd(host);
  const { containers, unseen } = await readContainers(host, signal);
  const known = [
    ...(isSystemd ? await listUnitNames(host, signal) : []),
    ...containers.map((one) => one.name),
  ];
  const near = similar(name, known);
  throw new UserError(
    "not_found",
    lines(
      isSystemd
        ? `There is no unit or container named ${name}.`
        : `There is no container named ${name}, and ${noSystemd(host)}.`,
      near.length > 0
        ? `Did you mean ${near.join(", ")}?`
        : "service_status with no name lists what there is.",
      ...unseen.map((reason) => `Could not see ${reason}`),
    ),
  );
}

const KERNEL_NAME_CHARS = 15;

/** With no service manager to ask: the oldest processes of a name, or else process 1 and its children. */
export async function readDaemons(
  host: Host,
  name: string | undefined,
  signal: AbortSignal,
): Promise<Service[]> {
  const wanted = name?.replace(/\.service$/, "").slice(0, KERNEL_NAME_CHARS);
  const daemons = (await readProcesses(host, signal))
    .filter(({ pid, state, isKernelThread }) => pid !== process.pid && state !== "Z" && !isKernelThread)
    .filter((one) => (wanted ? one.name === wanted : one.pid === 1 || one.parentPid === 1))
    .sort((a, b) => a.startTicks - b.startTicks);
  const commands = await readCommands(host, wanted ? daemons.slice(0, 1) : [], signal);
  return daemons.map(({ pid, name }) => ({
    name: tidy(name),
    manager: "none",
    state: "running",
    pid,
    description: commands.has(pid) ? tidy(commands.get(pid) ?? "") : undefined,
  }));
}

/** The units that a unit stands for. A Debian `postgresql.service` runs nothing itself. */
export async function membersOf({ host, signal }: HostCall, found: Found): Promise<{ unit: Unit }[]> {
  if (!("unit" in found)) return [];
  return (await showUnits(host, found.unit.members, signal, found.unit.owner)).map((unit) => ({ unit }));
}
