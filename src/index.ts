/// <reference types="node" preserve="true" />
import { IncomingMessage } from "node:http";
import type { Caller } from "./access/policy.ts";
import { type ConfigInput, resolveConfig } from "./config/config.ts";
import type { AuditEntry } from "./core/audit-entry.ts";
import { UserError } from "./core/errors.ts";
import { once } from "./core/once.ts";
import type { NodeHandler } from "./doors/http/node-handler.ts";
import { type Call, closable, type Outcome } from "./gateway/call.ts";
import { createGateway } from "./gateway/gateway.ts";
import { CATALOGUE } from "./tools/catalogue.ts";
import type { Tool } from "./tools/tool.ts";

export * as z from "zod";
export type { Scope } from "./access/policy.ts";
export { type ErrorCode, UserError } from "./core/errors.ts";
export type { ApprovalRequest, Operation } from "./core/operation.ts";
export { defineOwnTool as defineTool, type OwnPlan as Plan } from "./tools/own-tool.ts";
export type { ToolContext } from "./tools/tool.ts";
export type { AuditEntry, Call, Caller, ConfigInput, Outcome, Tool };

export interface HostlampOptions {
  /** Settings by their names in camelCase. No file is read. The web app is off unless `ui` is true. */
  readonly config?: ConfigInput;
  /** Your own tools, served beside the built-in ones. */
  readonly tools?: readonly Tool[];
  /** The path that hostlamp is served under, such as `/ops`, if you pass requests on with it still in place. */
  readonly prefix?: string;
  /** Told of each entry that goes into the audit record. */
  readonly onAudit?: (entry: AuditEntry) => void;
  /** Told of unexpected failures. The default is `console.error`. */
  readonly onError?: (error: unknown) => void;
}

export interface Hostlamp {
  /** Serves MCP, REST and the approvals API. `env` is what Hono passes to a mounted handler. */
  readonly fetch: (request: Request, env?: unknown) => Promise<Response>;
  /** The same for node:http, Express and Fastify. */
  readonly nodeHandler: NodeHandler;
  /** Calls a tool from your own code, through the same policy, approval and audit. It never throws. */
  invoke(call: Omit<Call, "caller"> & { readonly caller?: Caller }): Promise<Outcome>;
  /** The default bearer token, which `hostlamp token` prints. */
  token(): Promise<string>;
  /** A link that signs one browser in to the web app at `url`, with every scope. */
  signInLink(url: string): Promise<string>;
  /** Cancels running calls, and ends every stream, child process and worker. */
  close(): Promise<void>;
}

const APP_CALLER: Caller = { name: "app", scopes: ["read", "change"] };

function incomingIn(env: unknown): IncomingMessage | undefined {
  const { incoming } = (env ?? {}) as { incoming?: unknown };
  return incoming instanceof IncomingMessage ? incoming : undefined;
}

export function createHostlamp(options: HostlampOptions = {}): Hostlamp {
  const { tools = [], prefix, onAudit, onError = console.error, config: settings, ...unknown } = options;
  // `readOnly` in the wrong place must not be passed over.
  for (const name of Object.keys(unknown))
    throw new UserError("invalid_input", `createHostlamp has no option "${name}". Settings go in config.`);
  if (tools.some((tool) => !tool.input))
    throw new UserError("invalid_input", "tools takes what defineTool returns. Names go in config.tools.");
  const config = resolveConfig({ ui: false, ...settings });
  if (config.toolModules.length > 0)
    throw new UserError("invalid_input", "toolModules is for the command. Import the tools, and pass tools.");

  const gateway = createGateway({ config, tools: [...CATALOGUE, ...tools], onAudit, onError });
  const calls = closable(gateway.invoke);
  const door = once(async () => {
    const { createEmbeddedDoor } = await import("./doors/http/embedded.ts");
    return createEmbeddedDoor({ ...gateway, invoke: calls.invoke }, { prefix, checkOpen: calls.checkOpen });
  });

  return {
    fetch: async (request, env) => (await door()).serve(request, () => ({ incoming: incomingIn(env) })),
    nodeHandler: async (request, response) => (await door()).nodeHandler(request, response),
    invoke: (call) => calls.invoke({ ...call, caller: call.caller ?? APP_CALLER }),
    token: () => gateway.tokens.builtIn("default"),
    async signInLink(url) {
      return (await import("./doors/web/sign-in.ts")).createSignInLink(gateway.state, url);
    },
    close: once(async () => {
      calls.close();
      await (await door.peek())?.close();
      await gateway.close();
    }),
  };
}
