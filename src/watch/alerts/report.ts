// Alerts as any of an account's processes can show them, and what a person may do about them.

import type { Caller } from "../../access/policy.ts";
import type { AlertReport, Mute, Subject, TestResult } from "../../core/alert.ts";
import type { ChartMark } from "../../core/chart.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { shortLine } from "../../core/text.ts";
import { isoTime } from "../../core/units.ts";
import { LOCAL, selectHosts } from "../../fleet/select.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { recordingOf, WATCH_LOCK } from "../../history/history.ts";
import { runningServers } from "../../state/running-servers.ts";
import type { State } from "../../state/state.ts";
import { readChannels } from "../channels/channels.ts";
import { isMuted } from "./ledger.ts";
import { noticeOf, testMessage } from "./messages.ts";
import { publicFace, readRecords } from "./store.ts";

export function webUrlOf(state: State): string | undefined {
  return runningServers(state).find(({ webUrl }) => webUrl)?.webUrl;
}

export function readReport({ config, state, services }: Gateway): AlertReport {
  const { open, past, outbox, givenUp } = readRecords(state);
  const mutes = services.mutes.list();
  const retried = outbox.flatMap(({ channel, message: { title }, failure }) =>
    failure ? { channel, title, ...failure, isRetried: true } : [],
  );
  return {
    isWatching: state.isHeld(WATCH_LOCK),
    channels: readChannels(config).map(({ name }) => name),
    open: open.map((alert) => ({ ...publicFace(alert), isMuted: isMuted(alert, mutes) })),
    past,
    mutes,
    failures: [...givenUp, ...retried].reverse(),
  };
}

/** Findings quote logs and paths, and the server that keeps the watch may see more than this one and its caller may. */
export function maySeeFindings({ config, registry, services }: Gateway, caller: Caller): boolean {
  const isNarrowed = config.root.length > 0 || config.protect.length > 0;
  const isOwnWatch = recordingOf(services.host).unwritten !== undefined;
  return registry.allows("host_overview", caller) && (isOwnWatch || !isNarrowed);
}

/** When one host's alerts were raised and cleared, oldest first. */
export function findingMarks(
  state: State,
  host: string | undefined,
  sinceMs: number,
  untilMs: number,
): ChartMark[] {
  const { open, past } = readRecords(state);
  return [...open, ...past]
    .filter((alert) => alert.host === host)
    .flatMap(({ finding: id, title, raisedAt, clearedAt = "" }): ChartMark[] => [
      { timeMs: Date.parse(raisedAt), kind: "finding", text: title, id },
      { timeMs: Date.parse(clearedAt), kind: "finding", text: `Cleared: ${title}`, id },
    ])
    .filter(({ timeMs }) => timeMs >= sinceMs && timeMs <= untilMs)
    .sort((a, b) => a.timeMs - b.timeMs);
}

/** With the host as the settings spell it. */
async function checked({ fleet }: Gateway, { finding, host }: Subject): Promise<Subject> {
  if (!/^[^:]+:./.test(finding))
    throw new UserError(
      "invalid_input",
      `"${shortLine(finding, 100)}" is not a finding's id, such as service:nginx.service or disk:/srv.`,
    );
  const { names, isGroup } = selectHosts(host || LOCAL, host ? await fleet.hosts() : []);
  if (isGroup) throw new UserError("invalid_input", "A finding is muted on one host. Give that host's name.");
  return { finding, host: names[0] === LOCAL ? undefined : names[0] };
}

export async function mute(
  gateway: Gateway,
  person: Caller,
  subject: Subject,
  forMs?: number,
): Promise<Mute> {
  const added: Mute = {
    ...(await checked(gateway, subject)),
    mutedBy: person.name,
    mutedAt: new Date().toISOString(),
    until: isoTime(forMs === undefined ? undefined : Date.now() + forMs),
  };
  await gateway.mutes.add(added);
  const { finding, host, until } = added;
  gateway.audit.record({
    caller: person.name,
    tool: "mute",
    outcome: "success",
    arguments: { finding, host, until },
  });
  return added;
}

export async function unmute(gateway: Gateway, person: Caller, subject: Subject): Promise<void> {
  const { mutes } = gateway;
  // As typed first, since its host may have left the settings.
  if (!(await mutes.remove(subject)) && !(await mutes.remove(await checked(gateway, subject))))
    throw new UserError("not_found", `${shortLine(subject.finding, 100)} is not muted.`);
  gateway.audit.record({
    caller: person.name,
    tool: "unmute",
    outcome: "success",
    arguments: { ...subject },
  });
}

export function sendTest({ config, state }: Gateway, signal: AbortSignal): Promise<TestResult[]> {
  const channels = readChannels(config);
  if (channels.length === 0)
    throw new UserError(
      "unavailable",
      `No channel is set. Put HOSTLAMP_NOTIFY=URL in ${config.envFiles[0]}.`,
    );
  const notice = noticeOf(testMessage(), webUrlOf(state));
  const results = channels.map(({ name: channel, send }) =>
    send(notice, signal).then(
      () => ({ channel }),
      (error: unknown) => ({ channel, error: messageOf(error) }),
    ),
  );
  return Promise.all(results);
}
