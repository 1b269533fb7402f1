import { FILE_LIMITS } from "../../core/limits/files.ts";
import type { Job } from "./protocol.ts";
import { type Slice, scan } from "./scan.ts";
import { loadSyscalls } from "./syscalls.ts";

const SLICE: Slice = {
  entries: FILE_LIMITS.sizeSliceEntries,
  ms: FILE_LIMITS.sizeSliceMs,
  listsLargeFolders: true,
};

const syscalls = loadSyscalls();
process.on("message", (job: Job) => scan(syscalls, job, SLICE, (report) => process.send?.(report)));
