// What a folder holds, where something is expected in it.
import { basename, dirname, join } from "node:path";
import { likelyTypo } from "../../core/nearest.ts";
import { someOf } from "../../core/text.ts";
import { listFolder, namesInFolder, readFstab, statOf, whyClosed } from "../host-files.ts";
import { stepsTo } from "../rights.ts";
import type { Sources } from "../sources.ts";
import type { Lead, Trail } from "./lead.ts";

/** An interpreter or the loader has not found a module or a library. */
export const NO_MODULE =
  /(?:no module named|cannot find (?:module|package)|cannot load such file --|can't locate|shared libraries:) ['"]?([\w.-]+)/i;
const MOST_NAMES = 6;
const MOST_FOLDERS = 200;

/** The same path with one part spelt a little differently, if that holds something. */
async function fullerTwin(sources: Sources, path: string): Promise<string | undefined> {
  for (const step of stepsTo(path).slice(1)) {
    const others = (await namesInFolder(sources, dirname(step))).filter((name) => name !== basename(step));
    const near = likelyTypo(basename(step), others);
    const twin = near && join(dirname(step), near, path.slice(step.length));
    if (twin && (await namesInFolder(sources, twin)).length > 0) return twin;
  }
  return undefined;
}

/** It holds if the folder is empty for a reason: something is mounted over it, or another was meant. */
export async function describeFolder(sources: Sources, path: string): Promise<Lead | undefined> {
  if (!(await statOf(sources, path))?.isDirectory() || whyClosed(sources, path)) return undefined;
  const listed = await listFolder(sources, path);
  if (!listed) return undefined;
  const names = listed.filter((name) => name !== "lost+found");
  if (names.length > 0) return { fact: `${path} holds ${someOf(names.slice(0, MOST_NAMES), names.length)}` };
  const mount = sources.files.boundary.mounts.table().mountOf(path);
  const entry = (await readFstab(sources)).entries.find(({ mountPoint }) => mountPoint === path);
  const listing = entry ? ` /etc/fstab has: ${entry.source} ${path} ${entry.type}` : "";
  if (mount?.mountPoint === path)
    return {
      fact: `${path} is empty: a ${mount.type} filesystem is mounted on it, which hides whatever lies underneath.${listing}`,
      holds: true,
    };
  if (entry) return { fact: `${path} is empty, and nothing is mounted on it.${listing}`, holds: true };
  const twin = await fullerTwin(sources, path);
  return twin
    ? { fact: `${path} is empty, but ${twin} is not`, holds: true, subject: path }
    : { fact: `${path} is empty` };
}

/** Looks for the module around the service's own program, where another version or layout may have left it. */
export async function followModule({ sources, service, text }: Trail): Promise<Lead[]> {
  const wanted = NO_MODULE.exec(text)?.[1]?.split(".")[0];
  if (!wanted || !("unit" in service.found)) return [];
  const { command = "", workingDirectory } = service.found.unit;
  const words = command.split(" ");
  const homes = [workingDirectory ?? "", ...words.map((word) => dirname(word).replace(/\/s?bin$/, ""))];
  const folders = [...new Set(homes.filter((path) => /^\/(opt|srv|home|var|usr\/local)\/./.test(path)))];
  const program = await sources.files.boundary.locate(words[0] ?? "").catch(() => undefined);
  const runs = program ? `, and the service runs ${program.realPath}` : "";
  const searched = folders.join(" or ");
  for (let index = 0; index < Math.min(folders.length, MOST_FOLDERS); index++) {
    const folder = folders[index] as string;
    const names = await namesInFolder(sources, folder);
    const found = names.find((name) => name.split(".")[0] === wanted);
    if (found)
      return [
        {
          fact: `${wanted} is installed at ${join(folder, found)}, where it is not looked for${runs}`,
          holds: true,
        },
      ];
    folders.push(
      ...names
        .filter((name) => !/^\.git$|^__|\.[a-z]+$/.test(name) || name === ".venv")
        .map((name) => join(folder, name)),
    );
  }
  return searched && folders.length <= MOST_FOLDERS
    ? [{ fact: `${wanted} is not installed under ${searched}${runs}` }]
    : [];
}
