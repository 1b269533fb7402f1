import { resolve } from "node:path";
import { selfCommand } from "../../../config/self-command.ts";
import { explainSystemError, UserError } from "../../../core/errors.ts";
import { lines } from "../../../core/text.ts";
import { serverUrl } from "../../../core/url.ts";
import { isOwnServer } from "../../../state/running-servers.ts";
import type { Cli, Run } from "../command.ts";
import { savedEntry, saveEntry } from "../connect/client-file.ts";
import { findClient, type McpClient } from "../connect/clients.ts";
import { type Entry, limitsIn, localEntry, sshEntry, urlEntry } from "../connect/entry.ts";

async function tokenFor(cli: Cli, url: string): Promise<string | undefined> {
  if (cli.config.token) return cli.config.token;
  const { state, tokens } = await cli.gateway();
  if (isOwnServer(state, url)) return tokens.builtIn("default");
  cli.terminal.warn(
    "No token is set, which suits only a server that uses OAuth. Otherwise run `hostlamp token` there, and repeat this with HOSTLAMP_TOKEN set to it.",
  );
  return undefined;
}

async function entryFor(cli: Cli, client: McpClient): Promise<{ entry: Entry; holdsToken: boolean }> {
  const { ssh, url } = cli.options as Record<string, string | undefined>;
  if (ssh !== undefined && url !== undefined)
    throw new UserError("invalid_input", "Give --ssh or --url, not both.");
  // Making the gateway checks the policy, which a client would otherwise report only as a server that does not start.
  if (ssh === undefined && url === undefined) await cli.gateway();
  if (url === undefined)
    return { entry: ssh === undefined ? localEntry(cli) : sshEntry(cli, ssh), holdsToken: false };
  const token = await tokenFor(cli, serverUrl(url));
  return { entry: urlEntry(cli, client, `${serverUrl(url)}/mcp`, token), holdsToken: token !== undefined };
}

function approvalAdvice({ config, options }: Cli, { title, elicits }: McpClient): string {
  // This machine's settings say nothing of another's.
  const { readOnly, approval } = options.ssh || options.url ? options : config;
  if (readOnly) return "It is read-only: no tool can change anything.";
  const trade = `That trusts ${title} to ask you before every call: "always allow" would let the model change this host unasked, and you see no diff.`;
  if (approval === "client") return `Changes are confirmed in the chat alone. ${trade}`;
  const approve =
    options.ssh || options.url ? "`hostlamp approve` on the server" : selfCommand(config, "approve");
  return lines(
    elicits && !options.url
      ? `${title} will show you each change and ask.`
      : `Each change waits until you approve it in the web app, or with: ${approve}`,
    `To confirm in the chat alone instead, ${options.url ? "start the server" : "repeat this"} with --approval client. ${trade}`,
  );
}

export const run: Run = async (cli) => {
  const { args, options, config, terminal } = cli;
  const client = findClient(args[0] ?? "");
  const name = String(options.name ?? "hostlamp");
  const file = options.file ? resolve(config.cwd, String(options.file)) : client.file(config);
  const { entry, holdsToken } = await entryFor(cli, client);

  if (options.print) {
    terminal.printJson({ [client.key]: { [name]: entry } });
    terminal.warn(`That goes into ${file}\n${approvalAdvice(cli, client)}`);
    return undefined;
  }
  try {
    const dropped = limitsIn(savedEntry(file, [client.key, name])).filter(
      (flag) => !limitsIn(entry).includes(flag),
    );
    if (dropped.length > 0 && !options.replace) {
      throw new UserError(
        "conflict",
        `The present entry is limited by ${dropped.join(" and ")}. Give that again, or add --replace to drop it.`,
      );
    }
    const backup = saveEntry(file, [client.key, name], entry, holdsToken);
    terminal.print(
      lines(
        `${name} is in ${file}`,
        backup && `The file as it was: ${backup}`,
        `Restart ${client.title} to load it.`,
      ),
    );
  } catch (error) {
    throw explainSystemError(error, file);
  }
  terminal.print(`\n${approvalAdvice(cli, client)}`);
};
