import { realpath, stat } from "node:fs/promises";
import type { Boundary } from "../confine/boundary.ts";
import { explainSystemError, UserError } from "../core/errors.ts";
import { decodeName, nameBytes } from "../core/file-names.ts";
import { type Mount, mountAt } from "../core/mountinfo.ts";
import { oneLine } from "../core/text.ts";
import { BLOCK_BYTES } from "../core/units.ts";
import { type Filesystem, readFilesystemAt } from "./filesystems.ts";
import type { Host } from "./host.ts";
import { readMounts } from "./mounts.ts";

export interface Located {
  /** On an unresponsive mount, links beyond the mount point are not followed. */
  readonly realPath: string;
  readonly filesystem: Filesystem;
  /** The allocated size of what is not a folder. */
  readonly fileBytes?: number | undefined;
}

/** In a chroot, the table has no line for the filesystem that holds `/`. */
const UNLISTED_ROOT: Mount = {
  id: -1,
  parentId: -1,
  device: "",
  root: "/",
  mountPoint: "/",
  options: [],
  type: "unknown",
  source: "unknown",
  superOptions: [],
};

async function locate(host: Host, realPath: string): Promise<Located> {
  const table = readMounts(host);
  return {
    realPath,
    filesystem: await readFilesystemAt(host, table, mountAt(table.visible, realPath) ?? UNLISTED_ROOT),
  };
}

async function locateOnLinux(host: Host, boundary: Boundary, path: string): Promise<Located> {
  const nearest = await locate(host, boundary.mounts.locate(path));
  if (nearest.filesystem.state === "unresponsive") return nearest;
  await boundary.locate(path);
  const realPath = await realpath(path, "buffer").catch(() => realpath(nameBytes(path), "buffer"));
  // Located again, since the way there may have led through links on a remote mount, or set off an automount.
  const located = await locate(host, decodeName(realPath));
  const stats = await stat(realPath);
  return { ...located, fileBytes: stats.isDirectory() ? undefined : stats.blocks * BLOCK_BYTES };
}

async function locateOnMac(host: Host, path: string): Promise<Located> {
  const { macFilesystemOf, readMacFilesystems } = await import("./macos.ts");
  const filesystems = await readMacFilesystems(host);
  const realPath = await realpath(path);
  const filesystem = macFilesystemOf(filesystems, realPath);
  if (!filesystem) throw new UserError("unavailable", "df lists no filesystem on this host.");
  return { realPath, filesystem };
}

export function findFilesystemOf(host: Host, boundary: Boundary, path: string): Promise<Located> {
  return (host.platform === "linux" ? locateOnLinux(host, boundary, path) : locateOnMac(host, path)).catch(
    (error: unknown) => {
      throw explainSystemError(error, oneLine(path));
    },
  );
}
