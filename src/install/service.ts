import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { UserError, unlessFailing } from "../core/errors.ts";
import { INSTALL_LIMITS } from "../core/limits/install.ts";
import type { Programs } from "../core/programs.ts";
import { lines } from "../core/text.ts";
import { duration, SECOND_MS } from "../core/units.ts";
import { isListener, parseSocket } from "../host/network/sockets.ts";

const NAME = "hostlamp.service";
const POLL_MS = 200;

/** hostlamp.service, under root's systemd or the account's own. */
export interface Service {
  /** Runs systemctl, which must succeed. */
  control(verb: "daemon-reload" | "enable" | "stop"): Promise<void>;
  /** The file that systemd goes by. Empty if there is none. */
  unitFile(): Promise<string>;
  /** 0 if it is not running. */
  mainPid(): Promise<number>;
  /** Starts it anew, and gives its process once that listens and has stayed up. */
  restart(): Promise<number>;
}

/** Any way of asking over HTTP would depend on the service's settings, and might be answered by another program. */
function isListening(pid: number): boolean {
  const open = (unlessFailing(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) =>
    unlessFailing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  );
  return ["tcp", "tcp6"]
    .flatMap(
      (table) => unlessFailing(() => readFileSync(`/proc/${pid}/net/${table}`, "utf8").split("\n")) ?? [],
    )
    .flatMap((line) => parseSocket(line, "tcp") ?? [])
    .some((socket) => isListener(socket) && open.includes(`socket:[${socket.inode}]`));
}

export function createService(programs: Programs, isRoot: boolean): Service {
  async function systemctl(...args: string[]): Promise<string> {
    const { exitCode, stdout, stderr } = await programs.run(
      "systemctl",
      [isRoot ? "--system" : "--user", ...args],
      // systemd gives a service 90 s to stop.
      { timeoutMs: 2 * INSTALL_LIMITS.startMs },
    );
    if (exitCode === 0) return stdout.trim();
    throw new UserError("unavailable", `systemctl ${args[0]} failed: ${stderr.trim()}`);
  }

  const mainPid = async (): Promise<number> =>
    Number(await systemctl("show", "--value", "--property=MainPID", NAME));

  async function failure(what: string, sinceMs: number): Promise<UserError> {
    const { stdout } = await programs.run("journalctl", [
      `${isRoot ? "--unit" : "--user-unit"}=${NAME}`,
      `--since=@${(sinceMs / SECOND_MS).toFixed(3)}`,
      ...["--output=cat", "--quiet", "--lines=8"],
    ]);
    return new UserError(
      "unavailable",
      lines(`The service ${what}.`, stdout.trim().replace(/^(?=.)/gm, "  ")),
    );
  }

  return {
    control: async (verb) => void (await systemctl(verb, ...(verb === "daemon-reload" ? [] : [NAME]))),
    unitFile: () => systemctl("show", "--value", "--property=FragmentPath", NAME),
    mainPid,
    async restart() {
      // Earlier failures count towards systemd's limit on starts.
      await systemctl("reset-failed", NAME).catch(() => undefined);
      const sinceMs = Date.now();
      await systemctl("restart", NAME);
      const pid = await mainPid();
      const isAlive = (): boolean => pid > 0 && unlessFailing(() => process.kill(pid, 0)) === true;
      const deadline = performance.now() + INSTALL_LIMITS.startMs;
      while (isAlive() && !isListening(pid)) {
        if (performance.now() > deadline)
          throw await failure(
            `did not listen within ${duration(INSTALL_LIMITS.startMs / SECOND_MS)}`,
            sinceMs,
          );
        await sleep(POLL_MS);
      }
      await sleep(isAlive() ? INSTALL_LIMITS.settleMs : POLL_MS);
      if (!isAlive()) throw await failure("did not stay up", sinceMs);
      return pid;
    },
  };
}
