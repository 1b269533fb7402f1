import type { Settings } from "../config/settings.ts";
import { UserError } from "../core/errors.ts";

export const SCOPES = ["read", "change", "approve"] as const;
export type Scope = (typeof SCOPES)[number];

export interface Caller {
  /** What approvals are bound to and the audit shows: `cli`, `stdio:NAME`, `token:NAME`. */
  readonly name: string;
  readonly scopes: readonly Scope[];
  /** If set, the only tools that it may use. */
  readonly tools?: readonly string[];
}

/** The person at this account's terminal. */
export const CLI_CALLER: Caller = { name: "cli", scopes: SCOPES };

/** A local caller with no token learns only what any local user can already see. */
export const TOKENLESS_CALLER: Caller = {
  name: "anonymous",
  scopes: ["read"],
  tools: ["get_system_load", "get_memory_usage", "get_disk_space", "read_uptime"],
};

interface ToolAccess {
  readonly name: string;
  readonly access: "read" | "change";
}

/** Why this server offers the tool to nobody, if so. */
export function serverRefusal(
  policy: Pick<Settings, "readOnly" | "tools">,
  tool: ToolAccess,
): string | undefined {
  if (policy.readOnly && tool.access === "change")
    return `${tool.name} is turned off: this server is read-only.`;
  if (policy.tools && !policy.tools.includes(tool.name))
    return `${tool.name} is not among this server's --tools.`;
  return undefined;
}

/** Why this caller may not use the tool, if so. */
export function callerRefusal(caller: Caller, tool: ToolAccess): string | undefined {
  if (!caller.scopes.includes(tool.access))
    return `${tool.name} needs the scope "${tool.access}", which ${caller.name} lacks.`;
  if (caller.tools && !caller.tools.includes(tool.name))
    return `${caller.name} may use only ${caller.tools.join(", ")}.`;
  return undefined;
}

export function missingScope(caller: Caller, scope: Scope): UserError {
  return new UserError("forbidden", `This needs the scope "${scope}", which ${caller.name} lacks.`);
}

export function requireScope(caller: Caller, scope: Scope): void {
  if (!caller.scopes.includes(scope)) throw missingScope(caller, scope);
}
