import { once } from "node:events";
import { selfCommand } from "../../../config/self-command.ts";
import { table } from "../../../core/text.ts";
import { withoutLastSlash } from "../../../core/url.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import { recordRunningServer } from "../../../state/running-servers.ts";
import { createHttpApp } from "../../http/app.ts";
import { type Listener, listen } from "../../http/listener.ts";
import { auditLine } from "../audit-line.ts";
import type { Cli, Run } from "../command.ts";

/** The link signs in with every scope, so it goes to a person's terminal and never into a log. */
async function offerSignIn({ config, state }: Gateway, url: string): Promise<string[]> {
  const { openSignedIn } = await import("../../web/sign-in.ts");
  const { createSignInLink } = await import("../../web/sign-in.ts");
  if (config.open) openSignedIn(config, state, url);
  if (process.stdout.isTTY) return ["Web app", createSignInLink(state, url)];
  return ["Web app", `${url}/  (for a sign-in link: ${selfCommand(config, "open")})`];
}

async function announce({ terminal }: Cli, gateway: Gateway, listener: Listener, url: string): Promise<void> {
  const { config } = gateway;
  const tools = [
    ["MCP", `${url}/mcp`],
    ["REST", `${url}/tools`],
    ["Token", selfCommand(config, "token")],
  ];
  const rows = [...(config.ui ? [await offerSignIn(gateway, url)] : []), ...(config.uiOnly ? [] : tools)];
  const bound = listener.isLoopback ? "" : ` (bound to ${config.host})`;
  terminal.print(`${terminal.paint("bold", "hostlamp")} is listening on ${listener.url}${bound}\n`);
  terminal.print(`${table(rows.map((row) => ["", ...row]))}\n`);
  if (!listener.isLoopback && !listener.url.startsWith("https:") && !config.publicUrl?.startsWith("https:")) {
    terminal.warn("Tokens cross the network in the clear. Use --tls-cert and --tls-key, or a TLS proxy.");
  }
}

export const run: Run = async (cli) => {
  const { config, terminal, signal } = cli;
  const gateway = await cli.gateway({ onAudit: (entry) => terminal.print(auditLine(terminal, entry)) });
  const app = await createHttpApp(gateway);
  const listener = await listen(app, config);
  const url = withoutLastSlash(config.publicUrl ?? listener.url);
  let withdraw: (() => void) | undefined;
  try {
    withdraw = recordRunningServer(gateway.state, { url: listener.url, webUrl: config.ui ? url : undefined });
  } catch (error) {
    // On a full disk, serve all the same.
    gateway.onError(error);
  }
  await announce(cli, gateway, listener, url);

  if (!signal.aborted) await once(signal, "abort");
  withdraw?.();
  listener.close();
  await app.close();
  return undefined;
};
