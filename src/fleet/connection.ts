import { hostname } from "node:os";
import {
  type CallToolResult,
  Client,
  ProtocolError,
  ResourceNotFoundError,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Config } from "../config/config.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import { APPROVAL_META, ERROR_META } from "../core/operation.ts";
import { isEarlier, VERSION } from "../core/package.ts";
import { lines, shortLine } from "../core/text.ts";
import { DAY_MS, SECOND_MS } from "../core/units.ts";
import type { RemoteHost } from "./select.ts";
import { commandThere, explainSshFailure, sshArguments, upgradeAdvice } from "./ssh.ts";

export interface RemoteCall {
  readonly tool: string;
  readonly args: Record<string, unknown>;
  readonly meta?: Record<string, unknown>;
  /** The digest of the plan that was approved here. The host's question gets a yes only if it shows that plan. */
  readonly approved?: string;
  readonly signal: AbortSignal;
  readonly progress: (message: string) => void;
}

/** A host's answer, with its content as one text. */
export type RemoteResult = CallToolResult & { readonly text: string };

/** `hostlamp mcp` on another host, kept open through ssh. */
export interface Connection {
  /** Settles once the host answers, or with the reason why it does not. */
  readonly ready: Promise<void>;
  /** Of the host's hostlamp, once it has answered. */
  version(): string;
  call(call: RemoteCall): Promise<RemoteResult>;
  /** The text of a resource. Nothing if the host has no such resource. */
  read(uri: string, timeoutMs: number, signal: AbortSignal): Promise<string | undefined>;
  /** Closes it once no call is under way. */
  retire(): void;
  close(): Promise<void>;
}

/**
 * A remote shell's start-up files may print a greeting. Whole lines of it are skipped, but one with no line end runs
 * into the first reply and spoils it. So the first reply is to a ping, which nobody waits for.
 */
class SshTransport extends StdioClientTransport {
  override async start(): Promise<void> {
    await super.start();
    // Not awaited: a write to an ssh that has already given up never ends.
    this.send({ jsonrpc: "2.0", id: "greeting", method: "ping" }).catch(() => undefined);
  }
}

export function connect(host: RemoteHost, config: Config, sshPath: string, onClose: () => void): Connection {
  const transport = new SshTransport({
    command: sshPath,
    args: sshArguments(host, config, `${commandThere(host.command)} mcp --structured`),
    env: config.env as Record<string, string>,
    stderr: "pipe",
  });
  let stderr = "";
  transport.stderr?.on("data", (chunk: Buffer) => {
    stderr = (stderr + chunk).slice(-4096);
  });

  // The name is what the host's own audit record shows as the caller.
  const client = new Client(
    { name: `hostlamp@${hostname()}`, version: VERSION },
    { capabilities: { elicitation: { form: {} } } },
  );
  const underWay = new Set<{ approved?: string }>();
  client.setRequestHandler("elicitation/create", ({ params }) => {
    const { digest } = (params._meta?.[APPROVAL_META] ?? {}) as { digest?: string };
    const call = [...underWay].find(({ approved }) => digest && approved === digest);
    if (!call) return { action: "decline" };
    call.approved = undefined;
    return { action: "accept", content: { approve: true } };
  });

  const idleTimer = setTimeout(
    () => (underWay.size > 0 ? idleTimer.refresh() : void client.close()),
    FLEET_LIMITS.idleMs,
  ).unref();
  client.onclose = () => {
    clearTimeout(idleTimer);
    onClose();
  };

  // Twice the time: once for ssh to get there, and once for hostlamp to start.
  const ready = client
    .connect(transport, { timeout: 2 * FLEET_LIMITS.connectSeconds * SECOND_MS })
    .catch((cause: unknown) => {
      onClose();
      void client.close();
      throw new UserError(
        "unavailable",
        `Cannot use ${host.name}: ${explainSshFailure(stderr, host, config)}`,
        { cause },
      );
    });

  const version = (): string => shortLine(client.getServerVersion()?.version ?? "", 40);
  let isRetired = false;
  const closeIfRetired = (): void => void (isRetired && underWay.size === 0 && client.close());

  /** An older host refuses a tool or a value that it does not know yet, in words that blame the caller. */
  function withAge(result: RemoteResult): RemoteResult {
    const isUnknown = result._meta?.[ERROR_META] === "invalid_input" || /^There is no tool/.test(result.text);
    if (!result.isError || !isUnknown || !isEarlier(version(), VERSION)) return result;
    const advice = `It runs hostlamp ${version()}, which may not know this yet. The user can upgrade it: ${upgradeAdvice(host, config)}`;
    return { ...result, text: lines(result.text, advice) };
  }

  return {
    ready,
    version,
    async call({ tool, args, meta, approved, signal, progress }) {
      const entry = { approved };
      underWay.add(entry);
      try {
        const result = await client.request(
          { method: "tools/call", params: { name: tool, arguments: args, _meta: meta } },
          // The caller's signal and ssh's keep-alives bound the wait.
          {
            signal,
            timeout: DAY_MS,
            onprogress: ({ message }) => message && progress(`${host.name}: ${message}`),
          },
        );
        const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
        return withAge({ ...result, text });
      } catch (cause) {
        signal.throwIfAborted();
        throw new UserError("unavailable", `The connection to ${host.name} was lost (${messageOf(cause)}).`, {
          cause,
        });
      } finally {
        underWay.delete(entry);
        idleTimer.refresh();
        closeIfRetired();
      }
    },
    async read(uri, timeout, signal) {
      idleTimer.refresh();
      try {
        const [content] = (
          await client.request({ method: "resources/read", params: { uri } }, { signal, timeout })
        ).contents;
        return content && "text" in content ? content.text : undefined;
      } catch (cause) {
        if (cause instanceof ResourceNotFoundError) return undefined;
        // A host that refuses has answered, and must not pass for one that is down.
        const code = cause instanceof ProtocolError ? "forbidden" : "unavailable";
        throw new UserError(code, `On ${host.name}: ${messageOf(cause)}`, { cause });
      }
    },
    retire() {
      isRetired = true;
      closeIfRetired();
    },
    close: () => client.close(),
  };
}
