import { join } from "node:path";
import { groupBy } from "../core/collections.ts";
import { type Mount, type MountInfo, mountAt } from "../core/mountinfo.ts";
import { isWithin } from "../core/paths.ts";

/** Where paths lie among the mounts. It touches no file. */
export interface MountTable {
  readonly all: readonly Mount[];
  /** Mounts served by another machine or a process, which may never answer. */
  readonly remote: readonly Mount[];
  mountOf(realPath: string): Mount | undefined;
  /** The mount point of the remote mount that holds the path. */
  remoteOf(realPath: string): string | undefined;
  /** The other paths at which second mounts show this file or folder. */
  aliasesOf(realPath: string): string[];
  /** Those, and the mount points that show only some part of the folder. */
  exposuresOf(realPath: string): string[];
}

const REMOTE_TYPE = /^(?:nfs4?|cifs|smb3|ceph|glusterfs|lustre|afs|9p|autofs|fuse(?:\..+)?)$/;

export function mountTable({ visible }: MountInfo): MountTable {
  const all = [...visible.values()];
  const remote = all.filter(({ type }) => REMOTE_TYPE.test(type));
  const byDevice = groupBy(all, ({ device }) => device);
  const mountOf = (path: string): Mount | undefined => mountAt(visible, path);

  function elsewhere(path: string, includesParts: boolean): string[] {
    const own = mountOf(path);
    const siblings = byDevice.get(own?.device ?? "") ?? [];
    if (!own || siblings.length < 2) return [];
    const inner = join(own.root, path.slice(own.mountPoint.length));
    return siblings.flatMap((other) => {
      if (other === own) return [];
      if (!isWithin(inner, other.root))
        return includesParts && isWithin(other.root, inner) ? [other.mountPoint] : [];
      const alias = join(other.mountPoint, inner.slice(other.root.length));
      return mountOf(alias) === other ? [alias] : [];
    });
  }

  return {
    all,
    remote,
    mountOf,
    remoteOf(path) {
      const mount = remote.length > 0 ? mountOf(path) : undefined;
      return mount && REMOTE_TYPE.test(mount.type) ? mount.mountPoint : undefined;
    },
    aliasesOf: (path) => elsewhere(path, false),
    exposuresOf: (path) => elsewhere(path, true),
  };
}
