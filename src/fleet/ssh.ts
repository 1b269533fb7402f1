import type { Config } from "../config/config.ts";
import { selfCommand } from "../config/self-command.ts";
import { installations } from "../core/installed-copy.ts";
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

/** The `sudo -n ` of `sudo -n hostlamp`. What root runs there, root must own. */
export function elevationOf(command: string): string {
  return /^((?:sudo|doas)(?: -[a-zA-Z]+)* )hostlamp$/.exec(command)?.[1] ?? "";
}

/** Whether the command leads to the copy that `hostlamp install` makes, once there is one. */
export function findsCopy(command: string): boolean {
  return command === `${elevationOf(command)}hostlamp`;
}

/** How ssh is to start hostlamp. An installed copy goes before one from npm. Every login shell reads this alike. */
export function commandThere(command: string): string {
  if (!findsCopy(command)) return command;
  const [own, roots] = installations("$HOME").map(({ folder }) => `${folder}/current/bin`);
  const sudo = elevationOf(command);
  if (!sudo) return `env PATH="${own}:${roots}:$PATH" ${command}`;
  // sudo has a PATH of its own, and its rules may allow nothing but the hostlamp on that.
  const choose = `c=${roots}/hostlamp; test -x $c && ${sudo}test -x $c </dev/null 2>/dev/null || c=hostlamp`;
  return `sh -c '${choose}; exec ${sudo}$c "$@"' sh`;
}

function loginArguments(host: RemoteHost, { sshConfig }: Config): string[] {
  return [...(sshConfig ? ["-F", sshConfig] : []), ...host.sshOptions, "--", host.address];
}

export function sshArguments(host: RemoteHost, config: Config, command: string): string[] {
  return ["-T", ...OPTIONS.flatMap((option) => ["-o", option]), ...loginArguments(host, config), command];
}

function loginLine(host: RemoteHost, config: Config): string {
  return ["ssh", ...loginArguments(host, config)].map(shellQuote).join(" ");
}

const lastWords = (stderr: string): string => shortLine(stderr.trim().split(/\r?\n/).at(-1) ?? "", 300);

/** Why ssh did not log in, and the fix. Nothing if it may have. */
export function explainLoginFailure(stderr: string, host: RemoteHost, config: Config): string | undefined {
  const login = loginLine(host, config);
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
      `ssh could not reach it (${lastWords(stderr)}). Check that it is up and runs sshd: ${login}`,
    ],
  ];
  return causes.find(([sign]) => sign.test(stderr))?.[1];
}

/** What brings the hostlamp that the fleet runs on a host up to this version. */
export function upgradeAdvice({ name, command }: RemoteHost, config: Config): string {
  const install = selfCommand(config, "install", name);
  return findsCopy(command)
    ? install
    : `upgrade what "${command}" runs there, or take out that setting and run ${install}`;
}

/** Why a connection did not come about, and the fix, from what ssh and the remote shell printed. */
export function explainSshFailure(stderr: string, host: RemoteHost, config: Config): string {
  const ownWords = /^hostlamp: (.*)/m.exec(stderr)?.[1];
  if (ownWords && !/^(command )?not found/.test(ownWords))
    return `hostlamp stopped there: ${shortLine(ownWords, 400)}`;
  const loginFailure = explainLoginFailure(stderr, host, config);
  if (loginFailure) return loginFailure;
  const install = selfCommand(config, "install", host.name);
  if (/env: .?node/.test(stderr))
    return `Node.js is not on its PATH for ssh commands. This gives it a copy with its own: ${install}`;
  if (/not found|No such file|Unknown command|Cannot find module/.test(stderr)) {
    return findsCopy(host.command)
      ? `hostlamp is not installed there. Install it: ${install}`
      : `hostlamp is not installed there as "${host.command}". Set this host's command (or remote_command) to its full path.`;
  }
  const byHand = `${loginLine(host, config)} ${shellQuote(`${commandThere(host.command)} doctor`)}`;
  return `hostlamp did not start there (${lastWords(stderr) || "no answer in time"}). Try by hand: ${byHand}`;
}
