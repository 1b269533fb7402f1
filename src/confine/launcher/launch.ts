/** hostlamp's side of the launcher: how one is started and given its job. */
import { existsSync } from "node:fs";
import type { Duplex } from "node:stream";
import { messageOf, UserError } from "../../core/errors.ts";
import { entryPath } from "../../core/package.ts";
import type { Argv } from "../../core/programs.ts";
import { type Job, READY, type Start } from "./job.ts";

export function unconfinable(cause: string): UserError {
  return new UserError("unavailable", `The command was not run, since it could not be confined: ${cause}.`, {
    cause,
  });
}

/** The bare cause of an `unconfinable` error, or else the error's message. */
export function causeOf(error: unknown): string {
  return error instanceof Error && typeof error.cause === "string" ? error.cause : messageOf(error);
}

/** Starts one of hostlamp's small Node programs. */
export function entryStart(name: string): Start {
  // SIGUSR1 opens Node's inspector. With its address unpublished, nobody can attach to it.
  const argv: Argv = [process.execPath, "--inspect-publish-uid=stderr", "--v8-pool-size=1", entryPath(name)];
  // exec waits for each thread to end, so there are as few as can be.
  return { argv, cwd: "/", env: { UV_THREADPOOL_SIZE: "1" } };
}

/** Starts a launcher, which needs a two-way channel as its descriptor 3. */
export function launcherStart(needsUserNamespace = false): Start {
  const start = entryStart("launcher");
  if (!needsUserNamespace) return start;
  // Node's threads keep it from entering a user namespace by itself.
  const unshare = ["/usr/bin/unshare", "/bin/unshare"].find(existsSync) ?? "/usr/bin/unshare";
  return { ...start, argv: [unshare, "--user", "--map-current-user", "--keep-caps", ...start.argv] };
}

/** Resolves once the launcher has become the job's program, or with why it has not: empty if it died unheard. */
export async function sendJob(channel: Duplex, job: Job): Promise<string | undefined> {
  let answer = "";
  channel.setEncoding("utf8").on("data", (text) => (answer += text));
  // A launcher that has died shows as a missing answer.
  channel.on("error", () => undefined);
  channel.write(`${JSON.stringify(job)}\n`);
  if (!channel.closed) await new Promise((resolve) => channel.once("close", resolve));
  return answer === READY ? undefined : answer.replace(READY, "");
}
