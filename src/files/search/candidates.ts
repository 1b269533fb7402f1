import { dirname, join } from "node:path";
import type { Boundary } from "../../confine/boundary.ts";
import { takeHandle } from "../../confine/handle.ts";
import { type Pinned, pinIfOpen } from "../../confine/pin.ts";
import { passOver } from "../../core/errors.ts";
import { decodeRawName, rawPath } from "../../core/file-names.ts";

/** Checks the raw names that ripgrep prints, which are relative to the folder. */
export interface Candidates {
  isInOpenFolder(name: string): boolean;
  /** False for a name that was reached through a folder swapped for a link during the walk. */
  isInsideRoots(name: string): boolean;
  /** Gives nothing for a file that is closed, gone or unreadable, and leaves no trace of which it was. */
  read<T>(name: string, use: (file: Pinned) => Promise<T>): Promise<T | undefined>;
  /** Like `read`, for a name that is known to be a link. */
  follow<T>(name: string, use: (file: Pinned) => Promise<T>): Promise<T | undefined>;
}

export function createCandidates(boundary: Boundary, folder: Pinned): Candidates {
  const { mounts } = boundary;
  const judge = boundary.judgeBelow(folder.realPath);
  const pinnedPath = (name: string): Buffer => rawPath(folder.pinnedPath, name);
  const realPath = (name: string): string => join(folder.realPath, decodeRawName(name));
  // Names come a folder at a time.
  let last = { parent: "", isOpen: false };

  const candidates: Candidates = {
    isInOpenFolder(name) {
      const parent = name.slice(0, name.lastIndexOf("/"));
      if (parent !== last.parent) last = { parent, isOpen: judge(realPath(parent)) === "open" };
      return last.isOpen;
    },
    isInsideRoots(name) {
      if (boundary.roots.length === 0) return true;
      try {
        const handle = takeHandle(pinnedPath(name));
        handle.close();
        return judge(handle.realPath) !== "outside";
      } catch {
        return false;
      }
    },
    async read(name, use) {
      let file: Pinned | undefined;
      try {
        const path = realPath(name);
        const isRemote = mounts.table().remoteOf(path) !== undefined;
        file = pinIfOpen(boundary, { path, via: pinnedPath(name), kind: "file", isRemote });
        return await use(file);
      } catch (error) {
        return passOver(error);
      } finally {
        file?.close();
      }
    },
    async follow(name, use) {
      const place = await boundary.locate(realPath(name)).catch(() => undefined);
      const isSafe = place && candidates.isInsideRoots(dirname(name));
      return isSafe ? candidates.read(name, use) : undefined;
    },
  };
  return candidates;
}
