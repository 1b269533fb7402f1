import type { Chart, ChartValue, Figure } from "../../src/core/chart.ts";
import { KIB } from "../../src/core/units.ts";
import { formatBytes, formatPercent, formatRate } from "../lib/format.ts";

export interface Series {
  readonly label: string;
  /** One for each point of the chart. */
  readonly values: readonly (Value | undefined)[];
}

export type Value = ChartValue & { readonly detail?: string };

/** One strip of the history: figures that share a unit. The first is the one that it is named for. */
export interface Lane {
  readonly title: string;
  readonly series: readonly Series[];
  readonly top: number;
  /** It is a level that moves slowly, so its last value says more than its peak. */
  readonly isLevel?: boolean;
  format(value: number): string;
}

/** So that an idle disk's few bytes do not look like a storm. */
const LEAST_TOP_BYTES = 64 * KIB;
/** As many as there are colours. */
const DISKS_SHOWN = 3;

export function topOfRate(peak: number): number {
  return 2 ** Math.ceil(Math.log2(Math.max(peak, LEAST_TOP_BYTES)));
}

const PERCENT = { format: formatPercent, topOf: () => 100 };
const RATE = { format: formatRate, topOf: topOfRate };

interface Plan {
  readonly title: string;
  readonly figures: Partial<Record<Figure, string>>;
  format(value: number): string;
  topOf(peak: number): number;
}

const PLANS: readonly Plan[] = [
  { title: "CPU", figures: { cpu: "busy", ioWait: "I/O wait", steal: "stolen" }, ...PERCENT },
  { title: "Memory", figures: { memory: "used", swap: "swap" }, ...PERCENT },
  { title: "Disk", figures: { diskRead: "read", diskWrite: "written" }, ...RATE },
  { title: "Network", figures: { networkIn: "in", networkOut: "out" }, ...RATE },
  {
    title: "Waiting for",
    figures: { cpuPressure: "CPU", ioPressure: "I/O", memoryPressure: "memory" },
    format: formatPercent,
    topOf: (peak) => [10, 25, 50].find((top) => top >= peak) ?? 100,
  },
  {
    title: "Temperature",
    figures: { temperature: "hottest" },
    format: (celsius) => `${Math.round(celsius)} °C`,
    topOf: (peak) => Math.max(100, Math.ceil(peak)),
  },
];

const highestOf = ({ values }: Series): number => Math.max(0, ...values.map((value) => value?.peak ?? 0));

function diskSpace({ points }: Chart): Lane {
  const mountPoints = new Set(points.flatMap(({ disks = [] }) => disks.map((disk) => disk.mountPoint)));
  const series = [...mountPoints].map((label) => ({
    label,
    values: points.map(({ disks, timeMs }) => {
      const disk = disks?.find(({ mountPoint }) => mountPoint === label);
      if (!disk) return undefined;
      const mean = (100 * disk.usedBytes) / (disk.usedBytes + disk.availableBytes || 1);
      return { mean, peak: mean, peakMs: timeMs, detail: `${formatBytes(disk.availableBytes)} free` };
    }),
  }));
  const fullest = series.sort((a, b) => highestOf(b) - highestOf(a)).slice(0, DISKS_SHOWN);
  return { title: "Disk space", series: fullest, top: 100, isLevel: true, format: formatPercent };
}

/** What the host does not have, such as swap or a thermometer, is left out. */
export function lanesOf(chart: Chart): Lane[] {
  const lanes = PLANS.map(({ title, figures, format, topOf }): Lane => {
    const series = Object.entries(figures)
      .map(([figure, label]) => ({
        label,
        values: chart.points.map((point) => point.figures?.[figure as Figure]),
      }))
      .filter(
        (one, index) =>
          one.values.some(Boolean) && (index === 0 || format === formatRate || highestOf(one) >= 1),
      );
    return { title, series, format, top: topOf(Math.max(0, ...series.map(highestOf))) };
  });
  return [...lanes, diskSpace(chart)].filter(({ series }) => series.length > 0);
}

/** The highest of a lane's values at one point, and whose it is. */
export function peakAt(lane: Lane, index: number): (Value & { label: string }) | undefined {
  const here = lane.series.flatMap(({ label, values }) => {
    const value = values[index];
    return value ? [{ ...value, label }] : [];
  });
  return here.sort((a, b) => b.peak - a.peak)[0];
}

/** For each point, from 0 to 1. A gap is 0. */
export function heightsOf(lane: Lane): number[] {
  return lane.series[0]?.values.map((_, index) => (peakAt(lane, index)?.peak ?? 0) / lane.top) ?? [];
}

/** How far a point must stand above those around it to count as a spike. */
const SPIKE_HEIGHT = 0.08;

/** A spike is one point wide and a finger is thirty, so pointing near one counts as pointing at it. */
export function snapped(heights: readonly number[], index: number, reach: number): number {
  const from = Math.max(0, index - reach);
  const near = heights.slice(from, index + reach + 1);
  const highest = Math.max(...near);
  return highest - (heights[index] ?? 0) >= SPIKE_HEIGHT ? from + near.indexOf(highest) : index;
}

/** The first point of each summit that stands out from the usual level. */
export function spikesOf(heights: readonly number[]): number[] {
  const usual = heights.toSorted((a, b) => a - b)[Math.floor(heights.length / 2)] ?? 0;
  return [...heights.keys()].filter((index) => {
    const [height = 0, before = 0, after = 0] = [heights[index], heights[index - 1], heights[index + 1]];
    return height - usual >= SPIKE_HEIGHT && height > before && height >= after;
  });
}

/** The stretches in which nothing was recorded, as the first point and the one after the last. */
export function gapsOf({ points }: Chart): [from: number, to: number][] {
  const gaps: [number, number][] = [];
  for (const [index, { figures }] of points.entries()) {
    if (figures) continue;
    const last = gaps.at(-1);
    if (last?.[1] === index) last[1]++;
    else gaps.push([index, index + 1]);
  }
  // The newest step may only be waiting for its first sample.
  return gaps.filter(([from]) => from < points.length - 1);
}
