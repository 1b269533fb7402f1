import { once } from "node:events";
import type { Config } from "../../../config/config.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { WEB_LIMITS } from "../../../core/limits/web.ts";
import { table } from "../../../core/text.ts";
import { withoutLastSlash } from "../../../core/url.ts";
import type { Gateway } from "../../../gateway/gateway.ts";
import { WATCH_LOCK } from "../../../history/history.ts";
import { recordRunningServer, type ServerAddresses } from "../../../state/running-servers.ts";
import { readChannels, readHeartbeat } from "../../../watch/channels/channels.ts";
import { type Duty, startWatch } from "../../../watch/watch.ts";
import { createHttpApp, type HttpApp } from "../../http/app.ts";
import { type Listener, listen } from "../../http/listener.ts";
import type { WebDoor } from "../../web/index.ts";
import { auditLine } from "../audit-line.ts";
import type { Cli, Run } from "../command.ts";

const SECOND_SERVER =
  "Another server of this account keeps the watch, with its own channels and probes. This one takes over when that ends.";

/** The link signs in with every scope, so it goes to a person's terminal and never into a log. */
function offerSignIn(config: Config, web: WebDoor, url: string): string[] {
  if (config.open) web.openBrowser(url);
  if (process.stdout.isTTY) return ["Web app", web.signInLink(url)];
  return ["Web app", `${url}/  (for a sign-in link: ${selfCommand(config, "open")})`];
}

/** Lets `hostlamp open` find this server. On a full disk it serves all the same, and tries until there is room. */
function makeKnown({ state, onError }: Gateway, addresses: ServerAddresses): () => void {
  let undo: () => void;
  function attempt(isFirst: boolean): void {
    try {
      undo = recordRunningServer(state, addresses);
    } catch (error) {
      if (isFirst) onError(error);
      const retry = setTimeout(attempt, WEB_LIMITS.fullDiskRetryMs, false);
      undo = () => clearTimeout(retry);
    }
  }
  attempt(true);
  return () => undo();
}

function alerting({ web }: HttpApp, webUrl: string | undefined): Duty {
  return async (gateway, signal) => {
    const investigate = gateway.config.propose
      ? (await import("../../upstream/investigator.ts")).createInvestigator(gateway, web?.chats)
      : undefined;
    await (await import("../../../watch/alerts/alerting.ts")).keepAlerting(gateway, signal, {
      webUrl,
      investigate,
    });
  };
}

function announce({ config, terminal }: Cli, { web }: HttpApp, listener: Listener, url: string): void {
  const tools = [
    ["MCP", `${url}/mcp`],
    ["REST", `${url}/tools`],
    ["Token", selfCommand(config, "token")],
  ];
  const rows = [...(web ? [offerSignIn(config, web, url)] : []), ...(config.uiOnly ? [] : tools)];
  const bound = listener.isLoopback ? "" : ` (bound to ${config.host})`;
  terminal.print(`${terminal.paint("bold", "hostlamp")} is listening on ${listener.url}${bound}\n`);
  terminal.print(`${table(rows.map((row) => ["", ...row]))}\n`);
  if (!listener.isLoopback && !listener.url.startsWith("https:") && !config.publicUrl?.startsWith("https:")) {
    terminal.warn("Tokens cross the network in the clear. Use --tls-cert and --tls-key, or a TLS proxy.");
  }
}

export const run: Run = async (cli) => {
  const { config, terminal, signal } = cli;
  // A slip in these must show now, and not when the first alert is due.
  readChannels(config);
  readHeartbeat(config);
  const gateway = await cli.gateway({ onAudit: (entry) => terminal.print(auditLine(terminal, entry)) });
  const app = await createHttpApp(gateway);
  const listener = await listen(app, config);
  const url = withoutLastSlash(config.publicUrl ?? listener.url);
  const webUrl = config.ui ? url : undefined;
  const withdraw = makeKnown(gateway, { url: listener.url, webUrl });
  announce(cli, app, listener, url);
  const isWatching = config.watch && !config.uiOnly;
  if (isWatching && gateway.state.isHeld(WATCH_LOCK)) terminal.warn(SECOND_SERVER);
  const watch = isWatching ? startWatch(gateway, alerting(app, webUrl)) : undefined;

  if (!signal.aborted) await once(signal, "abort");
  withdraw();
  listener.close();
  await Promise.all([app.close(), watch?.close()]);
  return undefined;
};
