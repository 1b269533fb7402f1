import { fstatSync } from "node:fs";
import { isSameInode } from "../../confine/entries.ts";
import { AT_FDCWD } from "../../confine/kernel/fcntl.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import type { Root } from "./protocol.ts";
import type { Syscalls } from "./syscalls.ts";

/** The open folders from the measured one down to the one in hand. Each is opened from its parent, never through a link. */
export interface FolderChain {
  /** A descriptor that stays open until the next call. */
  descend(path: string): number | "gone" | "unreadable";
  close(): void;
}

export function openChain(syscalls: Syscalls, root: Root): FolderChain {
  const chain: { name: string; fd: number }[] = [];
  const closeFrom = (level: number): void => {
    for (const { fd } of chain.splice(level)) syscalls.close(fd);
  };
  return {
    descend(path) {
      const names = path.split("/");
      if (names.length > HOST_LIMITS.sizeNesting) return "unreadable";
      let shared = 0;
      while (shared < names.length && chain[shared]?.name === names[shared]) shared++;
      closeFrom(shared);
      for (const name of names.slice(shared)) {
        const parent = chain.at(-1);
        const fd = parent
          ? syscalls.openFolder(parent.fd, name)
          : syscalls.openFolder(AT_FDCWD, root.realPath);
        if (fd < 0) return parent && syscalls.wasMissing() ? "gone" : "unreadable";
        chain.push({ name, fd });
        if (!parent && !isSameInode(root, fstatSync(fd, { bigint: true }))) {
          closeFrom(0);
          return "unreadable";
        }
      }
      return chain.at(-1)?.fd ?? "unreadable";
    },
    close: () => closeFrom(0),
  };
}
