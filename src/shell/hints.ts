import { basename } from "node:path";
import type { Way } from "../confine/commands/ways.ts";
import { oneLine } from "../core/text.ts";
import type { CommandResult } from "./command.ts";

const NETWORK_HINT = "blocks the network and DNS. Use network_status, or execute_command.";
const REFUSAL =
  /Permission denied|Operation not permitted|Function not implemented|Invalid cross-device link|EACCES|EPERM|superuser|no new privileges/i;
const NO_NETWORK =
  /resolve host|name resolution|Name or service not known|(?:couldn't|could not|cannot|failed to|unable to) connect|connect to the docker|socket: |EAI_AGAIN/i;
const EXHAUSTED =
  /SIGXFSZ|File size limit exceeded|File too large|Cannot allocate memory|memory exhausted|MemoryError|out of memory/i;

const ASKS_FOR_HOLDERS = /\b(ss|netstat)\s[^|;&]*(-[a-z]*p|--pro)|\b(lsof|fuser)\b/;

interface Hint {
  readonly command?: RegExp;
  readonly output?: RegExp;
  readonly text: string;
}

/** The first that fits is given. */
const HINTS: readonly Hint[] = [
  {
    command: /\b(systemctl|service|docker|podman|busctl|loginctl|hostnamectl|timedatectl)\s/,
    output: /\bbus\b|socket|daemon|not been booted|Permission denied/i,
    text: "blocks every daemon's socket. Use service_status to look, and control_service or execute_command to act.",
  },
  {
    command: /\bdmesg\b/,
    output: REFUSAL,
    text: 'blocks the kernel log. Use query_logs with source "kernel".',
  },
  { output: NO_NETWORK, text: NETWORK_HINT },
  { output: EXHAUSTED, text: "limits memory and file sizes. Ask for less, or use execute_command." },
  {
    output: REFUSAL,
    text:
      "probably blocked this: it allows no change outside $TMPDIR, no signal or network, and no closed file. " +
      "To change something use write_file, edit_file or execute_command.",
  },
  {
    command: ASKS_FOR_HOLDERS,
    text: "hides which process holds a socket or file. Use network_status, or disk_usage for deleted files.",
  },
];

// These say nothing when their socket is refused.
const QUIET_CLIENT = /\b(curl|wget|nc|ping|getent a?hosts|dig|host|nslookup)\s/;

/** The kernel does not tell what it refused, so this goes by what the command said. */
export function sandboxHint(
  command: string,
  { exitCode, stdout, stderr, signal = "", stopped }: CommandResult,
  protectedPaths: readonly string[],
): string | undefined {
  if (stopped) return undefined;
  // A log that a command prints may well hold such words itself.
  const output = exitCode !== 0 || command.includes("2>&1") ? signal + stderr + stdout : stderr;
  const refused = protectedPaths.find((path) => output.includes(`${basename(path)}: Permission denied`));
  if (refused) {
    return `The sandbox blocked a protected file. I cannot disclose the content of ${oneLine(refused)} for security reasons; verify_file_content checks the user's guess at it.`;
  }
  const hint = HINTS.find(
    (hint) => (hint.command?.test(command) ?? true) && (hint.output?.test(output) ?? true),
  );
  if (hint) return `The sandbox ${hint.text}`;
  if (exitCode !== 0 && QUIET_CLIENT.test(command)) return `The sandbox ${NETWORK_HINT}`;
  // Status 1 from grep means only that nothing matched.
  const isHushed =
    exitCode > (command.includes("grep") ? 1 : 0) && !output && /2>\s*\/dev\/null|&>/.test(command);
  return isHushed ? "Its errors were discarded. If the sandbox blocked it, use execute_command." : undefined;
}

const MAY_BE_OURS =
  /denied|not permitted|busy|read-only file system|cross-device|no such file|unable to|cannot|sudo:|EACCES|EPERM/i;
const ABSENT = /no such file/i;
// These succeed in silence, without the files that they were kept from.
const COPIES_FOLDERS = /\b(tar|rsync|cpio)\s|\bcp\s+(-\S+\s+)*-[a-zA-Z]*[arR]/;

/** What the protection of `paths` may have done to an approved command. */
export function confinementHint(
  command: string,
  { exitCode, stdout, stderr, stopped }: CommandResult,
  paths: readonly string[],
  way: Way,
): string | undefined {
  const [first = "", ...others] = paths;
  const named = oneLine(first) + (others.length > 0 ? ` and ${others.length} more` : "");
  // A protected folder seems empty, but any other missing file is simply missing.
  const mayBeOurs = (line: string): boolean =>
    MAY_BE_OURS.test(line) && (!ABSENT.test(line) || paths.some((path) => line.includes(basename(path))));
  const output = exitCode === 0 ? stderr : `${stderr}\n${stdout}`;
  if (stopped) return undefined;
  if (output.split("\n").some(mayBeOurs)) {
    return `The cause may be file protection: ${named} and hostlamp's own files are closed to commands, for security reasons. While files are protected, ${way.costs}.`;
  }
  if (ASKS_FOR_HOLDERS.test(command)) {
    return "While files are protected, a command cannot see which process holds a socket or file. Use network_status, or disk_usage for deleted files.";
  }
  return COPIES_FOLDERS.test(command)
    ? `No copy or archive gets the content of what is protected: ${named}.`
    : undefined;
}
