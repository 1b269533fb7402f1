// What `GET /api/history` answers. The web app imports this file, so it holds nothing of Node's.

/** The MCP resource that carries a chart from another host. It takes the same query as the route. */
export const CHART_URI = "host://history";

/** The figures of the whole host that are recorded. Percentages run from 0 to 100. */
export const FIGURES = {
  cpu: { unit: "percent", label: "CPU" },
  ioWait: { unit: "percent", label: "I/O wait" },
  steal: { unit: "percent", label: "CPU stolen by the hypervisor" },
  load: { unit: "number", label: "load" },
  memory: { unit: "percent", label: "memory" },
  swap: { unit: "percent", label: "swap" },
  cpuPressure: { unit: "percent", label: "waiting for CPU" },
  memoryPressure: { unit: "percent", label: "waiting for memory" },
  ioPressure: { unit: "percent", label: "waiting for I/O" },
  diskRead: { unit: "bytesPerSecond", label: "disk reads" },
  diskWrite: { unit: "bytesPerSecond", label: "disk writes" },
  networkIn: { unit: "bytesPerSecond", label: "network in" },
  networkOut: { unit: "bytesPerSecond", label: "network out" },
  temperature: { unit: "celsius", label: "temperature" },
} as const;

export type Figure = keyof typeof FIGURES;

export const FIGURE_NAMES = Object.keys(FIGURES) as Figure[];

export interface ChartCulprit {
  /** `tar (backup.service)` */
  readonly name: string;
  /** `180% CPU`, where 100 is one whole CPU; `1.2 GiB`; `40.0 MiB/s` */
  readonly use: string;
}

export interface ChartValue {
  readonly mean: number;
  /** The highest sample, and when that began. */
  readonly peak: number;
  readonly peakMs: number;
  /** Who used most at the peak, largest first. The kernel does not count network traffic by process. */
  readonly culprits?: ChartCulprit[];
}

export interface ChartPoint {
  /** The start of its step. */
  readonly timeMs: number;
  /** Absent in a gap. A figure that the host does not have is left out. */
  readonly figures?: Partial<Record<Figure, ChartValue>>;
  readonly disks?: { mountPoint: string; usedBytes: number; availableBytes: number }[];
}

export interface ChartMark {
  readonly timeMs: number;
  readonly kind: "boot" | "service" | "package" | "operation" | "finding";
  readonly text: string;
  /** Of an operation or a finding. */
  readonly id?: string | undefined;
}

export interface Chart {
  /** `stopped` may still have points. `unsupported` is a host with an older hostlamp, or one that is not Linux. */
  readonly state: "recording" | "stopped" | "unsupported";
  /** Unless it is recording: why not, and how to start it. */
  readonly note?: string | undefined;
  readonly sinceMs: number;
  readonly untilMs: number;
  readonly stepMs: number;
  readonly memoryTotalBytes?: number | undefined;
  /** One for each step, oldest first. */
  readonly points: ChartPoint[];
  /** Oldest first. */
  readonly marks: ChartMark[];
}
