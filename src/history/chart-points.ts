import { type ChartPoint, type ChartValue, FIGURE_NAMES, type Figure } from "../core/chart.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { describeAmount, nameOf, type Point, peakOf, summarise } from "./point.ts";

function chartValue(points: readonly Point[], figure: Figure): ChartValue | undefined {
  const summary = summarise(points, figure);
  if (!summary) return undefined;
  const [peak, peakMs, blamed] = peakOf(summary.highest, figure, HISTORY_LIMITS.culprits);
  const culprits = blamed?.map((one) => ({ name: nameOf(one), use: describeAmount(figure, one[2]) }));
  return { mean: summary.mean, peak, peakMs, ...(culprits && { culprits }) };
}

/** One point for each step from `sinceMs`. A recorded point counts in every step that it reaches into. */
export function chartPoints(
  points: readonly Point[],
  sinceMs: number,
  stepMs: number,
  steps: number,
): ChartPoint[] {
  const buckets = Array.from({ length: steps }, (): Point[] => []);
  for (const point of points) {
    const last = Math.min(steps, Math.ceil((point.end - sinceMs) / stepMs));
    for (let step = Math.max(0, Math.floor((point.start - sinceMs) / stepMs)); step < last; step++) {
      const timeMs = sinceMs + step * stepMs;
      const [start, end] = [Math.max(point.start, timeMs), Math.min(point.end, timeMs + stepMs)];
      // A coarse point's peak belongs to the one step in which it happened.
      const peaks = Object.entries(point.peak ?? {}).filter(([, [, atMs]]) => atMs >= start && atMs < end);
      buckets[step]?.push({ ...point, start, end, peak: point.peak && Object.fromEntries(peaks) });
    }
  }
  return buckets.map((bucket, step) => {
    const timeMs = sinceMs + step * stepMs;
    const last = bucket.at(-1);
    if (!last) return { timeMs };
    return {
      timeMs,
      figures: Object.fromEntries(FIGURE_NAMES.map((figure) => [figure, chartValue(bucket, figure)])),
      disks: last.disks.map(([mountPoint, usedBytes, availableBytes]) => ({
        mountPoint,
        usedBytes,
        availableBytes,
      })),
    };
  });
}
