import type { ConfigInput } from "../../src/config/config.ts";
import { testGateway } from "../support/gateway.ts";
import { scratch, standIns, type Tree } from "../support/scratch.ts";

const CALM =
  "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=0\n";

const HEALTHY: Tree = {
  "proc/uptime": "86400.00 1.00\n",
  "proc/loadavg": "0.10 0.10 0.10 1/100 1\n",
  "proc/meminfo": "MemTotal: 8000000 kB\nMemFree: 1000000 kB\nMemAvailable: 6000000 kB\n",
  "proc/vmstat": "oom_kill 0\n",
  "proc/pressure/cpu": CALM,
  "proc/pressure/memory": CALM,
  "proc/pressure/io": CALM,
  "proc/sys/fs/file-nr": "1024\t0\t9223372036854775807\n",
  "proc/sys/kernel/osrelease": "6.9.4-200.fc40.x86_64\n",
  "sys/devices/system/cpu/online": "0-3\n",
};

const SILENT = { journalctl: "", dmesg: "", systemctl: "", timedatectl: "echo NTPSynchronized=yes" };

/**
 * A host made of files, for the states that no test may put a real kernel in.
 * `programs` are shell scripts that stand in for the real ones.
 */
export function machine(tree: Tree = {}, programs: Record<string, string> = {}, config: ConfigInput = {}) {
  const bin = standIns({ ...SILENT, ...programs });
  const root = scratch({ ...HEALTHY, ...tree });
  const env = { PATH: `${bin}:${process.env.PATH}`, HOME: scratch(), ...config.env };
  const made = testGateway({ hostRoot: root, config: { ...config, env } });
  const sources = { ...made.gateway.services, signal: new AbortController().signal, progress() {} };
  return { root, sources, ...made };
}

export const WITH_SYSTEMD: Tree = { "run/systemd/system/.keep": "" };

/** A script that prints this text. */
export function prints(text: string): string {
  return `cat <<'END'\n${text}\nEND`;
}
