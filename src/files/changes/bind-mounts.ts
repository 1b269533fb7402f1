import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { parseMounts } from "../../core/mountinfo.ts";
import { createPace } from "../../core/turns.ts";

function mentions(mountinfo: string, path: string): boolean {
  const name = `/${basename(path)}`;
  return parseMounts(mountinfo).all.some(({ root: source, mountPoint }) => {
    // The source is relative to its filesystem, which may be mounted anywhere. A false match only costs atomicity.
    return mountPoint === path || (source.endsWith(name) && (path.endsWith(source) || source.endsWith(path)));
  });
}

/** Whether the file is one end of a bind mount, here or in a container, which would go on seeing a replaced file. */
export async function isBindMounted(path: string): Promise<boolean> {
  const namespaces = new Set<string>();
  const processes = ["self", ...readdirSync("/proc").filter((name) => /^\d/.test(name))];
  const pace = createPace();
  for (const pid of processes) {
    await pace();
    try {
      const namespace = readlinkSync(`/proc/${pid}/ns/mnt`);
      if (namespaces.has(namespace)) continue;
      if (mentions(readFileSync(`/proc/${pid}/mountinfo`, "utf8"), path)) return true;
      namespaces.add(namespace);
    } catch {
      // The process has ended, or is another user's.
    }
  }
  return false;
}
