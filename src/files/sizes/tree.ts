import { HOST_LIMITS } from "../../core/limits/host.ts";
import { type Findings, rank, type SizedFile, type Tally } from "./protocol.ts";

/** A folder with all that lies below it. */
export interface Folder {
  readonly path: string;
  readonly parent: Folder | undefined;
  readonly children: Folder[];
  bytes: number;
  files: number;
  folders: number;
}

export interface SizeTree {
  readonly root: Folder;
  readonly largest: SizedFile[];
  readonly unreadable: Set<string>;
  readonly notEntered: string[];
  add(findings: Findings): void;
  /** The folders and hard links held in memory. */
  heldCount(): number;
}

export function createTree(): SizeTree {
  const newFolder = (path: string, parent?: Folder): Folder => ({
    path,
    parent,
    children: [],
    bytes: 0,
    files: 0,
    folders: 0,
  });
  const root = newFolder("");
  const byPath = new Map([["", root]]);
  const linksSeen = new Set<number | string>();
  const largest: SizedFile[] = [];
  const unreadable = new Set<string>();
  const notEntered: string[] = [];

  function folderAt(path: string): Folder {
    let folder = byPath.get(path);
    if (!folder) {
      const parent = folderAt(path.slice(0, path.lastIndexOf("/")));
      folder = newFolder(path, parent);
      parent.children.push(folder);
      byPath.set(path, folder);
      for (let above: Folder | undefined = parent; above; above = above.parent) above.folders++;
    }
    return folder;
  }

  function addTally({ path, bytes, files, linked = [] }: Tally): void {
    for (const file of linked) {
      if (linksSeen.has(file.key)) continue;
      linksSeen.add(file.key);
      bytes += file.bytes;
      files++;
      if (file.bytes > (largest[HOST_LIMITS.sideListRows - 1]?.bytes ?? 0)) {
        rank(largest, { path: `${path}/${file.name}`, bytes: file.bytes }, HOST_LIMITS.sideListRows);
      }
    }
    for (let folder: Folder | undefined = folderAt(path); folder; folder = folder.parent) {
      folder.bytes += bytes;
      folder.files += files;
    }
  }

  return {
    root,
    largest,
    unreadable,
    notEntered,
    add(findings) {
      for (const tally of findings.tallies) addTally(tally);
      for (const file of findings.largest) rank(largest, file, HOST_LIMITS.sideListRows);
      for (const path of findings.unreadable) unreadable.add(path);
      for (const path of findings.notEntered) notEntered.push(path);
    },
    heldCount: () => byPath.size + linksSeen.size,
  };
}

/** A folder stands out when it holds this much of the whole, beyond what stands out within it. */
const NOTABLE_SHARE = 0.1;

/** The `limit` largest folders from one to `depth` levels down, and how many there are. */
export function largestFolders(root: Folder, depth: number, limit: number): { top: Folder[]; total: number } {
  const top: Folder[] = [];
  let total = 0;
  const visit = (parent: Folder, level: number): void => {
    for (const folder of parent.children) {
      total++;
      rank(top, folder, limit);
      if (level < depth) visit(folder, level + 1);
    }
  };
  visit(root, 1);
  return { top, total };
}

/** The deepest folders that hold a notable share, at any depth: where someone who kept descending would end up. */
export function hotspots(root: Folder, weight: (folder: Folder) => number): Folder[] {
  const threshold = Math.max(1, weight(root) * NOTABLE_SHARE);
  const found: { folder: Folder; own: number }[] = [];
  const explain = (folder: Folder): number => {
    let explained = 0;
    for (const child of folder.children) if (weight(child) >= threshold) explained += explain(child);
    const own = weight(folder) - explained;
    if (own < threshold || folder === root) return explained;
    found.push({ folder, own });
    return weight(folder);
  };
  explain(root);
  return found.sort((a, b) => b.own - a.own).map(({ folder }) => folder);
}
