import type { Guarded } from "../../confine/launcher/job.ts";
import type { Argv, Environment } from "../../core/programs.ts";
import type { CommandResult } from "../command.ts";
import type { Supervision } from "../supervisor.ts";

export interface Start {
  readonly argv: Argv;
  readonly cwd: string;
  readonly env: Environment;
}

/** One means of keeping protected files from an approved command. */
export interface Way {
  /** Completes "Protected files are closed to commands by …". */
  readonly name: string;
  /** What else stops working, for the hint on a failed command. */
  readonly costs: string;
  readonly user?: string;
  /** Throws a `UserError`, having run nothing, if the files would not be closed. */
  run(start: Start, guarded: Guarded, supervision: Supervision): Promise<CommandResult>;
  close?(): Promise<void>;
}
