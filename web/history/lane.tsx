import { ZoomIn } from "lucide-react";
import {
  type CSSProperties,
  type KeyboardEvent,
  type PointerEvent,
  type ReactNode,
  useMemo,
  useRef,
} from "react";
import type { Chart, ChartMark } from "../../src/core/chart.ts";
import { sum } from "../../src/core/collections.ts";
import { counted, formatMoment, percentOf, visible } from "../lib/format.ts";
import { Plot } from "../ui/plot.tsx";
import { heightsOf, type Lane, peakAt, type Series, snapped, spikesOf, type Value } from "./lanes.ts";
import { MarkIcon } from "./marks.tsx";

/** Where the person points. It is a time, so that it stays put when the chart moves on. */
export interface Cursor {
  readonly lane: string;
  readonly timeMs: number;
  readonly by: "mouse" | "touch" | "keys";
  /** The plot is in the upper half of the screen, so a tip above it might not be seen. */
  readonly isHigh: boolean;
}

interface LaneProps {
  readonly chart: Chart;
  readonly lane: Lane;
  readonly cursor?: Cursor;
  /** Drawn behind the lines. */
  readonly backdrop: ReactNode;
  onPoint(cursor: Cursor | undefined): void;
  /** Absent at the shortest range. */
  onZoom?(timeMs: number): void;
}

const REACH_PX = { mouse: 5, touch: 16 };
const MARKS_SHOWN = 3;

function meanOf({ values }: Series): number {
  const known = values.filter((value) => value !== undefined);
  return sum(known, ({ mean }) => mean) / known.length;
}

function marksAt({ marks, points, stepMs }: Chart, index: number): ChartMark[] {
  const startMs = points[index]?.timeMs ?? 0;
  return marks.filter(({ timeMs }) => timeMs >= startMs && timeMs < startMs + stepMs);
}

/** What the tip shows, for those who listen. */
function spoken(chart: Chart, lane: Lane, index: number): string {
  const peak = peakAt(lane, index);
  const parts = [
    formatMoment(peak?.peakMs ?? chart.points[index]?.timeMs ?? 0),
    peak ? `${peak.label} ${lane.format(peak.peak)}` : "nothing was recorded",
    ...(peak?.culprits ?? []).map(({ name, use }) => `${name} ${use}`),
    ...marksAt(chart, index)
      .slice(0, MARKS_SHOWN)
      .map(({ text }) => text),
  ];
  return visible(parts.join(", "));
}

function Tip({
  chart,
  lane,
  index,
  children,
}: {
  chart: Chart;
  lane: Lane;
  index: number;
  children: ReactNode;
}): ReactNode {
  const peak = peakAt(lane, index);
  const marks = marksAt(chart, index);
  const share = (index + 0.5) / chart.points.length;
  return (
    <div
      className="card tip"
      role="tooltip"
      data-side={share < 0.48 ? "right" : "left"}
      style={{ "--at": percentOf(share) } as CSSProperties}
    >
      <p>
        <b>{formatMoment(peak?.peakMs ?? chart.points[index]?.timeMs ?? 0)}</b>
        {!peak && <span className="faint">Nothing was recorded</span>}
      </p>
      {lane.series.map(({ label, values }, place) => {
        const value = values[index];
        return (
          value && (
            <p key={label}>
              <span className="key" data-series={place + 1}>
                {visible(label)}
              </span>
              <span>
                <span className="faint">{value.detail ?? `${lane.format(value.mean)}, peak`}</span>{" "}
                <b>{lane.format(value.peak)}</b>
              </span>
            </p>
          )
        );
      })}
      {peak?.culprits?.map(({ name, use }) => (
        <p key={name} className="tip-culprit">
          <b>{visible(name)}</b> <span>{visible(use)}</span>
        </p>
      ))}
      {marks.slice(0, MARKS_SHOWN).map((mark) => (
        <p key={mark.timeMs + mark.text} className="tip-mark">
          <MarkIcon kind={mark.kind} /> {visible(mark.text)}
        </p>
      ))}
      {marks.length > MARKS_SHOWN && (
        <p className="faint">and {counted(marks.length - MARKS_SHOWN, "other event")}</p>
      )}
      {children}
    </div>
  );
}

function Summary({ lane, highest }: { lane: Lane; highest?: Value }): ReactNode {
  const culprit = highest?.culprits?.[0];
  return (
    <header>
      <h3>{lane.title}</h3>
      <p className="lane-figures">
        {lane.series.map((series, place) => (
          <span key={series.label} className="key" data-series={place + 1}>
            {visible(series.label)}{" "}
            <b>{lane.format(lane.isLevel ? (series.values.findLast(Boolean)?.mean ?? 0) : meanOf(series))}</b>
          </span>
        ))}
      </p>
      {highest && !lane.isLevel && (
        <p className="lane-peak">
          Peak <b>{lane.format(highest.peak)}</b>
          {culprit && `: ${visible(culprit.name)}`}
        </p>
      )}
    </header>
  );
}

export function LaneView({ chart, lane, cursor, backdrop, onPoint, onZoom }: LaneProps): ReactNode {
  const { points, stepMs } = chart;
  const step = 1 / points.length;
  const heights = useMemo(() => heightsOf(lane), [lane]);
  const plot = useMemo(() => {
    const trace = ({ values }: Series, figure: "mean" | "peak") =>
      values.map((value, index) => ({ x: (index + 0.5) * step, value: value?.[figure] }));
    const lines = lane.series.map((one) => ({
      trace: trace(one, "mean"),
      peaks: lane.isLevel ? [] : trace(one, "peak"),
    }));
    return <Plot lines={lines} top={lane.top} step={step} />;
  }, [lane, step]);
  const highest = heights.indexOf(Math.max(...heights));
  const found =
    cursor && points.findIndex(({ timeMs }) => cursor.timeMs >= timeMs && cursor.timeMs < timeMs + stepMs);
  const index = found === -1 ? undefined : found;
  const own = cursor?.lane === lane.title ? index : undefined;
  const body = useRef<HTMLDivElement>(null);

  function point(at: number, by: Cursor["by"]): void {
    const { timeMs = 0 } = points[Math.max(0, Math.min(at, points.length - 1))] ?? {};
    const isHigh = (body.current?.getBoundingClientRect().top ?? 0) < innerHeight / 2;
    onPoint({ lane: lane.title, timeMs: timeMs + stepMs / 2, by, isHigh });
  }

  function follow({ currentTarget, clientX, pointerType }: PointerEvent): void {
    const { left, width } = currentTarget.getBoundingClientRect();
    const by = pointerType === "mouse" ? "mouse" : "touch";
    const under = Math.floor((clientX - left) / width / step);
    point(snapped(heights, under, Math.round(REACH_PX[by] / width / step)), by);
  }

  function zoom(): void {
    if (own !== undefined && cursor) onZoom?.(peakAt(lane, own)?.peakMs ?? cursor.timeMs);
  }

  function onKey(event: KeyboardEvent): void {
    const from = own ?? highest;
    const to = {
      ArrowLeft: from - 1,
      ArrowRight: from + 1,
      PageUp: spikesOf(heights).findLast((spike) => spike < from) ?? from,
      PageDown: spikesOf(heights).find((spike) => spike > from) ?? from,
      Home: 0,
      End: points.length - 1,
    }[event.key];
    if (event.key === "Enter") zoom();
    if (event.key === "Escape") onPoint(undefined);
    if (to === undefined || event.altKey) return;
    event.preventDefault();
    point(to, "keys");
  }

  return (
    <div className="lane">
      <Summary lane={lane} highest={peakAt(lane, highest)} />
      <div ref={body} className="lane-body" data-high={cursor?.isHigh}>
        <div
          className="lane-plot"
          role="slider"
          tabIndex={0}
          aria-label={`${lane.title} over time`}
          aria-valuemin={0}
          aria-valuemax={points.length - 1}
          aria-valuenow={own ?? highest}
          aria-valuetext={spoken(chart, lane, own ?? highest)}
          onPointerDown={follow}
          onPointerMove={follow}
          onPointerUp={({ pointerType, button }) => pointerType === "mouse" && button === 0 && zoom()}
          onPointerLeave={() => cursor?.by === "mouse" && onPoint(undefined)}
          // The finger went on to scroll the page.
          onPointerCancel={() => onPoint(undefined)}
          onFocus={({ target }) => target.matches(":focus-visible") && point(highest, "keys")}
          onBlur={() => cursor?.by === "keys" && onPoint(undefined)}
          onKeyDown={onKey}
        >
          {backdrop}
          {plot}
          <span className="lane-top">{lane.format(lane.top)}</span>
          {index !== undefined && (
            <span className="plot-cursor" style={{ left: percentOf((index + 0.5) * step) }} />
          )}
        </div>
        {own !== undefined && (
          <Tip chart={chart} lane={lane} index={own}>
            {cursor?.by === "mouse" && onZoom && <small className="faint">Click to zoom in</small>}
            {cursor?.by === "keys" && (
              <small className="faint">← → step · PgUp PgDn spikes{onZoom && " · Enter zooms in"}</small>
            )}
            {cursor?.by === "touch" && onZoom && (
              <button type="button" className="button small" onClick={zoom}>
                <ZoomIn /> Zoom in
              </button>
            )}
          </Tip>
        )}
      </div>
    </div>
  );
}
