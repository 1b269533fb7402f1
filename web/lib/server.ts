import type { AlertReport, Subject, TestResult } from "../../src/core/alert.ts";
import type { AuditEntry } from "../../src/core/audit-entry.ts";
import type { Chart } from "../../src/core/chart.ts";
import type { Operation, OperationDetail, OutputPage } from "../../src/core/operation.ts";
import type { HostCheck } from "../../src/diagnosis/report.ts";
import type { ChangeSummary } from "../../src/files/changes/changes.ts";
import type { ObjectSchema } from "../../src/gateway/listed-tool.ts";
import type { ServerInfo } from "../../src/gateway/server-info.ts";
import type { Vitals } from "../../src/host/vitals.ts";
import type { Http } from "./http.ts";

/** `caller` is the name under which this page's own calls are recorded. */
export type Info = ServerInfo & { readonly caller: string };

export interface ToolListing {
  readonly name: string;
  readonly description: string;
  readonly parameters: ObjectSchema;
}

export interface ToolSuccess<Result = unknown> {
  readonly status: "success";
  readonly data: string;
  readonly result: Result;
}

export type ToolReply<Result = unknown> =
  | ToolSuccess<Result>
  | { readonly status: "approval_required"; readonly id: string; readonly message: string };

/** The person's word on an operation. */
export interface Order {
  readonly order: "approve" | "deny" | "withdraw" | "stop" | "keep";
  readonly unconfined?: true;
}

export interface Server {
  /** The time on the server's clock. */
  now(): number;
  tools(): Promise<ToolListing[]>;
  /** Every tool call of the app goes through here. */
  call<Result>(tool: string, args?: object, signal?: AbortSignal): Promise<ToolReply<Result>>;
  /** Those that are open or have just ended, oldest first. */
  operations(): Promise<Operation[]>;
  operation(id: string): Promise<OperationDetail>;
  output(id: string, offset: number): Promise<OutputPage>;
  order(id: string, order: Order): Promise<Operation>;
  info(): Promise<Info>;
  vitals(): Promise<Vitals>;
  history(query: Record<string, string>, signal: AbortSignal): Promise<Chart>;
  /** The overview of each host, as it comes in. */
  checkHosts(names: readonly string[], signal: AbortSignal): AsyncIterable<HostCheck>;
  /** `past` is how many of the cleared ones to give. */
  alerts(past: number): Promise<AlertReport>;
  /** Without `seconds`, for good. */
  mute(subject: Subject, seconds?: number): Promise<unknown>;
  unmute(subject: Subject): Promise<unknown>;
  testAlerts(): Promise<TestResult[]>;
  audit(query: Record<string, string>): Promise<AuditEntry[]>;
  callers(): Promise<string[]>;
  changes(): Promise<ChangeSummary[]>;
}

/** The tool server's REST API, as the web door forwards it. */
export function createServer(http: Http): Server {
  const list = async <T>(path: string, key: string): Promise<T[]> =>
    (await http.json<Record<string, T[]>>(`server/${path}`))[key] ?? [];
  return {
    tools: () => list("tools", "tools"),
    call: (tool, body = {}, signal) =>
      http.json(`server/tools/${encodeURIComponent(tool)}`, { body, signal }),
    now: http.now,
    operations: () => list("api/operations", "operations"),
    operation: (id) => http.json(`server/api/operations/${encodeURIComponent(id)}`),
    output: (id, offset) =>
      http.json(`server/api/operations/${encodeURIComponent(id)}/output?offset=${offset}`),
    order: (id, body) => http.json(`server/api/operations/${encodeURIComponent(id)}`, { body }),
    info: () => http.json("server/api/info"),
    vitals: () => http.json("server/api/vitals"),
    history: (query, signal) => http.json(`server/api/history?${new URLSearchParams(query)}`, { signal }),
    checkHosts: (names, signal) => http.stream("hosts", { body: { names }, signal }),
    alerts: (past) => http.json(`server/api/alerts?past=${past}`),
    mute: (subject, seconds) => http.json("server/api/mutes", { body: { ...subject, seconds } }),
    unmute: ({ finding, host }) =>
      http.json(`server/api/mutes?${new URLSearchParams({ finding, ...(host && { host }) })}`, {
        method: "DELETE",
      }),
    testAlerts: async () =>
      (await http.json<{ results: TestResult[] }>("server/api/alerts/test", { body: {} })).results,
    audit: (query) => list(`api/audit?${new URLSearchParams(query)}`, "entries"),
    callers: () => list("api/audit/callers", "callers"),
    changes: () => list("api/changes", "changes"),
  };
}
