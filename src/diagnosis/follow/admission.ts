// Whom a service lets in, by its settings.
import { readAccounts } from "../../host/users.ts";
import { type Configuration, quoteSetting, settingsOf } from "../services/configuration.ts";
import type { MappedService, MappedSources } from "../services/map.ts";
import { endpointsOf, inRun } from "./addresses.ts";
import type { Lead, Trail } from "./lead.ts";
import { pathsOf } from "./paths.ts";

/** A client was turned away for who it is. */
export const TURNED_AWAY =
  /not authori[sz]ed|unauthori[sz]ed|authentication (fail|required)|auth fail|access denied|NOAUTH|WRONGPASS|login (fail|incorrect)|denied by|forbidden by|no pg_hba/i;
const ADMISSION =
  /^\W*[\w .-]{0,30}(auth|anonymous|passw|requirepass|\bacl|access.control|networks|valid users|guest ok)|^\s*(allow|deny|require)\b/i;
const RULES_FILE = /(hba|acl|access|auth)[^/]*$/;
/** `valid users = @office`, `AllowGroups remote`, `Require user ann` */
const LIST =
  /^\s*((?:valid|allow(?:ed)?|permit(?:ted)?|require)[ _-]?(?:users?|groups?)|write list)\b[\s=:]+(.+)/i;
const MOST_SETTINGS = 3;

/** The settings that decide who may use a service, those edited last first. */
export function whoMayUse(name: string, configuration: Configuration): string | undefined {
  const newest = settingsOf(
    configuration,
    (text, { kind, path }) => kind === "settings" && (ADMISSION.test(text) || RULES_FILE.test(path)),
  )
    .sort((a, b) => b.file.changedMs - a.file.changedMs)
    .slice(0, MOST_SETTINGS);
  return newest.length > 0 ? `Who may use ${name}: ${newest.map(quoteSetting).join(" | ")}` : undefined;
}

/** Looks at the service that refused: the one that the line names, or else its writer. */
export async function followTurnedAway(trail: Trail): Promise<Lead[]> {
  const ports = endpointsOf(trail).map(({ port }) => port);
  const paths = pathsOf(trail).map(inRun);
  const named = (await trail.sources.services()).find(
    ({ listeners, unixSockets }) =>
      listeners.some(({ port }) => ports.includes(port)) ||
      unixSockets.some((path) => paths.includes(inRun(path))),
  );
  const { name, listeners, unixSockets, configuration } = named ?? trail.service;
  const whole = await configuration();
  const client = named
    ? [
        {
          fact: `${trail.service.name} connects as the account ${trail.service.accounts[0]}, and ${name} refuses it`,
        },
      ]
    : [];
  if (listeners.length + unixSockets.length === 0 || !whole.files.some(({ kind }) => kind === "settings"))
    return client;
  const fact =
    whoMayUse(name, whole) ??
    `No setting of ${name} names passwords or admits anonymous clients, so its built-in default decides who is refused`;
  return [...client, { fact }];
}

/** Each list of admitted accounts and groups in its settings that leaves this account out. */
export async function listsWithout(
  { host }: MappedSources,
  service: MappedService,
  name: string,
): Promise<string[]> {
  const groups = readAccounts(host).find((account) => account.name === name)?.groups ?? [];
  const lists = settingsOf(
    await service.configuration(),
    (text, { kind }) => kind === "settings" && LIST.test(text),
  );
  return lists.flatMap((setting) => {
    const members = (LIST.exec(setting.text)?.[2] ?? "")
      .split(/[\s,"']+/)
      .map((one) => one.replace(/^[@+&]+|@.*/g, ""));
    const isListed = members.some((one) => one === name || groups.includes(one) || /[*?%$]/.test(one));
    return isListed
      ? []
      : `${quoteSetting(setting)} leaves out ${name}, whose groups are ${groups.join(", ")}`;
  });
}
