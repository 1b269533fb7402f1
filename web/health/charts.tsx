import "./charts.css";
import { type PointerEvent, type ReactNode, useState } from "react";
import { topOfRate } from "../history/lanes.ts";
import { formatBytes, formatClock, formatPercent, formatRate, percentOf } from "../lib/format.ts";
import { Plot } from "../ui/plot.tsx";
import { HISTORY_SECONDS, type Sample } from "./samples.ts";

interface ChartProps {
  readonly title: string;
  readonly samples: readonly Sample[];
  /** Each line's label and the figure that it draws. */
  readonly lines: Readonly<Record<string, keyof Sample>>;
  /** The top of the scale. Without one it follows the data. */
  readonly limit?: number;
  readonly isOld: boolean;
  format(value: number): string;
}

/** The charts start short, so that they are not mostly empty for minutes. */
const LEAST_SPAN_SECONDS = 5;

function Chart({ title, samples, lines, limit, format, isOld }: ChartProps): ReactNode {
  const [pointedShare, setPointedShare] = useState<number>();
  const lastSeconds = samples.at(-1)?.seconds ?? 0;
  const spanSeconds = Math.min(
    HISTORY_SECONDS,
    Math.max(LEAST_SPAN_SECONDS, lastSeconds - (samples[0]?.seconds ?? 0)),
  );
  const shareOf = ({ seconds }: Sample): number => 1 - (lastSeconds - seconds) / spanSeconds;
  const traces = Object.values(lines).map((figure) => ({
    trace: samples.map((sample) => ({ x: shareOf(sample), value: sample[figure] })),
  }));
  const top =
    limit ?? topOfRate(Math.max(...traces.flatMap(({ trace }) => trace.map(({ value }) => value ?? 0))));
  const pointed =
    pointedShare === undefined ? undefined : samples.find((sample) => shareOf(sample) >= pointedShare);
  const shown = pointed ?? samples.at(-1);

  function follow({ currentTarget, clientX }: PointerEvent): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    setPointedShare((clientX - left) / width);
  }

  return (
    <figure className="card chart">
      <figcaption>
        <h2>{title}</h2>
        <span className="faint">
          {(pointed || isOld) && shown
            ? `at ${formatClock(shown.seconds * 1000)}`
            : `last ${spanSeconds < 60 ? `${Math.floor(spanSeconds)} s` : `${Math.round(spanSeconds / 60)} min`}`}
        </span>
      </figcaption>
      <dl>
        {Object.entries(lines).map(([label, figure], place) => {
          const value = shown?.[figure] ?? undefined;
          const [, amount, unit] = /^([\d.]+)(.*)/.exec(value === undefined ? "" : format(value)) ?? [];
          return (
            <div key={figure}>
              <dt className="key" data-series={place + 1}>
                {label}
              </dt>
              <dd>
                {amount ?? "–"}
                <small>{unit}</small>
              </dd>
            </div>
          );
        })}
      </dl>
      <span className="chart-top faint">{limit === undefined && samples.length > 0 && format(top)}</span>
      <div
        className="chart-plot"
        onPointerDown={follow}
        onPointerMove={follow}
        onPointerLeave={() => setPointedShare(undefined)}
      >
        <Plot lines={traces} top={top} step={1 / HISTORY_SECONDS} />
        {pointed && <span className="plot-cursor" style={{ left: percentOf(shareOf(pointed)) }} />}
      </div>
    </figure>
  );
}

export function Charts(shared: Pick<ChartProps, "samples" | "isOld">): ReactNode {
  const memoryBytes = shared.samples.at(-1)?.memoryTotalBytes;
  return (
    <div className="charts" data-old={shared.isOld}>
      <Chart title="CPU" {...shared} lines={{ busy: "cpuPercent" }} limit={100} format={formatPercent} />
      <Chart
        title="Memory"
        {...shared}
        lines={{ [memoryBytes ? `used of ${formatBytes(memoryBytes)}` : "used"]: "memoryUsedBytes" }}
        limit={memoryBytes}
        format={formatBytes}
      />
      <Chart
        title="Disk"
        {...shared}
        lines={{ read: "diskRead", written: "diskWritten" }}
        format={formatRate}
      />
      <Chart
        title="Network"
        {...shared}
        lines={{ in: "networkReceived", out: "networkSent" }}
        format={formatRate}
      />
    </div>
  );
}
