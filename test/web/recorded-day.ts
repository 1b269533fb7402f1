import type { Chart, ChartCulprit, ChartPoint } from "../../src/core/chart.ts";
import { GIB, HOUR_MS, KIB, MIB } from "../../src/core/units.ts";

export const POINTS = 240;
export const BACKUP_AT = 70;
const BUILD_AT = 190;
export const GAP = { from: 120, to: 138 };

/** A chart as the recorder gives it, of a past that a test cannot wait for: two spikes, a leak and a reboot. */
export function recordedDay(untilMs = Date.now(), lengthMs = 24 * HOUR_MS): Chart {
  const [sinceMs, stepMs] = [untilMs - lengthMs, lengthMs / POINTS];
  const at = (index: number) => sinceMs + index * stepMs;
  const points = Array.from({ length: POINTS }, (_, index): ChartPoint => {
    if (index >= GAP.from && index < GAP.to) return { timeMs: at(index) };
    const noise = (seed: number) => Math.abs((Math.sin(index * seed) * 43_758.5) % 1);
    const visitors = 1.2 + Math.sin(index / 38 + 2);
    const value = (mean: number, peak: number, ...culprits: ChartCulprit[]) => ({
      mean,
      peak,
      peakMs: at(index),
      culprits,
    });
    const usual = (level: number, seed: number, ...culprits: ChartCulprit[]) =>
      value(level * (0.8 + noise(seed) / 3), level * (1.2 + noise(seed) / 2), ...culprits);
    const [isBackup, isBuild] = [index === BACKUP_AT, index === BUILD_AT];
    const memory = index < GAP.from ? 38 + index * 0.45 : 31 + noise(3);
    const tar = { name: "tar (backup.service)", use: "148 MiB/s" };
    const usedBytes = (20 + index / 14) * GIB;
    return {
      timeMs: at(index),
      figures: {
        cpu: isBackup
          ? value(
              61,
              98,
              { name: "zstd (backup.service)", use: "180% CPU" },
              { name: "postgres (postgresql.service)", use: "11% CPU" },
            )
          : isBuild
            ? value(40, 77, { name: "cc1plus (session-4.scope)", use: "140% CPU" })
            : usual(9 * visitors, 1, { name: "node (shop.service)", use: "20% CPU" }),
        ioWait: isBackup ? value(14, 30) : usual(0.8, 2),
        memory: value(memory, memory + 1, {
          name: "node (shop.service)",
          use: `${(memory / 16).toFixed(1)} GiB`,
        }),
        diskRead: isBackup ? value(90 * MIB, 120 * MIB, tar) : usual(MIB, 4),
        diskWrite: isBackup ? value(30 * MIB, 44 * MIB) : usual(4 * MIB * visitors, 5),
        networkIn: usual(90 * KIB * visitors, 6),
        networkOut: usual(400 * KIB * visitors, 7),
      },
      disks: [
        { mountPoint: "/", usedBytes: 9 * GIB, availableBytes: 21 * GIB },
        { mountPoint: "/srv", usedBytes, availableBytes: 40 * GIB - usedBytes },
      ],
    };
  });
  const marks: Chart["marks"] = [
    { timeMs: at(30), kind: "package", text: "upgraded openssl to 3.0.17" },
    { timeMs: at(31), kind: "service", text: "nginx.service restarted" },
    { timeMs: at(112), kind: "finding", text: "Memory is nearly used up", id: "memory" },
    { timeMs: at(GAP.to), kind: "boot", text: "The host started" },
    { timeMs: at(205), kind: "operation", text: "Edit /etc/nginx/nginx.conf", id: "k3v9q2" },
  ];
  return { state: "recording", sinceMs, untilMs, stepMs, memoryTotalBytes: 8 * GIB, points, marks };
}
