// A made-up host, whose samples go through the real writer.
import { DAY_MS, GIB, HOUR_MS, MIB, MINUTE_MS } from "../../src/core/units.ts";
import type { Point, Use } from "../../src/history/point.ts";
import { createWriter } from "../../src/watch/record/writer.ts";

export const MEMORY_BYTES = 8 * GIB;

export interface Moment {
  uses: Use[];
  /** Used and total bytes by mount point. */
  disks: Record<string, [number, number]>;
}

/** What the host does so long after the simulation began. */
export type Scene = (ageMs: number) => Moment;

/** From 0 to 1, and the same for the same arguments. */
function noise(ageMs: number, salt: number): number {
  const wave = Math.sin(ageMs * 0.000_129_898 + salt * 78.233) * 43_758.5453;
  return wave - Math.floor(wave);
}

export function sampleOf({ uses, disks }: Moment, start: number, end: number): Point {
  const total = (column: 2 | 3 | 4 | 5) => uses.reduce((sum, use) => sum + use[column], 0);
  const cpu = Math.round(Math.min(1000, total(2) * 2.5)) / 10;
  const memory = Math.round((total(3) * 1000) / MEMORY_BYTES) / 10;
  const waits = { ioWait: 0.2, steal: 0, swap: 0, cpuPressure: 0.4, memoryPressure: 0, ioPressure: 0.3 };
  const traffic = { diskRead: total(4), diskWrite: total(5), networkIn: 20_480, networkOut: 81_920 };
  return {
    start,
    end,
    cpus: 4,
    memoryBytes: MEMORY_BYTES,
    mean: { cpu, memory, load: cpu / 25, ...waits, ...traffic },
    disks: Object.entries(disks).map(([path, [used, size]]) => [
      path,
      Math.round(used),
      Math.round(size - used),
    ]),
    uses,
  };
}

/** Logs that rotate daily, weekly and monthly, a nightly backup, caches that warm up, and a heap that is collected. */
export const healthy: Scene = (ageMs) => {
  const through = (periodMs: number) => (ageMs % periodMs) / periodMs;
  const sinceRestartMs = ageMs % (9 * DAY_MS);
  const backupShare = ((ageMs + 21 * HOUR_MS) % DAY_MS) / (50 * MINUTE_MS);
  const isBackingUp = backupShare < 1;
  const backupsKept = Math.min(3, Math.floor((ageMs + 21 * HOUR_MS) / DAY_MS) - Number(isBackingUp));
  const daytime = Math.max(0, Math.sin(through(DAY_MS) * 2 * Math.PI));
  const idle = Array.from({ length: 30 }, (_, index): Use => {
    return [`daemon${index}`, `daemon${index}.service`, noise(ageMs, index) / 3, (5 + index) * MIB, 0, 100];
  });
  return {
    uses: [
      [
        "mysqld",
        "mysql.service",
        10 + 20 * daytime,
        200 * MIB + 3 * GIB * Math.min(1, sinceRestartMs / (5 * HOUR_MS)),
        0,
        2e5,
      ],
      ["redis-server", "redis.service", 2, GIB * (1 - Math.exp(-sinceRestartMs / (18 * HOUR_MS))), 0, 0],
      ["java", "shop.service", 15 * noise(ageMs, 40), 500 * MIB + 400 * MIB * through(47 * MINUTE_MS), 0, 0],
      ["php-fpm", "php-fpm.service", 30 * daytime, (200 + 500 * daytime + 40 * noise(ageMs, 41)) * MIB, 0, 0],
      ...(isBackingUp ? [["xz", "backup.service", 190, 300 * MIB, 30e6, 3e6] satisfies Use] : []),
      ...idle,
    ],
    disks: {
      "/": [
        20 * GIB +
          6 * GIB * through(7 * DAY_MS) +
          4 * GIB * through(28 * DAY_MS) +
          20 * MIB * noise(ageMs, 42),
        50 * GIB,
      ],
      "/var/log": [2 * GIB + 3 * GIB * through(DAY_MS), 10 * GIB],
      "/backup": [(30 + 9 * (backupsKept + (isBackingUp ? backupShare : 0))) * GIB, 100 * GIB],
    },
  };
};

/** The healthy host, with more going on. */
export function beside(more: (ageMs: number) => Partial<Moment>): Scene {
  return (ageMs) => {
    const [usual, { uses = [], disks }] = [healthy(ageMs), more(ageMs)];
    return { uses: [...usual.uses, ...uses], disks: { ...usual.disks, ...disks } };
  };
}

/** Records a scene from `startMs`. Each call of the result goes on to a later time. */
export function simulate(stateDir: string, scene: Scene, startMs: number) {
  const writer = createWriter(stateDir, startMs);
  let nowMs = startMs;
  return (untilMs: number, stepMs = MINUTE_MS) => {
    for (; nowMs + stepMs <= untilMs; nowMs += stepMs) {
      writer.add(sampleOf(scene(nowMs - startMs), nowMs, nowMs + stepMs));
      if (writer.unwritten().length >= 300) writer.flush();
    }
    writer.flush();
  };
}
