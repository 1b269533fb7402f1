import type { NextCall } from "../report.ts";
import type { MappedService, MappedSources } from "../services/map.ts";

/** An error to follow: the line, and the service that wrote it. */
export interface Trail {
  readonly sources: MappedSources;
  readonly service: MappedService;
  readonly text: string;
}

/** What is true now of the thing that an error names. */
export interface Lead {
  readonly fact: string;
  /** True if the fact would cause the error again, and false if it shows that the cause is gone. */
  readonly holds?: boolean;
  /** The port, name or path, by which the setting that names it is found. */
  readonly subject?: string;
  /** The ids of findings that would explain it in turn. */
  readonly causedBy?: readonly string[];
  readonly next?: NextCall;
}
