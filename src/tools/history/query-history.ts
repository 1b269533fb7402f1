import * as z from "zod";
import { FIGURE_NAMES } from "../../core/chart.ts";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { fitting, lines, oneLine } from "../../core/text.ts";
import { localTime } from "../../core/units.ts";
import type { Past } from "../../diagnosis/past/query.ts";
import { defineTool } from "../tool.ts";

const figure = z.enum(FIGURE_NAMES);
const texts = z.array(z.string());

const pastSchema = z.object({
  since: z.iso.datetime(),
  until: z.iso.datetime(),
  isRecording: z.boolean(),
  recordedSeconds: z.number(),
  figures: z.array(z.object({ figure, mean: z.number(), peak: z.number(), text: z.string() })),
  users: texts,
  episodes: z.array(
    z.object({
      start: z.iso.datetime(),
      seconds: z.number().optional(),
      isOngoing: z.boolean(),
      rises: z.array(z.object({ figure, peak: z.number(), usual: z.number() })),
      culprits: z.array(z.object({ name: z.string(), use: z.string() })),
      repeats: z.number(),
      events: texts,
      text: z.string(),
    }),
  ),
  totalEpisodes: z.number(),
  growing: z.array(
    z.object({
      kind: z.enum(["disk", "program", "memory"]),
      name: z.string(),
      bytesPerHour: z.number(),
      secondsLeft: z.number(),
      text: z.string(),
    }),
  ),
  events: texts,
  notes: texts,
}) satisfies z.ZodType<Past>;

/** What each part may take, so that long names in one do not crowd out the next. */
const PART_BYTES = { episodes: 1700, growing: 700, users: 700, events: 500 };

function section(title: string, rows: readonly string[], maxBytes: number): string | false {
  const kept = fitting(rows, maxBytes, String);
  const rest =
    kept.length < rows.length && `  ${rows.length - kept.length} more did not fit: ask for a shorter span.`;
  return rows.length > 0 && lines(title, ...kept.map((row) => `  ${row}`), rest);
}

function renderPast({
  since,
  until,
  figures,
  users,
  episodes,
  totalEpisodes,
  growing,
  events,
  notes,
}: Past): string {
  const isRecorded = figures.length > 0;
  const told = episodes.map(({ text, events }) =>
    lines(oneLine(text), events.length > 0 && `    Around then: ${oneLine(events.join("; "))}`),
  );
  const some = `The ${episodes.length} largest of ${totalEpisodes} episodes (a shorter span, or about, shows others):`;
  return lines(
    `${localTime(since)} to ${localTime(until)}.`,
    ...notes.map(oneLine),
    isRecorded && `Mean (peak): ${figures.map(({ text }) => text).join(", ")}.`,
    section(totalEpisodes > episodes.length ? some : "Episodes:", told, PART_BYTES.episodes) ||
      (isRecorded && "No episodes: no figure rose far above its usual level."),
    section(
      "Growing steadily:",
      growing.map(({ text }) => oneLine(text)),
      PART_BYTES.growing,
    ) ||
      (isRecorded && "Nothing grows steadily."),
    section("Use:", users.map(oneLine), PART_BYTES.users),
    section("From the logs:", events.map(oneLine), PART_BYTES.events),
  );
}

export const queryHistory = defineTool({
  name: "query_history",
  description:
    "The recorded past (24h by default; 7d, 03:00): spikes and who caused them, leaks, when a disk fills. about: a resource, service or path.",
  access: "read",
  masksItself: true,
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    since: z.string().optional(),
    until: z.string().optional(),
    about: z.string().optional(),
  }),
  output: pastSchema,
  unavailable: ({ host }) => (host.platform === "linux" ? undefined : "it needs Linux"),
  run: async (query, context) => (await import("../../diagnosis/past/query.ts")).queryHistory(query, context),
  concern: ({ growing, episodes }) => (growing.length > 0 ? 0.4 : 0) + (episodes.length > 0 ? 0.2 : 0),
  render: renderPast,
});
