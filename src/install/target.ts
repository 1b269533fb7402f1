import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Config } from "../config/config.ts";
import { packagePath } from "../core/package.ts";
import type { Argv, ProgramResult } from "../core/programs.ts";
import { shellQuote } from "../core/text.ts";
import { KIB } from "../core/units.ts";
import type { RemoteHost } from "../fleet/select.ts";
import { elevationOf, sshArguments } from "../fleet/ssh.ts";

const KEPT_CHARS = 16 * KIB;

/** Where to install: this machine, or with `host` another. */
export interface Target {
  readonly config: Config;
  readonly host?: RemoteHost;
  readonly signal: AbortSignal;
}

/** The script precedes the archive on standard input. So the login shell, be it fish or csh, sees only this line. */
function starter({ config, host }: Target, scriptBytes: number): Argv {
  const line = `eval "$(dd bs=1 count=${scriptBytes} 2>/dev/null)"`;
  if (!host) return ["/bin/sh", "-c", line];
  return ["ssh", ...sshArguments(host, config, `${elevationOf(host.command)}sh -c '${line}'`)];
}

/** Runs `host.sh` on the target. A stop cuts the archive short; once that has arrived, the host sees the switch through. */
export async function runOn(
  target: Target,
  args: readonly string[],
  { archive, timeoutMs }: { archive?: Readable; timeoutMs?: number } = {},
): Promise<ProgramResult> {
  const { config, signal } = target;
  const text = readFileSync(packagePath("dist/node/host.sh"), "utf8");
  const script = Buffer.from(`set -- ${args.map(shellQuote).join(" ")}\n${text}`);
  const [program, ...rest] = starter(target, script.length);
  signal.throwIfAborted();
  // Detached, so that Ctrl-C does not reach it.
  const child = spawn(program, rest, { env: config.env, detached: true, timeout: timeoutMs });
  const said = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (chunk: string) => {
      said[stream] = (said[stream] + chunk).slice(-KEPT_CHARS);
    });
  }
  // If the other end stops reading, its status and its words say why.
  child.stdin.on("error", () => undefined).write(script);
  if (archive) pipeline(archive, child.stdin, { signal }).catch(() => undefined);
  else child.stdin.end();
  const [exitCode] = await once(child, "close");
  return { exitCode, ...said };
}
