// Which running services read a file, for the reply to a change of it.

import { parseMounts } from "../../core/mountinfo.ts";
import { readFootprint, readPidsByService } from "../../host/processes/footprint.ts";
import { hasSystemd } from "../../host/systemd/systemctl.ts";
import { unitFilesOf } from "../../host/systemd/unit.ts";
import { namesInFolder, statOf } from "../host-files.ts";
import type { Sources } from "../sources.ts";
import { type ConfigFile, readConfiguration } from "./configuration.ts";
import { findService } from "./find.ts";
import { createServiceMap, unitLeads } from "./map.ts";
import { actionFor } from "./unread.ts";

export interface Reader {
  /** As `control_service` takes it. */
  readonly name: string;
  /** What makes it read them. */
  readonly action: "reload" | "restart";
  readonly paths: string[];
}

/** From /proc and the files alone, so that an edit which concerns no service starts no program. */
async function likelyReaders(
  sources: Sources,
  paths: readonly string[],
  isMeant: (file: ConfigFile) => boolean,
): Promise<{ units: string[]; hasContainers: boolean }> {
  const { host, signal } = sources;
  const inEtc = await namesInFolder(sources, "/etc");
  const units: string[] = [];
  let hasContainers = false;
  for (const [key = "", pids] of await readPidsByService(host, signal)) {
    if (/^[0-9a-f]{12}$/.test(key)) {
      // A mount's root is the part of the host's filesystem that a bind shows.
      const roots = parseMounts(host.read(`/proc/${pids[0]}/mountinfo`) ?? "").all.map(({ root }) => root);
      hasContainers ||= roots.some(
        (root) => root !== "/" && paths.some((path) => path.includes(root.replace(/\/\/deleted$/, ""))),
      );
    } else if (hasSystemd(host) && /^[^:]+\.service$/.test(key)) {
      const leads = unitLeads(host, key, unitFilesOf(host, key), readFootprint(host, pids.slice(0, 1)));
      const { files } = await readConfiguration(sources, leads, inEtc);
      if (files.some(isMeant)) units.push(key);
    }
  }
  return { units, hasContainers };
}

/** The running services that read any of these files, which must exist. */
export async function servicesThatRead(sources: Sources, paths: readonly string[]): Promise<Reader[]> {
  const stats = await Promise.all(paths.map((path) => statOf(sources, path)));
  const pathOf = ({ path, inode, changedMs }: ConfigFile): string | undefined =>
    paths.find(
      (one, index) =>
        one === path || (stats[index]?.ino === inode && Number(stats[index]?.mtimeMs) <= changedMs),
    );
  const { units, hasContainers } = await likelyReaders(sources, paths, (file) => pathOf(file) !== undefined);
  const map = createServiceMap(sources);
  const running = hasContainers ? (await map.containers()).containers.filter(({ pid }) => pid) : [];
  const found = [
    ...(await Promise.all(units.map((name) => findService(sources.host, name, sources.signal)))),
    ...running.map((container) => ({ container })),
  ];
  const readers = found.map(async (one): Promise<Reader[]> => {
    const { name, configuration } = await map.mapped(one);
    const files = (await configuration()).files.filter(pathOf);
    const read = files.flatMap((file) => pathOf(file) ?? []);
    return read.length > 0 ? [{ name, action: actionFor(one, files), paths: read }] : [];
  });
  return (await Promise.all(readers)).flat();
}
