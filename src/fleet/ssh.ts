import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Config } from "../config/config.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import { shellQuote, shortLine } from "../core/text.ts";
import type { RemoteHost } from "./select.ts";

/** Everything else, such as keys, jump hosts and known_hosts, is the user's own configuration. */
const OPTIONS = [
  // Nobody is there to answer a prompt.
  "BatchMode=yes",
  `ConnectTimeout=${FLEET_LIMITS.connectSeconds}`,
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
  // What an alias sets up for a person's login is not for a model's commands.
  "ClearAllForwardings=yes",
  "ForwardAgent=no",
  "ForwardX11=no",
  "RemoteCommand=none",
];

function loginArguments(host: RemoteHost, { sshConfig }: Config): string[] {
  return [...(sshConfig ? ["-F", sshConfig] : []), ...host.sshOptions, "--", host.address];
}

export function sshArguments(host: RemoteHost, config: Config): string[] {
  return [
    "-T",
    ...OPTIONS.flatMap((option) => ["-o", option]),
    ...loginArguments(host, config),
    `${host.command} mcp --structured`,
  ];
}

/**
 * A remote shell's start-up files may print a greeting. Whole lines of it are skipped, but one with no line end runs
 * into the first reply and spoils it. So the first reply is to a ping, which nobody waits for.
 */
export class SshTransport extends StdioClientTransport {
  override async start(): Promise<void> {
    await super.start();
    // Not awaited: a write to an ssh that has already given up never ends.
    this.send({ jsonrpc: "2.0", id: "greeting", method: "ping" }).catch(() => undefined);
  }
}

/** Why a connection did not come about, and the fix, from what ssh and the remote shell printed. */
export function explainSshFailure(stderr: string, host: RemoteHost, config: Config): string {
  const login = ["ssh", ...loginArguments(host, config)].map(shellQuote).join(" ");
  const said = shortLine(stderr.trim().split(/\r?\n/).at(-1) ?? "", 300);
  const ownWords = /^hostlamp: (.*)/m.exec(stderr)?.[1];
  if (ownWords && !/^(command )?not found/.test(ownWords))
    return `hostlamp stopped there: ${shortLine(ownWords, 400)}`;
  const causes: [RegExp, string][] = [
    [
      /IDENTIFICATION HAS CHANGED/,
      `its host key has changed, and someone may be posing as it. Check the new key by other means. This shows how to replace the old one: ${login}`,
    ],
    [
      /Host key verification failed/,
      `its host key is not known yet. Check the fingerprint and accept it once: ${login}`,
    ],
    [
      /Permission denied \(|Too many authentication failures/,
      `it refused the key. Install one with ssh-copy-id, or load it with ssh-add, until this asks for no password: ${login}`,
    ],
    [
      /Could not resolve hostname/,
      "its name does not resolve. Check the name, or give it a HostName in ~/.ssh/config.",
    ],
    [
      /^ssh: connect to host|timed out|kex_exchange_identification/m,
      `ssh could not reach it (${said}). Check that it is up and runs sshd: ${login}`,
    ],
    [
      /env: .?node/,
      `Node.js is not on its PATH for ssh commands. Set this host's command to "/path/to/node /path/to/hostlamp".`,
    ],
    [
      /not found|No such file|Unknown command|Cannot find module/,
      `hostlamp is not installed there as "${host.command}". Install it, or set this host's command (or remote_command) to its full path.`,
    ],
  ];
  return (
    causes.find(([sign]) => sign.test(stderr))?.[1] ??
    `hostlamp did not start there (${said || "no answer in time"}). Try by hand: ${login} ${shellQuote(`${host.command} doctor`)}`
  );
}
