import type { Programs } from "../core/programs.ts";
import type { Files } from "../files/files.ts";
import type { Work } from "../files/work.ts";
import type { Host } from "../host/host.ts";

/** What diagnosis sees the host through, for the length of one call. */
export interface Sources extends Work {
  readonly host: Host;
  readonly files: Files;
  readonly programs: Programs;
}
