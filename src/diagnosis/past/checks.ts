// The overview's use of the history: leaks, forecasts, and "it was slow earlier".

import { top } from "../../core/collections.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { bytes, DAY_MS, HOUR_MS, MINUTE_MS } from "../../core/units.ts";
import { findGrowth, type Growth, isThreat } from "../../history/growth.ts";
import { howToRecord, isRecording, readHistory } from "../../history/history.ts";
import { mayName } from "../../host/folder-contents.ts";
import { readWrittenFiles } from "../../host/processes/descriptors.ts";
import { type Check, call, type Fault, type Observation } from "../check.ts";
import { describeProcess } from "../evidence.ts";
import type { Look } from "../look.ts";
import { readUnitLog } from "./events.ts";
import { describeEpisode, describeJob, tellEpisodes } from "./story.ts";
import { asksOfGrowth, asksOfPast, disksAsked, isAskedGrowth } from "./topics.ts";
import { growthFacts, growthTitle, readTracks, stillHeld, watchGrowth } from "./trends.ts";

const USUAL_INTERVAL_SECONDS = 10;
/** A history that ends longer ago than this forecasts nothing. */
const STALE_MS = 30 * MINUTE_MS;
/** Growth that was asked about is a fault if it ends within this, and else a note. */
const ASKED_HORIZON_MS = 7 * DAY_MS;
/** The same for what was watched for only seconds. */
const LIVE_HORIZON_MS = DAY_MS;
const CRITICAL_MS = HOUR_MS;

async function writers(look: Look, { name }: Growth): Promise<string[]> {
  const { host, signal } = look;
  const filesystem = (await look.filesystems()).find(({ mountPoint }) => mountPoint === name);
  const open = filesystem ? await readWrittenFiles(host, filesystem, 1, signal).catch(() => []) : [];
  return top(open, (file) => (mayName(file.path, look) ? file.bytes : 0), 2).map(
    (file) =>
      `${bytes(file.bytes)} in ${file.path}, open for writing by ${describeProcess(host, file.writer)}`,
  );
}

async function faultOf(look: Look, growth: Growth, isSure: boolean, isAsked: boolean): Promise<Fault> {
  const { kind, name, leftMs } = growth;
  const isDisk = kind === "disk";
  return {
    id: isDisk ? `filling:${name}` : `leak:${kind === "memory" ? "host" : name}`,
    // A disk that is nearly full already has its finding, and this is then a line of it.
    causedBy: isDisk ? [`disk:${name}`] : [],
    severity: isSure && leftMs < CRITICAL_MS ? "critical" : "warning",
    title: growthTitle(growth),
    evidence: [growthFacts(growth), ...(isDisk ? await writers(look, growth) : [])],
    next: isDisk
      ? call("disk_usage", { path: name })
      : kind === "memory"
        ? call("memory_info")
        : call("query_history", { about: name }),
    isAsked,
  };
}

export const growth: Check = {
  name: "growth",
  async run(look) {
    const { host, about, nowMs } = look;
    const watching: Growth[] | Promise<Growth[]> = asksOfGrowth(about)
      ? watchGrowth(look, (mountPoints) => disksAsked(about, mountPoints))
      : [];
    const [live, { tracks, untilMs }, filesystems] = await Promise.all([
      watching,
      Promise.resolve().then(() => readTracks(host, nowMs)),
      about.text ? look.filesystems() : [],
    ]);
    const disks = disksAsked(
      about,
      filesystems.map(({ mountPoint }) => mountPoint),
    );
    const isAsked = (one: Growth): boolean => isAskedGrowth(about, one, disks);
    const find = (accept: (one: Growth) => boolean): Promise<Growth[]> =>
      stillHeld(nowMs - untilMs < STALE_MS ? findGrowth(tracks, untilMs, accept) : [], look);

    const threats = await find((one) => isThreat(one, host.config.watchInterval / USUAL_INTERVAL_SECONDS));
    const recorded = about.text ? await find(isAsked) : [];
    const asked = [...recorded, ...live.filter(isAsked)]
      .filter(
        ({ key }, index, all) => ![...threats, ...all.slice(0, index)].some((other) => other.key === key),
      )
      .slice(0, HISTORY_LIMITS.listed);
    const isFault = (one: Growth): boolean =>
      asksOfGrowth(about) &&
      !one.isFamiliar &&
      one.leftMs < (live.includes(one) ? LIVE_HORIZON_MS : ASKED_HORIZON_MS);
    const seen: Observation[] = await Promise.all([
      ...threats.map((one) => faultOf(look, one, true, isAsked(one))),
      ...asked.map((one) =>
        isFault(one)
          ? faultOf(look, one, false, true)
          : { note: `${growthTitle(one)} (${growthFacts(one)})` },
      ),
    ]);
    if (!asksOfGrowth(about)) return seen;
    if (!isRecording(host))
      return [...seen, { note: `Growth was watched for only 2 s. ${howToRecord(host)}` }];
    const note = "Nothing that was asked about grows steadily, by the recorded history.";
    return seen.length > 0
      ? seen
      : [{ note, next: call("query_history", { since: "7d", about: about.text }) }];
  },
};

/** It finds no faults: what is over needs no alert. */
export const earlier: Check = {
  name: "earlier spikes",
  async run(look) {
    const { host, about, nowMs } = look;
    if (!asksOfPast(about)) return undefined;
    const sinceMs = nowMs - (/yesterday/i.test(about.text) ? 2 : 1) * DAY_MS;
    const { jobs } = await readUnitLog(look, sinceMs, nowMs);
    const { told } = tellEpisodes(host, readHistory(host, sinceMs, nowMs), about);
    // Hard work counts for less the longer ago it ended.
    const heaviest = top(jobs, ({ effort, timeMs }) => effort / (nowMs - timeMs + 10 * MINUTE_MS));
    const [latest, ...rest] = told.toReversed().map((episode) => `Recorded: ${describeEpisode(episode)}`);
    const notes = [
      latest ?? [],
      heaviest.map(describeJob),
      rest,
      isRecording(host) ? [] : howToRecord(host),
    ].flat();
    return notes.map((note) => ({ note, next: call("query_history", { about: about.text }) }));
  },
};
