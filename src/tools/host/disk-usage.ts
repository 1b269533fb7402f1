import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { lines, oneLine, someOf } from "../../core/text.ts";
import { bytes, count } from "../../core/units.ts";
import { readFilesystems } from "../../host/filesystems.ts";
import type { Contents } from "../../host/folder-contents.ts";
import { poolOf, readPools } from "../../host/zfs.ts";
import { defineTool } from "../tool.ts";
import {
  filesystemSchema,
  placeOf,
  poolSchema,
  type ReportedFilesystem,
  reportFilesystem,
  sharingNotes,
} from "./get-disk-space.ts";
import { type Row, section } from "./wording.ts";

const file = z.object({ path: z.string(), bytes: z.number() });
const folder = file.extend({ files: z.number() });
const somePaths = z.object({ total: z.number(), paths: z.array(z.string()) });

const contentsSchema = folder.extend({
  isComplete: z.boolean(),
  totalFolders: z.number(),
  folders: z.array(folder),
  hotspots: z.array(folder),
  crowded: z.array(folder),
  largestFiles: z.array(file),
  deleted: z.object({
    total: z.number(),
    bytes: z.number(),
    files: z.array(
      file.extend({
        pid: z.number(),
        process: z.string(),
        fd: z.number(),
        unit: z.string().optional(),
        holders: z.number(),
      }),
    ),
    unreadableProcesses: z.number(),
  }),
  unexplainedBytes: z.number().optional(),
  unreadable: somePaths,
  notEntered: somePaths,
});

function folderRow({ path, bytes: size, files }: Contents["folders"][number]): Row {
  return [bytes(size), `${oneLine(path)} (${count(files, "file")})`];
}

function renderDeleted({ total, bytes: size, files }: Contents["deleted"]): string | undefined {
  return section(
    `${bytes(size)} is held by ${count(total, "deleted file")} still open, and comes back when the process closes it or is restarted`,
    files.map(({ path, bytes: held, pid, process, fd, unit, holders }) => [
      bytes(held),
      oneLine(
        `${path}, held by ${someOf([`${process} (pid ${pid}, fd ${fd}${unit ? `, ${unit}` : ""})`], holders)}`,
      ),
    ]),
  );
}

function renderContents(contents: Contents): string {
  const { path, isComplete, totalFolders, folders, deleted, unexplainedBytes, unreadable, notEntered } =
    contents;
  const list = ({ paths, total }: Contents["unreadable"]): string => oneLine(someOf(paths, total));
  return lines(
    `Total in ${oneLine(path)}: ${isComplete ? "" : "at least "}${bytes(contents.bytes)} allocated, ${count(contents.files, "file")}.`,
    !isComplete &&
      "It is too large to measure in one call, so all figures are partial. Measure a folder within it.",
    renderDeleted(deleted),
    section("Most files (inodes are running out)", contents.crowded.map(folderRow)),
    section(
      totalFolders > folders.length
        ? `Largest ${folders.length} of ${count(totalFolders, "folder")}`
        : "Folders",
      folders.map(folderRow),
    ),
    section("Deeper down, the space is mostly in", contents.hotspots.map(folderRow)),
    section(
      "Largest files",
      contents.largestFiles.map((entry) => [bytes(entry.bytes), oneLine(entry.path)]),
    ),
    unexplainedBytes !== undefined &&
      `${bytes(unexplainedBytes)} of the used space is not found here: it may be in snapshots, metadata, folders not read, or under a mount point.`,
    unreadable.total > 0 &&
      `Not counted, since this account cannot read ${count(unreadable.total, "folder")}: ${list(unreadable)}.`,
    notEntered.total > 0 && `Not entered (other mounts or subvolumes): ${list(notEntered)}.`,
    deleted.unreadableProcesses > 0 &&
      `Without root, ${count(deleted.unreadableProcesses, "process", "processes")} could not be checked for deleted files.`,
  );
}

/** Drops the last row of the longest list until the reply fits. */
function fitReply(contents: Contents): Contents {
  const { folders, hotspots, crowded, largestFiles, deleted, unreadable, notEntered } = contents;
  const lists = [folders, hotspots, crowded, largestFiles, deleted.files, unreadable.paths, notEntered.paths];
  const room = (list: unknown[]): number => JSON.stringify(list.slice(1)).length;
  while (Buffer.byteLength(renderContents(contents)) > CALL_LIMITS.replyBytes - 600) {
    const [longest = []] = lists.sort((a, b) => room(b) - room(a));
    if (longest.length < 2) break;
    longest.pop();
  }
  return contents;
}

function renderFilesystem(path: string, filesystem: ReportedFilesystem): string {
  const {
    source,
    type,
    totalBytes,
    usedBytes = 0,
    availableBytes = 0,
    reservedBytes,
    usedPercent,
    inodes,
  } = filesystem;
  return lines(
    `${oneLine(`${path} is on ${source} (${type})`)}, mounted on ${placeOf(filesystem)}.`,
    totalBytes !== undefined &&
      `${bytes(totalBytes)} total, ${bytes(usedBytes)} used (${usedPercent}%), ${bytes(availableBytes)} available` +
        `${reservedBytes ? `, ${bytes(reservedBytes)} reserved` : ""}.` +
        (inodes ? ` ${count(inodes.used, "inode")} used (${inodes.usedPercent}%).` : ""),
  );
}

export const diskUsage = defineTool({
  name: "disk_usage",
  description:
    "What fills a disk: the largest folders and files under path (default /), with depth 1 or more. Without depth, its free space.",
  access: "read",
  masksItself: true,
  input: z.object({
    path: z.string().default("/"),
    depth: z.int().min(0).max(HOST_LIMITS.sizeDepth).default(0),
  }),
  paths: ["path"],
  reportsDeadMounts: true,
  output: z.object({
    path: z.string(),
    filesystem: filesystemSchema,
    zfsPools: z.array(poolSchema),
    /** The allocated size, where the path is a file. */
    fileBytes: z.number().optional(),
    contents: contentsSchema.optional(),
  }),
  async run({ path, depth }, context) {
    const { host, files } = context;
    const { findFilesystemOf } = await import("../../host/path-filesystem.ts");
    const located = await findFilesystemOf(host, files.boundary, path);
    const { type, state } = located.filesystem;
    const pools =
      type === "zfs" ? await readPools(context, await readFilesystems(host, (other) => other === type)) : [];
    const measures = depth > 0 && state !== "unresponsive" && located.fileBytes === undefined;
    return {
      path,
      filesystem: reportFilesystem(located.filesystem),
      zfsPools: pools.filter(({ name }) => name === poolOf(located.filesystem)),
      fileBytes: files.boundary.judge(located.realPath) === "open" ? located.fileBytes : undefined,
      contents: measures
        ? fitReply(
            await (await import("../../host/folder-contents.ts")).measureContents(located, depth, context),
          )
        : undefined,
    };
  },
  render({ path, filesystem, zfsPools, fileBytes, contents }) {
    const hint = filesystem.state === "ok" && "With depth=1, this shows what fills a folder.";
    const file = fileBytes !== undefined && `It is a file, with ${bytes(fileBytes)} allocated.`;
    return lines(
      renderFilesystem(path, filesystem),
      sharingNotes([filesystem], zfsPools),
      contents ? renderContents(contents) : file || hint,
    );
  },
});
