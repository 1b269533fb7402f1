import type { AuditEntry } from "../../src/core/audit-entry.ts";
import type { ApprovalRequest } from "../../src/core/operation.ts";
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

export interface Server {
  tools(): Promise<ToolListing[]>;
  /** Every tool call of the app goes through here. */
  call<Result>(tool: string, args?: object, signal?: AbortSignal): Promise<ToolReply<Result>>;
  waitingApprovals(): Promise<ApprovalRequest[]>;
  approval(id: string): Promise<ApprovalRequest>;
  decide(id: string, decision: "approve" | "deny"): Promise<ApprovalRequest>;
  /** Takes a request back, with no decision. */
  withdraw(id: string): Promise<unknown>;
  info(): Promise<Info>;
  vitals(): Promise<Vitals>;
  audit(query: Record<string, string>): Promise<AuditEntry[]>;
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
    waitingApprovals: () => list("api/approvals", "approvals"),
    approval: (id) => http.json(`server/api/approvals/${id}`),
    decide: (id, decision) => http.json(`server/api/approvals/${id}`, { body: { decision } }),
    withdraw: (id) => http.json(`server/api/approvals/${id}`, { method: "DELETE" }),
    info: () => http.json("server/api/info"),
    vitals: () => http.json("server/api/vitals"),
    audit: (query) => list(`api/audit?${new URLSearchParams(query)}`, "entries"),
    changes: () => list("api/changes", "changes"),
  };
}
