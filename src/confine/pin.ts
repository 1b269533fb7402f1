import { type BigIntStats, closeSync } from "node:fs";
import { errnoOf, UserError } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import type { Verdict } from "./boundary.ts";
import { type Handle, takeHandle } from "./handle.ts";
import { nameBytes } from "./names.ts";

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

export function closedFileError(path: string): UserError {
  return new UserError(
    "forbidden",
    `I cannot disclose the content of ${oneLine(path)} for security reasons.`,
  );
}

export function refusal(
  path: string,
  verdict: Exclude<Verdict, "open">,
  roots: readonly string[],
): UserError {
  if (verdict !== "outside") return closedFileError(path);
  return new UserError("forbidden", oneLine(`${path} is outside the allowed folders: ${roots.join(", ")}.`));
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

/** The name exactly as given comes first, then the name that a listing showed with escapes. */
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
