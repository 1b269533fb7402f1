import "./history.css";
import { ChartLine, ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import type { Chart } from "../../src/core/chart.ts";
import { MINUTE_MS } from "../../src/core/units.ts";
import { formatMoment, percentOf, visible } from "../lib/format.ts";
import { hrefOfHealth, useHealthAddress } from "../lib/route.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { IconButton, Segments } from "../ui/controls.tsx";
import { Panel } from "../ui/panel.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { type Cursor, LaneView } from "./lane.tsx";
import { gapsOf, lanesOf } from "./lanes.ts";
import { Marks } from "./marks.tsx";
import { addressOf, RANGE_NAMES, RANGES, type Span, spanIn, ticksOf, zoomedIn } from "./ranges.ts";

const TICK_EM = 6;
const MARK_PX = 30;

/** The range that the address names, for the host in view. */
export function useHistory(): Resource<Chart> {
  const { server, host } = useWorkspace();
  const { range, untilMs } = spanIn(useHealthAddress());
  const load = useCallback(
    (signal: AbortSignal) => {
      const span: Record<string, string> = untilMs
        ? { since: new Date(untilMs - RANGES[range]).toISOString(), until: new Date(untilMs).toISOString() }
        : { since: `${RANGES[range] / MINUTE_MS}m` };
      return server.history({ ...span, ...(host.remote && { host: host.remote }) }, signal);
    },
    [server, host.remote, range, untilMs],
  );
  return useResource(load, { everyMs: range === "1h" ? 15_000 : MINUTE_MS });
}

function Timeline({ chart, onZoom }: { chart: Chart; onZoom?(timeMs: number): void }): ReactNode {
  const lanes = useMemo(() => lanesOf(chart), [chart]);
  const [cursor, setCursor] = useState<Cursor>();
  const [room, setRoom] = useState({ ticks: 4, marks: 10 });
  const axis = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const element = axis.current as HTMLElement;
    const resizing = new ResizeObserver(() => {
      const em = Number.parseFloat(getComputedStyle(element).fontSize);
      setRoom({ ticks: element.clientWidth / em / TICK_EM, marks: element.clientWidth / MARK_PX });
    });
    resizing.observe(element);
    // A finger leaves its tip standing, until it taps something else. Scrolling ends with no `pointerup`.
    const dismiss = ({ target }: Event): void => {
      if (!(target as Element).closest(".lane-plot, .tip button")) setCursor(undefined);
    };
    addEventListener("pointerup", dismiss);
    return () => {
      resizing.disconnect();
      removeEventListener("pointerup", dismiss);
    };
  }, []);

  const { points, stepMs } = chart;
  const [startMs, lengthMs] = [points[0]?.timeMs ?? 0, points.length * stepMs];
  const shareOf = (timeMs: number): number => Math.max(0, Math.min((timeMs - startMs) / lengthMs, 1));
  const ticks = useMemo(() => ticksOf(startMs, startMs + lengthMs, room.ticks), [startMs, lengthMs, room]);
  const backdrop = (
    <>
      {gapsOf(chart).map(([from, to]) => (
        <span
          key={from}
          className="gap"
          style={{ left: percentOf(from / points.length), width: percentOf((to - from) / points.length) }}
        />
      ))}
      {ticks.map(({ timeMs }) => (
        <span key={timeMs} className="rule" style={{ left: percentOf(shareOf(timeMs)) }} />
      ))}
    </>
  );
  return (
    <div className="timeline">
      <Marks marks={chart.marks} slots={room.marks} shareOf={shareOf} />
      <div className="axis" ref={axis} aria-hidden>
        {ticks
          // At the very edge, half of the label would be outside.
          .filter(({ timeMs }) => Math.abs(shareOf(timeMs) - 0.5) < 0.5 - 0.2 / room.ticks)
          .map(({ timeMs, label }) => (
            <span key={timeMs} style={{ left: percentOf(shareOf(timeMs)) }}>
              {label}
            </span>
          ))}
      </div>
      {lanes.map((lane) => (
        <LaneView
          key={lane.title}
          chart={chart}
          lane={lane}
          cursor={cursor}
          backdrop={backdrop}
          onPoint={setCursor}
          onZoom={onZoom}
        />
      ))}
    </div>
  );
}

function Recorded({ chart, onZoom }: { chart: Chart; onZoom?(timeMs: number): void }): ReactNode {
  const note = chart.note && visible(chart.note);
  if (!chart.points.some(({ figures }) => figures)) {
    const isRecording = chart.state === "recording";
    return (
      <Empty icon={ChartLine} title={isRecording ? "Nothing was recorded in this range" : "No history yet"}>
        {isRecording ? "It is being recorded now." : note}
      </Empty>
    );
  }
  return (
    <>
      {note && (
        <p className="notice" data-tone="warn">
          {note}
        </p>
      )}
      <Timeline chart={chart} onZoom={onZoom} />
      <p className="panel-note">
        Lines and figures are averages, shading reaches the peaks, and hatching is where nothing was recorded.
      </p>
    </>
  );
}

export function HistoryPanel({ history }: { history: Resource<Chart> }): ReactNode {
  const { server, host } = useWorkspace();
  const { range, untilMs } = spanIn(useHealthAddress());
  // The last range stays until the next is there, so that the page does not jump and the focus is not lost.
  const [shown, setShown] = useState(history.data);
  if (history.data && history.data !== shown) setShown(history.data);

  function go(span: Span | undefined): void {
    if (span) location.assign(hrefOfHealth({ host: host.remote, ...addressOf(span, server.now()) }));
  }
  const shift = (ranges: number): void =>
    go({ range, untilMs: (untilMs ?? server.now()) + ranges * RANGES[range] });
  const onZoom = range === RANGE_NAMES[0] ? undefined : (timeMs: number) => go(zoomedIn(range, timeMs));

  const controls = (
    <>
      {untilMs && (
        <p className="faint">
          until {formatMoment(untilMs)} ·{" "}
          <button type="button" className="text-button" onClick={() => go({ range })}>
            Back to now
          </button>
        </p>
      )}
      <div className="history-range">
        <IconButton label="Earlier" icon={ChevronLeft} onClick={() => shift(-1)} />
        <Segments
          label="Range"
          choices={RANGE_NAMES}
          value={range}
          onChange={(chosen) => go({ range: chosen, untilMs })}
        />
        <IconButton label="Later" icon={ChevronRight} onClick={untilMs ? () => shift(1) : undefined} />
      </div>
    </>
  );
  return (
    <Panel title="History" className="history" aside={controls} isBusy={!history.data}>
      <Loaded resource={{ ...history, data: shown }}>
        {(chart) => <Recorded chart={chart} onZoom={onZoom} />}
      </Loaded>
    </Panel>
  );
}
