// The faults of a service that was asked about which leave no line in its log.
import { localTime } from "../../core/units.ts";
import { relevance } from "../about.ts";
import { call, type Fault } from "../check.ts";
import { listsWithout, whoMayUse } from "../follow/admission.ts";
import { limitsReached } from "../follow/capacity.ts";
import { describeFolder } from "../follow/contents.ts";
import type { Lead } from "../follow/lead.ts";
import { refusedTo } from "../follow/permissions.ts";
import { dataPaths, movedSockets } from "../follow/unmet.ts";
import { activitiesOf } from "../follow/waits.ts";
import { orElse, statOf } from "../host-files.ts";
import type { Look } from "../look.ts";
import { credentialsOf, FIRST_PERSON_UID } from "../rights.ts";
import type { MappedService } from "../services/map.ts";

export const ABOUT_ABSENCE =
  /\b(empty|missing|gone|lost|vanished|disappeared|404|not found|no (files|data))\b/i;
const ABOUT_SOME_CLIENTS =
  /\b(\d+\.){3}|\b(subnet|range|vlan|vpn|refus\w*|denied|forbidden|403|reject\w*)\b/i;
const HANGS =
  /\b(hang\w*|hung|stuck|stall\w*|freez\w*|frozen|slow\w*|forever|never (ends?|finish\w*|returns?)|tim(e|es|ed|ing) ?outs?)\b/i;

/** None without evidence. */
function faultIn(name: string, kind: string, title: string, evidence: string[]): Fault[] {
  const next = call("service_status", { name });
  return evidence.length > 0
    ? [{ id: `${kind}:${name}`, severity: "warning", title, evidence, next, isAsked: true }]
    : [];
}

/** A person who is named, and whom a list in the service's settings leaves out, or one of its folders refuses. */
async function refusals(look: Look, service: MappedService, account: string): Promise<Fault[]> {
  const { name, credentials } = service;
  const who = credentialsOf(look.host, account);
  if (!who || who.uid < FIRST_PERSON_UID) return [];
  const fault = (kind: string, title: string, facts: string[]): Fault[] =>
    faultIn(name, kind, title, facts).map((one) => ({
      ...one,
      id: `${one.id}:${account}`,
      causedBy: [`login:${account}`, `log:${name}`],
    }));
  // Only a service that has root can take on the rights of the person who logs in.
  const paths =
    credentials.some(({ uid }) => uid === 0) && service.listeners.length > 0 ? await dataPaths(service) : [];
  const meant = paths.filter((path) => paths.length === 1 || relevance(look.about, path) > 0);
  const closed = await Promise.all(
    meant.map(async (path) => (await refusedTo(look, who, path, look.about.text)) ?? []),
  );
  return [
    ...fault(
      "admission",
      `${name} admits only certain accounts or groups, and ${account} is not among them`,
      await listsWithout(look, service, account),
    ),
    ...fault("access", `A path that ${name} serves refuses ${account}`, closed.flat()),
  ];
}

async function servedFolders(look: Look, service: MappedService): Promise<Lead[]> {
  const folders = await Promise.all((await dataPaths(service)).map((path) => describeFolder(look, path)));
  return folders.flatMap((folder) => folder ?? []);
}

/** The tables that it reads in a compiled form, which is older than their source. */
async function staleTables(look: Look, { configuration }: MappedService): Promise<Lead[]> {
  const sources = (await configuration()).mentioned.filter((path) => path.startsWith("/etc/"));
  const judged = sources.flatMap((path) =>
    [".db", ".lmdb", ".cdb"].map(async (ending) => {
      const compiled = await statOf(look, path + ending);
      const source = compiled && (await statOf(look, path));
      return source && source.mtimeMs > compiled.mtimeMs
        ? {
            fact: `${path} was changed at ${localTime(Number(source.mtimeMs))}, and ${path}${ending} has not been rebuilt from it since`,
          }
        : [];
    }),
  );
  return (await Promise.all(judged)).flat();
}

/** A log that it still writes to under its rotated name. */
function lostLogs({ name, footprint }: MappedService): Lead[] {
  return footprint.written
    .filter(({ path }) => /log(\.1)? \(deleted\)$|log\.1$/.test(path))
    .map(({ path }) => ({
      fact: `${name} still writes to ${path}: it needs a reload or a restart to reopen its log`,
    }));
}

/** What the kernel shows against a service that was asked about: it is full, held up, misplaced, or closed to a person. */
export async function silentFaults(
  look: Look,
  service: MappedService,
): Promise<{ faults: Fault[]; facts: string[] }> {
  const {
    name,
    pids: [pid],
  } = service;
  const { text } = look.about;
  const [limits, sockets, tables, folders, activities, refused] = await Promise.all([
    limitsReached(look, service),
    orElse(movedSockets(look, service), []),
    orElse(staleTables(look, service), []),
    ABOUT_ABSENCE.test(text) ? orElse(servedFolders(look, service), []) : [],
    pid && HANGS.test(look.about.text) ? orElse(activitiesOf(look, pid), []) : [],
    Promise.all(look.about.accounts.map((account) => refusals(look, service, account))),
  ]);
  const fault = (kind: string, title: string, found: readonly Lead[]): Fault[] =>
    faultIn(
      name,
      kind,
      title,
      found.map(({ fact }) => fact),
    );
  const isAboutLogs = /log(s|ging|rotate)?\b(?! ?(in|on)\b)|space|disk/i.test(text);
  const admitted = ABOUT_SOME_CLIENTS.test(text) && whoMayUse(name, await service.configuration());
  const heldUp = activities.filter(({ isHeldUp }) => isHeldUp);
  return {
    faults: [
      ...fault(
        "limit",
        `${name} is at or near its limit of connections`,
        limits.filter(({ holds }) => holds),
      ),
      ...fault("waiting", `Processes of ${name} are waiting, or holding others up`, heldUp),
      ...fault("place", `What ${name} serves is not where it is looked for`, [
        ...sockets,
        ...folders.filter(({ holds }) => holds),
      ]),
      ...fault(
        "rotated",
        `${name} has not reopened its log since that was rotated or removed`,
        isAboutLogs ? lostLogs(service) : [],
      ),
      ...fault("table", `${name} reads a compiled table that is older than its source`, tables),
      ...refused.flat(),
    ],
    facts: [
      ...(admitted ? [admitted] : []),
      ...folders.slice(0, 2).map(({ fact }) => fact),
      ...(heldUp.length > 0 ? [] : activities.slice(0, 2).map(({ fact }) => `${name} runs ${fact}`)),
    ],
  };
}
