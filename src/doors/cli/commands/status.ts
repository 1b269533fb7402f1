import { CLI_CALLER } from "../../../access/policy.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { UserError } from "../../../core/errors.ts";
import { lines, oneLine, shortLine, table, terminalSafe } from "../../../core/text.ts";
import type { GroupResult, HostRow } from "../../../fleet/group-reply.ts";
import { overviewSchema, renderOverview, type Voice } from "../../../tools/overview/host-overview.ts";
import type { Cli, Run } from "../command.ts";

/** The exit statuses of a monitoring plugin. */
const LEVELS = {
  healthy: { exitStatus: 0, colour: "green" },
  warning: { exitStatus: 1, colour: "yellow" },
  critical: { exitStatus: 2, colour: "red" },
  unreachable: { exitStatus: 2, colour: "red" },
} as const;

type Level = keyof typeof LEVELS;

const HEADLINE_CHARS = 100;

function paintLevel({ terminal }: Cli, level: Level): string {
  return terminal.paint(["bold", LEVELS[level].colour], level.toUpperCase());
}

function voiceFor(cli: Cli, host?: string): Voice {
  return {
    level: (level) => paintLevel(cli, level),
    call(next) {
      const given = Object.entries({ ...next.arguments, ...(host && { host }) });
      const flags = given.flatMap(([name, value]) => [`--${name}`, String(value)]);
      return cli.terminal.paint("dim", oneLine(selfCommand(cli.config, "call", next.tool, ...flags)));
    },
  };
}

/** In a large group the last rows come without their result, and their text has to do. */
function readRow(
  cli: Cli,
  { host, status, text, result }: HostRow,
): { host: string; level: Level; headline: string; report: string } {
  const overview = overviewSchema.safeParse(result).data;
  if (overview) {
    const headline = overview.findings[0]?.title ?? overview.summary;
    return { host, level: overview.status, headline, report: renderOverview(overview, voiceFor(cli, host)) };
  }
  const stated = /^Status (WARNING|CRITICAL)/.exec(text)?.[1]?.toLowerCase() ?? "healthy";
  const isAnswer = status === "success" && /^(Status |No problems found)/.test(text);
  const level = isAnswer ? (stated as Level) : "unreachable";
  return { host, level, headline: text.split("\n")[0] ?? "", report: terminalSafe(text) };
}

export const run: Run = async (cli) => {
  const { terminal, options, signal } = cli;
  const { fleet, invoke } = await cli.gateway();
  const host = typeof options.host === "string" ? options.host : fleet.exists() ? "all" : undefined;
  const outcome = await invoke({
    tool: "host_overview",
    args: { host },
    caller: CLI_CALLER,
    signal,
  });
  if (outcome.status !== "success") throw new UserError("unavailable", outcome.message);
  const print = (text: string): void =>
    options.json ? terminal.printJson(outcome.result) : terminal.print(text);

  if (!("hosts" in outcome.result)) {
    const overview = overviewSchema.parse(outcome.result);
    print(renderOverview(overview, voiceFor(cli, host)));
    return LEVELS[overview.status].exitStatus;
  }
  const rows = (outcome.result as GroupResult).hosts.map((row) => readRow(cli, row));
  const cells = rows.map((row) => [
    row.host,
    paintLevel(cli, row.level),
    shortLine(row.headline, HEADLINE_CHARS),
  ]);
  const troubled = rows.filter(({ level }) => level !== "healthy");
  print(lines(table(cells), ...troubled.map((row) => `\n== ${row.host}\n${row.report}`)));
  return Math.max(0, ...rows.map(({ level }) => LEVELS[level].exitStatus));
};
