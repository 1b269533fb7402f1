import { type BigIntStats, closeSync, readSync } from "node:fs";
import { errnoOf, UserError } from "../core/errors.ts";
import { nameBytes } from "../core/file-names.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { oneLine } from "../core/text.ts";
import { entryAt, type FileIdentity, isSameInode } from "./entries.ts";
import { type Handle, takeHandle } from "./handle.ts";

/** `outside` is beyond every root. `secret` and `protected` are the two classes of closed file. */
export type Verdict = "open" | "outside" | "secret" | "protected";

/** Judges a real path, and with `identity` also the file under any other name. */
export type Judge = (realPath: string, identity?: FileIdentity) => Verdict;

export interface Rules {
  readonly judge: Judge;
  readonly roots: readonly string[];
}

/** A file or folder that passed the boundary, held open so that no rename or link can swap it. */
export interface Pinned {
  readonly realPath: string;
  /** Open for reading. */
  readonly fd: number;
  /** Reaches this very file or folder; a folder's entries are `${pinnedPath}/NAME`. */
  readonly pinnedPath: string;
  readonly stats: BigIntStats;
  /** On a network or FUSE mount, where any synchronous read could stall the process. */
  readonly isRemote: boolean;
  close(): void;
}

export function refusal(
  path: string,
  verdict: Exclude<Verdict, "open">,
  roots: readonly string[],
): UserError {
  const message =
    verdict === "outside"
      ? `${path} is outside the allowed folders: ${roots.join(", ")}.`
      : `I cannot disclose the content of ${path} for security reasons.`;
  return new UserError("forbidden", oneLine(message));
}

export function kindOf(stats: BigIntStats): "file" | "folder" | "link" | "fifo" | "socket" | "device" {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "folder";
  if (stats.isSymbolicLink()) return "link";
  if (stats.isFIFO()) return "fifo";
  return stats.isSocket() ? "socket" : "device";
}

export function requireKind(path: string, stats: BigIntStats, wanted: "file" | "folder"): void {
  const kind = kindOf(stats);
  if (kind === wanted) return;
  const advice = { file: " Read it with get_file_content.", folder: " List it with list_directory." };
  const problem = `is a ${kind === "fifo" ? "FIFO" : kind}, not a ${wanted === "file" ? "regular file" : wanted}.`;
  throw new UserError(
    "invalid_input",
    `${oneLine(path)} ${problem}${kind === "file" || kind === "folder" ? advice[kind] : ""}`,
  );
}

/** Tries the name as given, and then with the escapes undone that a listing uses for unprintable names. */
function takeAsTyped(path: string | Buffer): Handle {
  try {
    return takeHandle(path);
  } catch (error) {
    if (errnoOf(error) !== "ENOENT" || typeof path !== "string" || !path.includes("\\")) throw error;
    return takeHandle(nameBytes(path));
  }
}

/** Opens what `path` leads to for reading, unless `admit`, which sees the very same file, throws. */
export function pin(path: string | Buffer, isRemote: boolean, admit: (handle: Handle) => void): Pinned {
  const handle = takeAsTyped(path);
  try {
    admit(handle);
    const { fd, pinnedPath } = handle.open();
    return {
      realPath: handle.realPath,
      stats: handle.stats,
      fd,
      pinnedPath,
      isRemote,
      close: () => closeSync(fd),
    };
  } finally {
    handle.close();
  }
}

/** Runs `use`, then closes the file. */
export async function using<T>(pinned: Pinned, use: (pinned: Pinned) => T | Promise<T>): Promise<T> {
  try {
    return await use(pinned);
  } finally {
    pinned.close();
  }
}

const HEAD_BYTES = 64;
// How key files begin: PEM armour, what `openssl pkcs12` and `openssl x509 -text` print before it, and PuTTY's form.
const KEY_FILE_BEGINS = /^\ufeff?\s*(?:-----BEGIN |Bag Attributes|Certificate:\r?\n|PuTTY-User-Key-File-\d)/;
const PRIVATE_PART =
  /^\ufeff?[ \t]*(?:-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d)/m;

function head(fd: number, length: number): string {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.toString("utf8", 0, readSync(fd, buffer, 0, length, 0));
}

/** Whether the file is a private key, alone or with its certificates. A key quoted in another file is only masked. */
export function isPrivateKey({ fd, stats }: Pinned): boolean {
  // Files in /proc report no size, and reading some of them consumes their content.
  if (stats.size === 0n) return false;
  return KEY_FILE_BEGINS.test(head(fd, HEAD_BYTES)) && PRIVATE_PART.test(head(fd, FILE_LIMITS.keyFileBytes));
}

/** False for a container's file that was reached through /proc/PID/root: on the host, its path names another file. */
function isAt(realPath: string, identity: FileIdentity): boolean {
  return isSameInode(identity, entryAt(realPath) ?? entryAt(nameBytes(realPath)));
}

/** The verdict on a held file, and on the path by which it was reached. */
function judgeHeld({ judge, roots }: Rules, path: string, { realPath, stats }: Handle): Verdict {
  const verdict = judge(realPath, stats);
  if (verdict !== "open" || path === realPath) return verdict;
  if (roots.length > 0 && !isAt(realPath, stats)) return "outside";
  // A link that bears a secret's name, as dotfile managers make them, leads to a secret.
  return judge(path) === "secret" ? "secret" : "open";
}

export interface PinRequest {
  /** The path as the caller knows it. */
  readonly path: string;
  /** Another way to the same file, such as through a pinned folder. */
  readonly via?: Buffer;
  readonly kind: "file" | "folder";
  readonly isRemote: boolean;
}

/** The guarded open: takes hold of the file, judges that very file, opens it, and refuses a private key. */
export function pinIfOpen(rules: Rules, { path, via, kind, isRemote }: PinRequest): Pinned {
  const pinned = pin(via ?? path, isRemote, (handle) => {
    const verdict = judgeHeld(rules, path, handle);
    if (verdict !== "open") throw refusal(path, verdict, rules.roots);
    requireKind(path, handle.stats, kind);
  });
  try {
    if (kind === "file" && isPrivateKey(pinned)) throw refusal(path, "secret", rules.roots);
    return pinned;
  } catch (error) {
    pinned.close();
    throw error;
  }
}
