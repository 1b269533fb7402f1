/** Notes on what the sandbox or the confinement may have done to a command's answer. The kernel does not tell. */
import { basename } from "node:path";
import { namePaths } from "../confine/commands/confinement.ts";
import type { Way } from "../confine/commands/ways.ts";
import type { View } from "../confine/launcher/job.ts";
import { isWithin } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import { oneLine } from "../core/text.ts";
import type { CommandResult } from "./command.ts";

/** What may stand before a program's name: a keyword, a wrapper, or one of its options, numbers or variables. */
const PREAMBLE =
  /^(if|then|else|elif|do|while|until|!|time|exec|sudo|env|nice|ionice|timeout|xargs|watch|(ba)?sh|-.*|\d.*|\w+=.*)$/;

/** The simple commands of a shell line, each from its program's bare name on. Rough, and never used to judge one. */
export function simpleCommands(line: string): string[] {
  const unquoted = line.replace(
    /(\b(?:ba)?sh -c )?('[^']*'|"[^"]*")/g,
    (_, shell: string | undefined, quoted: string) => {
      const text = quoted.slice(1, -1);
      return shell || text.includes("$(") ? `;${text};` : text.replace(/[;&|()`{}\n]/g, " ");
    },
  );
  return unquoted.split(/[;&|()`\n]|\{ /).flatMap((part) => {
    const words = part.split(/\s+/).filter(Boolean);
    const [program, ...args] = words.slice(
      Math.max(
        0,
        words.findIndex((word) => !PREAMBLE.test(word)),
      ),
    );
    if (!program) return [];
    return [`${[program.startsWith("/etc/init.d/") ? "service" : basename(program), ...args].join(" ")} `];
  });
}

const REFUSAL =
  /Permission denied|Operation not permitted|Function not implemented|Invalid cross-device link|EACCES|EPERM|superuser|no new privileges/i;
const NO_NETWORK =
  /resolve host|name resolution|Name or service not known|(?:couldn't|could not|cannot|failed to|unable to) connect|connect to the docker|socket: |EAI_AGAIN/i;
const EXHAUSTED =
  /SIGXFSZ|File size limit exceeded|File too large|Cannot allocate memory|memory exhausted|MemoryError|out of memory/i;
/** A walk that met a folder which it may not list. Without roots, that is not the sandbox's doing. */
const UNLISTED = /^(find: ['‘].*|(du|ls): cannot (read|open) directory .*): Permission denied$/;
const IN_PROC = /\/proc\/\d+\/.*Permission denied/;

const LOOKS_INTO_PROCESSES =
  /^((ss|netstat) (.* )?(-[a-z]*p|--pro)|(lsof|fuser|pmap|pwdx|lsns|ischroot|needrestart|start-stop-daemon) )|\/proc\/[^/ ]+(?<!self)\/(fd|exe|cwd|root|environ|s?maps|io|ns)\b/;

const NETWORK = "blocks the network and DNS. Use probe, network_status or execute_command.";

/** Programs that need what the sandbox withholds. Many answer wrongly in silence, so the note does not wait for an error. */
const MISLED: readonly (readonly [program: RegExp, note: string])[] = [
  [
    /^(systemctl|service|invoke-rc\.d|systemd-analyze|docker|podman|(bus|login|hostname|timedate|locale|network|resolve|supervisor)ctl) /,
    "blocks every daemon's socket, so a running service may seem stopped or absent. Use service_status to look, and control_service or execute_command to act.",
  ],
  [
    /^((nginx|sshd) (.* )?-[a-z]*[tT]|(apache2?ctl|httpd|haproxy|postfix|named-checkconf|unbound-checkconf) )/,
    "keeps a server from its keys, logs and ports, so a sound configuration may fail its test. Use execute_command to test it.",
  ],
  [
    LOOKS_INTO_PROCESSES,
    "hides other processes' files, sockets, memory and environment. Use network_status, list_processes, or disk_usage for deleted files.",
  ],
  [
    /^(blkid|s?fdisk|gdisk|parted|smartctl|hdparm|nvme|dmsetup|mdadm|zpool|zfs|[lpv][vg](s|display)) /,
    "closes the disks' devices, so disks and volumes may be missing. Use get_disk_space, or execute_command.",
  ],
  [
    /^(ip6?tables(-save)?|nft|ufw|firewall-cmd|conntrack|wg) /,
    "cannot read the firewall or tunnels, so they may seem empty or off. Use execute_command.",
  ],
  [
    /^(passwd|chage|pwck|grpck|su|getent g?shadow) /,
    "closes the shadow files and allows no change of account, so what it says of passwords and rights may be wrong. Use execute_command.",
  ],
  [
    // A command may signal its own processes.
    /^(kill(?! (-\S+ )?(0|\$[$!]|%\d*) $)|pkill|killall|flock|lockfile-check|dotlockfile) /,
    "allows no signal or lock, not even to test one, so a running process may seem gone and a free lock taken. Use list_processes to look, and execute_command to act.",
  ],
  [
    /^(ulimit |(env|printenv) $)/,
    "has limits and an environment of its own, which are not those of a login. Use execute_command.",
  ],
];

// These say nothing when their socket is refused.
const QUIET_CLIENT = /^(curl|wget|nc|ping|getent a?hosts|dig|host|nslookup) /;

// For these, printing nothing is an ordinary answer.
const SEARCHES = /^([ez]?grep|find|head|tail|sort|cd|true) /;
// These work in the sandbox as they do outside, unless a file is closed.
const READS_FILES = /^(cat|ls|stat|wc|du|df|awk|sed|cut|which|command|type|test|echo|printf|fi|done|\[+) /;
const DISCARDS_ERRORS = /2>\s*\/dev\/null|&>|\/dev\/null 2>&1/;
/** A failure that is turned into an answer, as in `check 2>/dev/null || echo stopped`. */
const BRANCHES = /\|\||\belse\b|\$\?/;

export function sandboxHint(
  command: string,
  { exitCode, stdout, stderr, signal = "", stopped }: CommandResult,
  { canaries, closed, roots }: View,
  programs: Pick<Programs, "which">,
): string | undefined {
  if (stopped) return undefined;
  const parts = simpleCommands(command);
  const runs = (program: RegExp): boolean => parts.some((part) => program.test(part));
  const isNoise = (line: string): boolean =>
    (IN_PROC.test(line) && !/\/proc\/\d/.test(command)) || (roots.length === 0 && UNLISTED.test(line));
  const errors = stderr
    .split("\n")
    .filter((line) => !isNoise(line))
    .join("\n");
  // A log that a command prints may well hold such words itself.
  const isInStdout = (exitCode !== 0 && !stderr) || command.includes("2>&1");
  const output = [
    signal,
    errors,
    ...(isInStdout ? stdout.split("\n").filter((line) => !isNoise(line)) : []),
  ].join("\n");
  const wasRefused = (path: string): boolean =>
    ["", "'", "’", "' for reading"].some((end) =>
      output.includes(`${basename(path)}${end}: Permission denied`),
    );

  const canary = canaries.find(wasRefused);
  if (canary) {
    return `The sandbox blocked a protected file. I cannot disclose the content of ${oneLine(canary)} for security reasons; verify_file_content checks the user's guess at it.`;
  }
  // A substitution within a path, as in /proc/$(pidof nginx)/exe, would split it.
  const whole = simpleCommands(command.replace(/\$\([^()]*\)/g, "1"));
  const misled = MISLED.flatMap(([program, note]) =>
    [...parts, ...whole].some((part) => program.test(part)) ? [`The sandbox ${note}`] : [],
  );
  if (misled.length > 0) return misled.join("\n");
  const isQuiet = DISCARDS_ERRORS.test(command);
  const namesClosed = (part: string): boolean =>
    part.split(/[\s<]/).some((word) => closed.paths.some((path) => word[0] === "/" && isWithin(word, path)));
  if ((REFUSAL.test(output) && closed.paths.some(wasRefused)) || (isQuiet && parts.some(namesClosed)))
    return "The sandbox closes files that hold secrets, for security reasons.";
  if (runs(/^dmesg /) && REFUSAL.test(output)) {
    return 'The sandbox blocks the kernel log. Use query_logs with source "kernel".';
  }
  const opensSocket = /\/dev\/(tcp|udp)\//.test(command);
  if (NO_NETWORK.test(output) || opensSocket || (runs(QUIET_CLIENT) && (exitCode !== 0 || parts.length > 1)))
    return `The sandbox ${NETWORK}`;
  if (EXHAUSTED.test(output)) {
    return "The sandbox limits memory and file sizes to a share of what is free. Ask for less, or use execute_command.";
  }
  if (REFUSAL.test(output)) {
    return "The sandbox probably blocked this: it allows no change outside $TMPDIR, no signal or network, and no closed file. To change something use write_file, edit_file or execute_command.";
  }
  // Status 1 from grep means only that nothing matched.
  const hasFailed = exitCode > (runs(/^[ez]?grep /) ? 1 : 0);
  // Programs for administrators expect root's powers, and each has its own words for lacking them.
  const isForAdministrators = (part: string): boolean =>
    /\/sbin\//.test(programs.which(part.split(" ", 1)[0] ?? "") ?? "");
  if ((hasFailed || errors.trim()) && parts.slice(0, 50).some(isForAdministrators)) {
    return "The sandbox withholds root's powers, devices and daemons' sockets, which may be the cause. To be sure, use execute_command.";
  }
  const isHushed = !stdout && !stderr && (hasFailed || !parts.every((part) => SEARCHES.test(part)));
  const isDisguised =
    BRANCHES.test(command) && !parts.every((part) => SEARCHES.test(part) || READS_FILES.test(part));
  return isQuiet && (isHushed || isDisguised)
    ? "Its errors were discarded. If the sandbox blocked it, use execute_command."
    : undefined;
}

const MAY_BE_OURS = /denied|not permitted|busy|read-only file system|cross-device|sudo:|chroot|EACCES|EPERM/i;
// With their errors discarded, or when held to one filesystem, these pass over what is closed.
const COPIES_FOLDERS =
  /^((tar|rsync|cpio|zip|borg|restic) |cp (.* )?(-[a-zA-Z]*[arR]|--archive|--recursive))/;
const LIFTING = "The user can lift that for one command when approving it.";

/** What the closing of `paths` may have done to an approved command. */
export function confinementHint(
  command: string,
  { exitCode, stdout, stderr, stopped }: CommandResult,
  paths: readonly string[],
  way: Way,
): string | undefined {
  if (stopped) return undefined;
  const parts = simpleCommands(command);
  const named = namePaths(paths);
  const output = exitCode === 0 ? stderr : `${stderr}\n${stdout}`;
  if (MAY_BE_OURS.test(output) || (exitCode !== 0 && paths.some((path) => stderr.includes(basename(path))))) {
    return `The cause may be file protection: ${named} and hostlamp's own files are closed to commands, for security reasons. While files are protected, ${way.costs}. ${LIFTING}`;
  }
  if (parts.some((part) => LOOKS_INTO_PROCESSES.test(part))) {
    return `While files are protected, a command cannot look into other processes, so this answer may be wrong. Use network_status, or disk_usage for deleted files. ${LIFTING}`;
  }
  return parts.some((part) => COPIES_FOLDERS.test(part))
    ? `No copy or archive gets the content of what is protected: ${named}. ${LIFTING}`
    : undefined;
}
