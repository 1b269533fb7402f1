import { statfsSync } from "node:fs";
import { createMountProbe, type MountProbe } from "../confine/mount-probe.ts";
import { errnoOf } from "../core/errors.ts";
import { HOST_LIMITS } from "../core/limits/host.ts";
import type { Mount } from "../core/mountinfo.ts";
import { counter, words } from "./fields.ts";
import type { Host } from "./host.ts";

export interface Blocks {
  readonly bsize: number;
  readonly blocks: number;
  readonly bfree: number;
  readonly bavail: number;
  readonly files: number;
  readonly ffree: number;
}

export type Answer =
  | { readonly state: "ok"; readonly blocks: Blocks }
  | { readonly state: "unresponsive" | "unknown"; readonly reason: string };

const UNRESPONSIVE: Answer = {
  state: "unresponsive",
  reason: `no answer within ${HOST_LIMITS.mountAnswerMs} ms`,
};

/** What a mount says whose server or FUSE daemon has gone. */
const DISCONNECTED = /not connected|stale|host is down|timed out|connection (abort|re)/i;

/** For filesystems that answer from the kernel's memory. */
export function statLocal(host: Host, mountPoint: string): Answer {
  try {
    return { state: "ok", blocks: statfsSync(host.locate(mountPoint)) };
  } catch (error) {
    return {
      state: "unknown",
      reason: errnoOf(error) === "EACCES" ? "Permission denied" : (errnoOf(error) ?? ""),
    };
  }
}

export function parseStatOutput(stdout: string, stderr: string): Answer {
  const values = words(stdout).map(counter);
  const [bsize = 0, blocks = 0, bfree = 0, bavail = 0, files = 0, ffree = 0] = values;
  if (values.length === 6) return { state: "ok", blocks: { bsize, blocks, bfree, bavail, files, ffree } };
  const reason = stderr.trim().split(": ").at(-1) || "stat gave no figures";
  return { state: DISCONNECTED.test(reason) ? "unresponsive" : "unknown", reason };
}

function probeOf({ programs }: Host): MountProbe {
  return createMountProbe(programs, { answerMs: HOST_LIMITS.mountAnswerMs, reuseMs: HOST_LIMITS.reuseMs });
}

/** For filesystems that must ask a server. */
export async function statRemote(host: Host, mount: Mount): Promise<Answer> {
  const output = await host.remember(probeOf)(mount, host.locate(mount.mountPoint));
  return output ? parseStatOutput(output.stdout, output.stderr) : UNRESPONSIVE;
}
