import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import type { Libc } from "../confine/kernel/libc.ts";
import { CHANNEL_FD, type Job, READY, type Rehearsal } from "../confine/launcher/job.ts";
import { entryPath } from "../core/package.ts";
import type { Argv } from "../core/programs.ts";
import { type Child, startChild } from "./child.ts";

/** A process that waits to become one confined command. Until then it does not keep hostlamp alive. */
export interface Launcher {
  readonly child: Child;
  rehearse(rehearsal: Rehearsal): void;
  /** Resolves, once the launcher has become the command or has ended, with why the command was not run. */
  launch(job: Job): Promise<string | undefined>;
  dismiss(): void;
}

/** Node's threads keep it from entering a user namespace by itself. */
function userNamespace(): Argv {
  const unshare = ["/usr/bin/unshare", "/bin/unshare"].find(existsSync) ?? "/usr/bin/unshare";
  return [unshare, "--user", "--map-current-user", "--keep-caps"];
}

export function startLauncher(libc: Libc, needsUserNamespace = false): Launcher {
  // SIGUSR1 opens Node's inspector. With its address unpublished, nobody can attach to it.
  const node: Argv = [
    process.execPath,
    "--inspect-publish-uid=stderr",
    "--v8-pool-size=1",
    entryPath("launcher"),
  ];
  // exec waits for each thread to end, so there are as few as can be.
  const env = { UV_THREADPOOL_SIZE: "1" };
  const argv: Argv = needsUserNamespace ? [...userNamespace(), ...node] : node;
  const child = startChild(argv, { cwd: "/", env, hasChannel: true }, libc);
  const channel = child.process.stdio[CHANNEL_FD] as Socket;
  const handles = [child.process, child.stdout, child.stderr, channel];
  for (const handle of handles) handle.unref();

  let answer = "";
  channel.setEncoding("utf8").on("data", (text) => (answer += text));
  // A launcher that has died shows as a missing answer.
  channel.on("error", () => undefined);
  const answered = new Promise((resolve) => channel.once("close", resolve));
  const send = (message: Job | Rehearsal): void => void channel.write(`${JSON.stringify(message)}\n`);

  return {
    child,
    rehearse: send,
    async launch(job) {
      for (const handle of handles) handle.ref();
      send(job);
      await answered;
      return answer === READY ? undefined : answer.replace(READY, "");
    },
    dismiss() {
      child.process.kill("SIGKILL");
      for (const stream of [channel, child.stdout, child.stderr]) stream.destroy();
    },
  };
}
