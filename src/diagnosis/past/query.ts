// The answer of query_history.
import { type ChartMark, FIGURES, type Figure } from "../../core/chart.ts";
import { groupBy, sum, top } from "../../core/collections.ts";
import { HISTORY_LIMITS } from "../../core/limits/history.ts";
import { bytes, count, DAY_MS, duration, localTime, MINUTE_MS, SECOND_MS } from "../../core/units.ts";
import { findGaps } from "../../history/episodes.ts";
import { extendTracks, findGrowth, type Growth } from "../../history/growth.ts";
import { howToRecord, isRecording, readHistory } from "../../history/history.ts";
import {
  CPU,
  culpritsOf,
  describeAmount,
  keyOf,
  MEMORY,
  meanUses,
  nameOf,
  type Point,
  peakValue,
  READ,
  spanMs,
  summarise,
  type Use,
  WRITTEN,
} from "../../history/point.ts";
import { type About, parseAbout, relevance } from "../about.ts";
import { tidy } from "../evidence.ts";
import { type RecentSources, spanAsked } from "../recent.ts";
import { type EndedJob, readChangeMarks, readUnitLog, type UnitLog } from "./events.ts";
import {
  describeEpisode,
  describeJob,
  describeValue,
  spansAround,
  type Told,
  tellEpisodes,
  weightOfMark,
  withEvents,
} from "./story.ts";
import { disksAsked, figuresAsked, isAskedGrowth } from "./topics.ts";
import { growthFacts, growthTitle, readReceding, stillHeld, TREND_MS } from "./trends.ts";

export interface Query {
  readonly since?: string | undefined;
  readonly until?: string | undefined;
  readonly about?: string | undefined;
}

export interface Past {
  since: string;
  until: string;
  isRecording: boolean;
  /** How much of the span the history covers. */
  recordedSeconds: number;
  figures: { figure: Figure; mean: number; peak: number; text: string }[];
  /** The leaders over the whole span, and what the question names. */
  users: string[];
  episodes: (Told & { text: string })[];
  totalEpisodes: number;
  growing: { kind: Growth["kind"]; name: string; bytesPerHour: number; secondsLeft: number; text: string }[];
  /** What the logs tell of the span, outside the episodes. */
  events: string[];
  notes: string[];
}

const { listed } = HISTORY_LIMITS;
/** The journal is asked about all of a span up to this long, and else only about its episodes. */
const WHOLE_JOURNAL_MS = 2 * DAY_MS;

function describeFigures(points: readonly Point[], about: About): Past["figures"] {
  return [...new Set<Figure>(["cpu", "memory", "load", ...figuresAsked(about)])].flatMap((figure) => {
    const summary = summarise(points, figure);
    if (!summary) return [];
    const [mean, peak] = [summary.mean, peakValue(summary.highest, figure) ?? 0];
    const text = `${FIGURES[figure].label} ${describeValue(figure, mean)} (${describeValue(figure, peak)})`;
    return { figure, mean, peak, text };
  });
}

function describeNamed(use: Use, points: readonly Point[]): string {
  const key = keyOf(use);
  const sizes = points.flatMap(({ uses }) => uses.find((other) => keyOf(other) === key)?.[MEMORY] ?? []);
  const memory = `${bytes(sizes[0] ?? 0)} at first, ${bytes(sizes.at(-1) ?? 0)} at last, ${bytes(Math.max(...sizes))} at most`;
  return `${nameOf(use)}: ${use[CPU].toFixed(1)}% CPU and ${bytes(use[READ] + use[WRITTEN])}/s of I/O on average; memory ${memory}`;
}

function describeUsers(points: readonly Point[], about: About): string[] {
  const uses = meanUses(points);
  const leading = (["cpu", "memory", "diskWrite"] as const).flatMap((figure) => {
    const least = figure === "cpu" ? 0.5 : 1024;
    const culprits = culpritsOf(uses, figure, HISTORY_LIMITS.culprits).filter(
      ([, , amount]) => amount >= least,
    );
    const names = culprits.map((one) => `${nameOf(one)} ${describeAmount(figure, one[2])}`);
    return names.length > 0 ? `Most ${FIGURES[figure].label}, on average: ${names.join(", ")}` : [];
  });
  const named = top(uses, (use) => (relevance(about, nameOf(use)) > 0 ? 1 + use[MEMORY] : 0), listed);
  const last = points.at(-1)?.disks ?? [];
  const disks = disksAsked(
    about,
    last.map(([mountPoint]) => mountPoint),
  ).map((mountPoint) => {
    const rows = points.flatMap((point) => point.disks.filter(([other]) => other === mountPoint));
    const [[, first = 0] = [], [, used = 0, available = 0] = []] = [rows[0], rows.at(-1)];
    return `${mountPoint}: ${bytes(first)} used at first, ${bytes(used)} at last, with ${bytes(available)} available`;
  });
  return [...disks, ...named.map((use) => describeNamed(use, points)), ...leading].map(tidy);
}

/** Growth that reaches the end of the span, however long before the span it began. */
async function describeGrowth(
  context: RecentSources,
  untilMs: number,
  about: About,
): Promise<Past["growing"]> {
  const points = readReceding(context.host, untilMs - TREND_MS, untilMs);
  const last = points.at(-1);
  if (!last) return [];
  const disks = disksAsked(
    about,
    last.disks.map(([mountPoint]) => mountPoint),
  );
  const isAsked = (growth: Growth): boolean => isAskedGrowth(about, growth, disks);
  const matters = (growth: Growth): boolean =>
    isAsked(growth) || (!growth.isFamiliar && growth.leftMs < 365 * DAY_MS);
  const found = findGrowth(extendTracks(new Map(), points), last.end, matters);
  const held = Date.now() - last.end < 5 * MINUTE_MS ? await stillHeld(found, context) : found;
  return top(held, (growth) => (isAsked(growth) ? 2 : 1), listed).map((growth) => ({
    kind: growth.kind,
    name: growth.name,
    bytesPerHour: Math.round(growth.bytesPerHour),
    secondsLeft: Math.round(growth.leftMs / SECOND_MS),
    text: `${growthTitle(growth)} (${growthFacts(growth)})`,
  }));
}

function describeCoverage(points: readonly Point[], sinceMs: number, untilMs: number): string[] {
  const [first, last] = [points[0], points.at(-1)];
  if (!first || !last) return ["Nothing was recorded in this span."];
  const gaps = findGaps(points);
  const longest = top(gaps, spanMs, 3).map(
    (gap) => `${localTime(gap.start)} for ${duration(spanMs(gap) / SECOND_MS)}`,
  );
  return [
    first.start - sinceMs > MINUTE_MS && `Nothing was recorded before ${localTime(first.start)}.`,
    gaps.length > 0 &&
      `${count(gaps.length, "gap")} with nothing recorded: ${longest.join(", ")}${gaps.length > 3 ? ", …" : ""}.`,
    untilMs - last.end > 2 * MINUTE_MS && `Nothing was recorded after ${localTime(last.end)}.`,
  ].filter((note) => note !== false);
}

function otherEvents(
  episodes: readonly Told[],
  jobs: readonly EndedJob[],
  marks: readonly ChartMark[],
): string[] {
  const told = episodes.flatMap(({ events }) => events);
  const untold = [...groupBy(marks, ({ text }) => text)].filter(([text]) => !told.includes(text));
  const latest = untold.map(([text, group]) => ({
    text,
    times: group.length,
    timeMs: Math.max(...group.map(({ timeMs }) => timeMs)),
  }));
  const heavy = jobs.filter(({ unit }) => !told.some((text) => text.startsWith(`${unit} `)));
  return [
    ...top(heavy, ({ effort }) => effort, 3).map(describeJob),
    ...top(latest, ({ text, timeMs }) => timeMs * weightOfMark(text), listed).map(
      ({ text, times, timeMs }) =>
        `${text}${times > 1 ? ` ${times} times, last` : ""} at ${localTime(timeMs)}`,
    ),
  ];
}

export async function queryHistory(query: Query, context: RecentSources): Promise<Past> {
  const { host } = context;
  const [sinceMs, untilMs] = spanAsked(query);
  const about = parseAbout(query.about ?? "", []);
  const readLogs = (span: [number, number]): Promise<UnitLog> => readUnitLog(context, ...span);
  const isShort = untilMs - sinceMs <= WHOLE_JOURNAL_MS;
  // Begun first, so that the programs which read the logs work while the history is parsed.
  const changes = readChangeMarks(context, sinceMs, untilMs);
  // Its failure is met below, and must not count as unhandled until then.
  changes.catch(() => undefined);
  const whole = isShort && readLogs([sinceMs, untilMs]);
  const points = readHistory(host, sinceMs, untilMs);
  const { told, total } = tellEpisodes(host, points, about);
  const logs = Promise.all(whole ? [whole] : spansAround(told).map(readLogs));
  const [figures, users] = [describeFigures(points, about), describeUsers(points, about)];
  const growing = points.length > 0 ? await describeGrowth(context, untilMs, about) : [];
  const jobs = (await logs).flatMap((log) => log.jobs);
  const marks = [...(await logs).flatMap((log) => log.marks), ...(await changes)];
  const episodes = told.map((episode) => withEvents(episode, jobs, marks));
  const recording = isRecording(host);
  return {
    since: new Date(sinceMs).toISOString(),
    until: new Date(untilMs).toISOString(),
    isRecording: recording,
    recordedSeconds: Math.round(sum(points, spanMs) / SECOND_MS),
    figures,
    users,
    episodes: episodes.map((episode) => ({ ...episode, text: describeEpisode(episode) })),
    totalEpisodes: total,
    growing,
    events: otherEvents(episodes, jobs, marks),
    notes: [...describeCoverage(points, sinceMs, untilMs), ...(recording ? [] : [howToRecord(host)])],
  };
}
