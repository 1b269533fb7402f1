import { existsSync } from "node:fs";
import { CLI_CALLER } from "../../../access/policy.ts";
import { createModels } from "../../../agent/models/models.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { ripgrepPath } from "../../../confine/ripgrep.ts";
import { messageOf } from "../../../core/errors.ts";
import { entryPath, isEarlier, packagePath, VERSION } from "../../../core/package.ts";
import { someOf } from "../../../core/text.ts";
import { count } from "../../../core/units.ts";
import { missingGroups } from "../../../diagnosis/sources.ts";
import type { GroupResult } from "../../../fleet/group-reply.ts";
import { upgradeAdvice } from "../../../fleet/ssh.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import { alteredFiles } from "../../../install/sums.ts";
import { readReport } from "../../../watch/alerts/report.ts";
import { connectUpstream } from "../../upstream/connect.ts";

export interface Finding {
  readonly subject: string;
  /** `limited` is a part that this host lacks; `broken` stops hostlamp from doing what it was set up to do. */
  readonly state: "ok" | "limited" | "broken";
  readonly detail: string;
  readonly fix?: string;
}

type Verdict = Omit<Finding, "subject"> & { subject?: string };
type Check = (gateway: Gateway) => Promise<Verdict | Verdict[]>;

const ok = (detail: string): Verdict => ({ state: "ok", detail });

const notes: Check = async (gateway) => {
  const { path, text, problem } = gateway.notes.read();
  if (!problem) return text ? ok(path) : [];
  return { state: "limited", detail: problem, fix: `Edit ${path}.` };
};

const settings: Check = async ({ config, services }) => {
  const files = [config.configFiles[0] ?? "", ...config.envFiles].filter(
    (file) => services.host.read(file) !== undefined,
  );
  return ok(
    files.length > 0 ? `from ${files.join(" and ")}` : `defaults; there is no ${config.configFiles[0]}`,
  );
};

/** Takes a lock too, which also tries the native library that writes and the sandbox need. */
const stateFolder: Check = async ({ state }) => {
  await state.withLock("doctor", () => state.write("doctor", {}));
  state.remove("doctor");
  return ok(state.dir);
};

const tools: Check = async ({ registry }) => {
  const offered = await registry.list();
  const reasons = await Promise.all(registry.all.map((listed) => listed.unavailable()));
  return [
    ok(`${offered.length} of ${count(registry.all.length, "tool")} offered`),
    ...registry.all.flatMap(({ tool }, index): Verdict[] =>
      reasons[index] ? [{ subject: tool.name, state: "limited", detail: reasons[index] }] : [],
    ),
  ];
};

const commands: Check = async ({ services: { shell, files } }) => {
  const { sandbox, protection } = await shell.diagnose();
  const isNeeded = files.boundary.protections().length > 0;
  return [
    { subject: "Sandbox", state: sandbox.works ? "ok" : "limited", detail: sandbox.detail, fix: sandbox.fix },
    {
      subject: "Protection",
      state: protection.works ? "ok" : isNeeded ? "broken" : "limited",
      detail: protection.detail,
      fix: protection.fix,
    },
  ];
};

const protectedFiles: Check = async ({ config, services: { files } }) => {
  const paths = await files.boundary.traceProtected();
  const absent = config.protect.filter((path) => !existsSync(path));
  return [
    ...(paths.length > 0 ? [ok(paths.join(", "))] : []),
    ...absent.map(
      (path): Verdict => ({
        state: "limited",
        detail: `${path} is protected, but does not exist`,
        fix: "check its spelling",
      }),
    ),
  ];
};

const search: Check = async ({ services: { programs } }) => {
  return ok((await programs.run(ripgrepPath(), ["--version"])).stdout.split("\n", 1)[0] ?? "");
};

const account: Check = async ({ services: { host } }) => {
  const isRoot = process.geteuid?.() === 0;
  return [
    isRoot
      ? ok("root sees the whole host")
      : { state: "limited", detail: "not root, so other accounts' open files and ports have no owner shown" },
    ...(await missingGroups(host)).map(
      ({ problem, fix }): Verdict => ({ state: "limited", detail: problem, fix }),
    ),
  ];
};

const model: Check = async ({ config }) => {
  const { model, address, problem } = await createModels(config).status();
  if (!problem) return ok(`${model} at ${address}`);
  return {
    state: "limited",
    detail: `${problem.message} Only the chat needs it.`,
    fix: problem.command ? `${problem.fix} Command: ${problem.command}` : problem.fix,
  };
};

const webApp: Check = async ({ services: { host } }) =>
  host.list(packagePath("dist/web"))
    ? []
    : { state: "broken", detail: `it is not built beside ${entryPath("cli")}`, fix: "npm run build" };

const copy: Check = async () => {
  const altered = await alteredFiles();
  if (altered.length === 0) return [];
  return {
    state: "broken",
    detail: `altered since it was packed: ${someOf(altered.slice(0, 3), altered.length)}`,
    fix: "run hostlamp install from another copy",
  };
};

const toolServer: Check = async (gateway) => {
  const upstream = await connectUpstream(gateway.config, async () => gateway);
  if (!upstream.url) return [];
  if ((await upstream.fetch("/api/approvals", { signal: AbortSignal.timeout(10_000) })).ok)
    return ok(upstream.url);
  const fix = "on that server, run: hostlamp token create agent --scopes read,change,approve";
  return { state: "limited", detail: `HOSTLAMP_TOKEN may not approve changes on ${upstream.url}`, fix };
};

const hosts: Check = async ({ config, fleet, invoke }) => {
  const remotes = await fleet.hosts();
  if (remotes.length === 0) return [];
  const outcome = await invoke({ tool: "read_uptime", args: { host: "*" }, caller: CLI_CALLER });
  if (outcome.status !== "success") return { state: "limited", detail: outcome.message };
  const rows = (outcome.result as GroupResult).hosts;
  const failed = rows.filter(({ status }) => status === "error");
  const behind = rows.map(async ({ host, status }): Promise<Verdict[]> => {
    const remote = remotes.find(({ name }) => name === host);
    const version = remote && status === "success" && (await fleet.reach(host)).version();
    if (!version || !isEarlier(version, VERSION)) return [];
    const detail = `${host} has hostlamp ${version}, behind this ${VERSION}`;
    return [{ state: "limited", detail, fix: upgradeAdvice(remote, config) }];
  });
  return [
    ok(`${rows.length - failed.length} of ${rows.length} answer`),
    ...failed.map(({ text }): Verdict => ({ state: "broken", detail: text })),
    ...(await Promise.all(behind)).flat(),
  ];
};

/** It sends nothing: `hostlamp alerts test` does that. */
const alerts: Check = async (gateway) => {
  const { channels, failures } = readReport(gateway);
  const failing = new Map(
    failures.flatMap(({ channel, error, isRetried }) => (isRetried ? [[channel, error]] : [])),
  );
  const fix = selfCommand(gateway.config, "alerts", "test");
  return [
    ok(
      channels.length > 0
        ? `go to ${channels.join(", ")}`
        : "are sent nowhere, since HOSTLAMP_NOTIFY is not set",
    ),
    ...[...failing].map(
      ([channel, error]): Verdict => ({ state: "broken", detail: `${channel}: ${error}`, fix }),
    ),
  ];
};

const CHECKS: Record<string, Check> = {
  Copy: copy,
  Settings: settings,
  State: stateFolder,
  Account: account,
  Tools: tools,
  Commands: commands,
  Protected: protectedFiles,
  Search: search,
  "Web app": webApp,
  Model: model,
  "Tool server": toolServer,
  Hosts: hosts,
  Alerts: alerts,
  Notes: notes,
};

/** Tries each part for real. One that throws is reported as broken, and stops no other. */
export async function examine(gateway: Gateway): Promise<Finding[]> {
  const findings = Object.entries(CHECKS).map(async ([subject, check]) => {
    const verdicts = await check(gateway).catch(
      (error: unknown): Verdict => ({ state: "broken", detail: messageOf(error) }),
    );
    return [verdicts].flat().map((verdict) => ({ subject, ...verdict }));
  });
  return (await Promise.all(findings)).flat();
}
