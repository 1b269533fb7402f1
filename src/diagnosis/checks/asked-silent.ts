// The faults of a service that was asked about which leave no line in its log.
import { relevance } from "../about.ts";
import { call, type Fault } from "../check.ts";
import { listsWithout } from "../follow/admission.ts";
import { limitsReached } from "../follow/capacity.ts";
import { dataPaths } from "../follow/follow.ts";
import { refusedTo } from "../follow/permissions.ts";
import { activitiesOf } from "../follow/waits.ts";
import { orElse } from "../host-files.ts";
import type { Look } from "../look.ts";
import { credentialsOf, FIRST_PERSON_UID, type MappedService } from "../services/map.ts";

const HANGS =
  /\b(hang\w*|hung|stuck|stall\w*|freez\w*|frozen|slow\w*|forever|never (ends?|finish\w*|returns?)|tim(e|es|ed|ing) ?outs?)\b/i;

/** A person who is named, and whom a list in the service's settings leaves out, or one of its folders refuses. */
async function refusals(look: Look, service: MappedService, account: string): Promise<Fault[]> {
  const { name, credentials } = service;
  const who = credentialsOf(look.host, account);
  if (!who || who.uid < FIRST_PERSON_UID) return [];
  const fault = (kind: string, title: string, evidence: string[]): Fault[] =>
    evidence.length > 0
      ? [
          {
            id: `${kind}:${name}:${account}`,
            severity: "warning",
            title,
            evidence,
            causedBy: [`login:${account}`, `log:${name}`],
            next: call("service_status", { name }),
            isAsked: true,
          },
        ]
      : [];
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

/** What the kernel shows against a service that was asked about: it is full, held up, or closed to a person. */
export async function silentFaults(
  look: Look,
  service: MappedService,
): Promise<{ faults: Fault[]; facts: string[] }> {
  const {
    name,
    pids: [pid],
  } = service;
  const [limits, activities, refused] = await Promise.all([
    limitsReached(look, service),
    pid && HANGS.test(look.about.text) ? orElse(activitiesOf(look, pid), []) : [],
    Promise.all(look.about.accounts.map((account) => refusals(look, service, account))),
  ]);
  const fault = (kind: string, title: string, found: readonly { fact: string }[]): Fault[] =>
    found.length > 0
      ? [
          {
            id: `${kind}:${name}`,
            severity: "warning",
            title,
            evidence: found.map(({ fact }) => fact),
            next: call("service_status", { name }),
            isAsked: true,
          },
        ]
      : [];
  const heldUp = activities.filter(({ isHeldUp }) => isHeldUp);
  return {
    faults: [
      ...fault(
        "limit",
        `${name} is at or near its limit of connections`,
        limits.filter(({ holds }) => holds),
      ),
      ...fault("waiting", `Processes of ${name} are waiting, or holding others up`, heldUp),
      ...refused.flat(),
    ],
    facts: heldUp.length > 0 ? [] : activities.slice(0, 2).map(({ fact }) => `${name} runs ${fact}`),
  };
}
