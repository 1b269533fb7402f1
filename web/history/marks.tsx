import { Package, Power, RotateCw, ShieldCheck, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ChartMark } from "../../src/core/chart.ts";
import { groupBy } from "../../src/core/collections.ts";
import { counted, formatMoment, percentOf, visible } from "../lib/format.ts";
import { hrefOfChange, hrefOfHealth } from "../lib/route.ts";
import { useWorkspace } from "../shell/workspace.ts";

/** In the order in which they stand for a crowd. */
const KINDS = {
  finding: { Icon: TriangleAlert, tone: "bad" },
  boot: { Icon: Power, tone: "warn" },
  operation: { Icon: ShieldCheck, tone: "accent" },
  package: { Icon: Package, tone: "plain" },
  service: { Icon: RotateCw, tone: "plain" },
};

const KIND_NAMES = Object.keys(KINDS) as ChartMark["kind"][];

export function MarkIcon({ kind }: Pick<ChartMark, "kind">): ReactNode {
  // Another host may run a later version.
  const { Icon, tone } = KINDS[kind] ?? KINDS.service;
  return <Icon className="mark-icon" data-tone={tone} aria-label={kind} />;
}

function MarkRow({ mark: { kind, id, text, timeMs } }: { mark: ChartMark }): ReactNode {
  const { remote } = useWorkspace().host;
  const href = id && (kind === "finding" ? hrefOfHealth({ host: remote, finding: id }) : hrefOfChange(id));
  return (
    <li>
      <MarkIcon kind={kind} />
      <p>
        <time className="faint">{formatMoment(timeMs)}</time>{" "}
        {href ? (
          <a className="link" href={href}>
            {visible(text)}
          </a>
        ) : (
          visible(text)
        )}
      </p>
    </li>
  );
}

interface MarksProps {
  readonly marks: readonly ChartMark[];
  /** How many buttons fit side by side. */
  readonly slots: number;
  shareOf(timeMs: number): number;
}

/** What happened, along the time axis. Neighbours share a button, which lists them. */
export function Marks({ marks, slots, shareOf }: MarksProps): ReactNode {
  const [opened, setOpened] = useState<number>();
  const crowds: ChartMark[][] = [];
  for (const mark of marks) {
    const first = crowds.at(-1)?.[0];
    if (first && shareOf(mark.timeMs) - shareOf(first.timeMs) < 1 / slots) crowds.at(-1)?.push(mark);
    else crowds.push([mark]);
  }
  const listed = crowds.find((crowd) => crowd.some(({ timeMs }) => timeMs === opened));
  if (marks.length === 0) return null;
  return (
    <>
      <fieldset className="marks" aria-label="Events">
        {crowds.map((crowd) => {
          const { timeMs, text } = crowd[0] as ChartMark;
          const kinds = groupBy(crowd, ({ kind }) => kind);
          const more = crowd.length > 1 ? `, and ${counted(crowd.length - 1, "other event")}` : "";
          const label = `${formatMoment(timeMs)}: ${visible(text)}${more}`;
          return (
            <button
              key={timeMs}
              type="button"
              style={{ left: percentOf(shareOf(timeMs)) }}
              aria-label={label}
              title={label}
              aria-expanded={crowd === listed}
              onClick={() => setOpened(crowd === listed ? undefined : timeMs)}
            >
              <MarkIcon kind={KIND_NAMES.find((kind) => kinds.has(kind)) ?? "service"} />
              {crowd.length > 1 && <sup>{crowd.length}</sup>}
            </button>
          );
        })}
      </fieldset>
      {listed && (
        <ul className="mark-list">
          {listed.map((mark) => (
            <MarkRow key={mark.timeMs + mark.text} mark={mark} />
          ))}
        </ul>
      )}
    </>
  );
}
