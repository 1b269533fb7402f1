import "./plot.css";
import type { ReactNode } from "react";

/** `x` runs from 0 to 1 across the plot. A point without a value is in a gap. */
export type Trace = readonly { readonly x: number; readonly value?: number | null }[];

export interface Line {
  readonly trace: Trace;
  /** The highest samples, drawn faintly behind the line. */
  readonly peaks?: Trace;
}

interface PlotProps {
  readonly lines: readonly Line[];
  readonly top: number;
  /** The width of one point, so that one between two gaps can be seen. */
  readonly step: number;
}

const SIZE = 1000;

/** The unbroken stretches of a trace, each as a path and the same closed along the floor. */
function pathsOf(trace: Trace, top: number, step: number): { line: string; area: string } {
  const paths = { line: "", area: "" };
  const isGap = (index: number): boolean => typeof trace[index]?.value !== "number";
  for (const [index, { x, value }] of trace.entries()) {
    if (isGap(index)) continue;
    const y = (SIZE * (1 - Math.min(Number(value) / top, 1))).toFixed(1);
    const [left, middle, right] = [x - step / 2, x, x + step / 2].map((at) => (SIZE * at).toFixed(1));
    const [isFirst, isLast] = [isGap(index - 1), isGap(index + 1)];
    const onward = `L${middle} ${y}${isLast ? `H${right}` : ""}`;
    paths.line += `${isFirst ? `M${left} ${y}` : ""}${onward}`;
    paths.area += `${isFirst ? `M${left} ${SIZE}V${y}` : ""}${onward}${isLast ? `V${SIZE}Z` : ""}`;
  }
  return paths;
}

/** Fills its parent. The lines take the theme's colours in order. */
export function Plot({ lines, top, step }: PlotProps): ReactNode {
  return (
    <svg className="plot" viewBox={`0 0 ${SIZE} ${SIZE}`} preserveAspectRatio="none" aria-hidden="true">
      {lines.map(({ trace, peaks }, index) => {
        const [own, highest] = [pathsOf(trace, top, step), peaks && pathsOf(peaks, top, step)];
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a line is known by its place
          <g key={index} data-series={index + 1}>
            <path className="plot-area" d={(highest ?? own).area} />
            {highest && <path className="plot-peaks" d={highest.line} />}
            <path className="plot-line" d={own.line} />
          </g>
        );
      })}
    </svg>
  );
}
