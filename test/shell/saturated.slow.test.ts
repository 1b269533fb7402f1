import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { ACCOUNTS, userAs } from "../support/plain-user.ts";
import { stop } from "../support/processes.ts";

const AUTOGROUP = "/proc/sys/kernel/sched_autogroup_enabled";
const processor = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
const ON_ONE_PROCESSOR = ["taskset", "-c", processor];

/** Works until it has had 0.4 s of the processor, which at the lowest priority would take over a minute. */
const WORK = `look() { read -ra stat </proc/$$/stat; used=$((stat[13] + stat[14])); niceness=$((stat[18])); }
  look; enough=$((used + 40)); while ((used < enough)); do look; done`;

/** A plain user can raise only a whole session, which counts where the scheduler groups processes by session. */
const groupsSessions =
  existsSync(AUTOGROUP) &&
  readFileSync(AUTOGROUP, "utf8") === "1\n" &&
  /^\d+:(cpu(,cpuacct)?)?:\/$/m.test(readFileSync("/proc/self/cgroup", "utf8"));

it.skipIf(lacksRoot() || lacksProgram("taskset")).each(groupsSessions ? ACCOUNTS : (["root"] as const))(
  "a read-only command of %s answers on a saturated processor, and then gives way again",
  async (account) => {
    const { call } = await userAs(account, { through: ON_ONE_PROCESSOR }).connect();
    await call("run_readonly_command", { command: "true" });
    for (let count = 0; count < 3; count++) {
      const hog = spawn("timeout", ["30", ...ON_ONE_PROCESSOR, "sh", "-c", "while :; do :; done"], {
        detached: true,
      });
      onTestFinished(() => stop(hog));
    }
    const { result } = await call("run_readonly_command", {
      command: `${WORK}; until ((niceness == 19)); do look; done; echo answered`,
      timeout: 20,
    });
    expect(result).toMatchObject({ exitCode: 0, stdout: "answered\n" });
  },
);
