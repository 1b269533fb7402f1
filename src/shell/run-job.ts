import type { Job } from "../confine/launcher/job.ts";
import { type CommandResult, unconfinable } from "./command.ts";
import type { Launcher } from "./launcher.ts";
import type { Supervision, Supervisor } from "./supervisor.ts";

/** Runs a job to its end. A launcher that cannot confine it runs nothing, and that is an error. */
export async function runJob(
  job: Job,
  launcher: Launcher,
  supervisor: Supervisor,
  supervision: Supervision,
): Promise<CommandResult> {
  const launching = launcher.launch(job);
  const result = await supervisor.run(launcher.child, supervision);
  // A launcher that was stopped may be stuck on a dead mount, and never answer.
  const failure = result.stopped ? undefined : await launching;
  if (failure === undefined) return result;
  const cause = failure || result.stderr.trim() || `its launcher ended with status ${result.exitCode}`;
  throw unconfinable(cause);
}
