import { CLI_CALLER } from "../../../access/policy.ts";
import { selfCommand } from "../../../config/self-command.ts";
import type { Alert, AlertReport, Mute, Subject } from "../../../core/alert.ts";
import { UserError } from "../../../core/errors.ts";
import { lines, oneLine, shortLine, table } from "../../../core/text.ts";
import { localTime, parseLifetimeMs } from "../../../core/units.ts";
import * as alerts from "../../../watch/alerts/report.ts";
import { type Cli, EXIT, type Run } from "../command.ts";

const LISTED = 15;

const nameOf = ({ finding, host }: Subject): string => oneLine(host ? `${finding} on ${host}` : finding);
const termOf = ({ until }: Mute): string => (until ? `until ${localTime(until)}` : "for good");

function describeOpen({ terminal }: Cli, alert: AlertReport["open"][number]): string {
  const { id, severity, isMuted, title, evidence, raisedAt, operation } = alert;
  const level = isMuted
    ? terminal.paint("dim", "MUTED")
    : terminal.paint(["bold", severity === "critical" ? "red" : "yellow"], severity.toUpperCase());
  const proposal = operation ? `; a fix was proposed as operation ${operation}` : "";
  return lines(
    `${level}: ${oneLine(title)}`,
    ...(isMuted ? [] : evidence.map((line) => `  ${oneLine(line)}`)),
    terminal.paint("dim", `  alert ${id}, ${nameOf(alert)}, since ${localTime(raisedAt)}${proposal}`),
  );
}

function section(heading: string, rows: readonly string[][]): string | false {
  const cut = rows.length > LISTED ? ` (the latest ${LISTED} of ${rows.length}; --json has all)` : "";
  return rows.length > 0 && `\n${heading}${cut}:\n${table(rows.slice(0, LISTED).map((row) => ["", ...row]))}`;
}

const pastRow = ({ id, raisedAt, clearedAt = "", host, title }: Alert): string[] => [
  id,
  `${localTime(raisedAt)} to ${localTime(clearedAt)}`,
  shortLine(host ? `On ${host}: ${title}` : title, 100),
];

export const list: Run = async (cli) => {
  const { config, terminal, options } = cli;
  const report = alerts.readReport(await cli.gateway());
  if (options.json) return void terminal.printJson(report);
  const { isWatching, channels, open, past, mutes, failures } = report;
  const failureRows = failures.map(({ failedAt, channel, error, isRetried, title }) => [
    localTime(failedAt),
    channel,
    isRetried ? "is retried" : "given up",
    `${error} (${shortLine(title, 60)})`,
  ]);
  terminal.print(
    lines(
      open.map((alert) => describeOpen(cli, alert)).join("\n\n") || "No alert is open.",
      section(
        "Muted",
        mutes.toReversed().map((mute) => [nameOf(mute), termOf(mute)]),
      ),
      section("Not delivered", failureRows),
      section("Cleared", past.map(pastRow)),
    ),
  );
  if (!isWatching)
    terminal.warn(`\nNothing watches now. This does, while it runs: ${selfCommand(config, "serve")}`);
  if (channels.length === 0)
    terminal.warn(`\nNo channel is set here. Put HOSTLAMP_NOTIFY=URL in ${config.envFiles[0]}.`);
  return undefined;
};

/** An alert's id stands for its finding and its host. */
async function subjectOf(cli: Cli): Promise<Subject & { isKnown: boolean }> {
  const [typed = ""] = cli.args;
  const { open, past } = alerts.readReport(await cli.gateway());
  const known = [...open, ...past];
  const { finding, host } = known.find(({ id }) => id === typed.toLowerCase()) ?? {
    finding: typed,
    host: cli.options.host as string | undefined,
  };
  return { finding, host, isKnown: known.some((alert) => alert.finding === finding) };
}

export const mute: Run = async (cli) => {
  const { options, terminal } = cli;
  const forMs = options.for === undefined ? undefined : parseLifetimeMs(String(options.for));
  if (options.for !== undefined && !forMs)
    throw new UserError("invalid_input", "--for takes a time such as 30m, 8h or 7d.");
  const { isKnown, ...subject } = await subjectOf(cli);
  const added = await alerts.mute(await cli.gateway(), CLI_CALLER, subject, forMs);
  terminal.print(`Muted ${nameOf(added)} ${termOf(added)}.`);
  if (!isKnown) terminal.warn("No alert has had this finding so far, so check how it is spelt.");
  return undefined;
};

export const unmute: Run = async (cli) => {
  const { finding, host } = await subjectOf(cli);
  await alerts.unmute(await cli.gateway(), CLI_CALLER, { finding, host });
  return void cli.terminal.print(`No longer muted: ${nameOf({ finding, host })}`);
};

export const test: Run = async (cli) => {
  const results = await alerts.sendTest(await cli.gateway(), cli.signal);
  cli.terminal.print(
    table(results.map(({ channel, error }) => [channel, error ? `failed: ${error}` : "sent"])),
  );
  return results.some(({ error }) => error) ? EXIT.failed : EXIT.ok;
};
