import { ChevronRight, CircleCheck, Cpu } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ServiceStatus } from "../../src/diagnosis/services/report.ts";
import type { DiskSpace, ReportedFilesystem } from "../../src/tools/host/get-disk-space.ts";
import type { ProcessesReport } from "../../src/tools/host/list-processes.ts";
import { counted, formatBytes, formatClock, formatPercent, visible } from "../lib/format.ts";
import { Badge, Meter, type Tone } from "../ui/elements.tsx";
import { Named, Panel } from "../ui/panel.tsx";
import { Loaded } from "../ui/states.tsx";
import { AskButton } from "./ask-button.tsx";
import type { Reading } from "./readings.ts";

interface PanelProps<Result> {
  readonly title: string;
  readonly reading: Reading<Result>;
  readonly aside?: ReactNode;
  children(result: Result): ReactNode;
}

export function ReadingPanel<Result>({ title, reading, aside, children }: PanelProps<Result>): ReactNode {
  return (
    <Panel title={title} aside={reading.isOffered && aside}>
      {reading.isOffered ? (
        <Loaded resource={reading}>{children}</Loaded>
      ) : (
        <p className="panel-note">
          This server does not offer <code>{reading.tool}</code>.
        </p>
      )}
    </Panel>
  );
}

const SHOWN_AT_FIRST = 4;

function toneOf(percent: number): Tone {
  if (percent >= 97) return "bad";
  return percent >= 90 ? "warn" : "plain";
}

function FilesystemRow({ filesystem }: { filesystem: ReportedFilesystem }): ReactNode {
  const { mountPoint, type, state, reason, isReadOnly, inodes } = filesystem;
  const { usedPercent = 0, availableBytes = 0, totalBytes = 0 } = filesystem;
  const inodeTone = toneOf(inodes?.usedPercent ?? 0);
  const figures = `${formatBytes(availableBytes)} free of ${formatBytes(totalBytes)}`;
  return (
    <li className="filesystem">
      <p>
        <b>{visible(mountPoint)}</b>
        <span className="faint">
          {visible([type, state === "ok" ? figures : reason].filter(Boolean).join(" · "))}
        </span>
        {isReadOnly && <Badge>Read-only</Badge>}
        {state === "unresponsive" && <Badge tone="bad">Unresponsive</Badge>}
        {inodes && inodeTone !== "plain" && (
          <Badge tone={inodeTone}>Inodes {formatPercent(inodes.usedPercent)}</Badge>
        )}
      </p>
      <b>{state === "ok" && formatPercent(usedPercent)}</b>
      {/* A read-only image is always full. */}
      <Meter percent={usedPercent} tone={isReadOnly ? "plain" : toneOf(usedPercent)} />
    </li>
  );
}

export function Filesystems({ space: { filesystems, total } }: { space: DiskSpace }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const shown = isWhole ? filesystems : filesystems.slice(0, SHOWN_AT_FIRST);
  return (
    <>
      <ul className="rows">
        {shown.map((filesystem) => (
          <FilesystemRow key={filesystem.mountPoint} filesystem={filesystem} />
        ))}
      </ul>
      {total > shown.length && (
        <p className="panel-note">
          {shown.length} of {counted(total, "filesystem")}.{" "}
          {filesystems.length > shown.length && (
            <button type="button" className="text-button" onClick={() => setWhole(true)}>
              Show more
            </button>
          )}
        </p>
      )}
    </>
  );
}

type Process = ProcessesReport["processes"][number];

const cpuOf = ({ cpuPercent = 0, childCpuPercent = 0 }: Process): number => cpuPercent + childCpuPercent;

/** Of one CPU. */
const BUSY_PERCENT = 20;

/** Names what keeps the CPU busy. That is no fault yet, but the chart above raises the question. */
export function Busiest({ list: { processes } }: { list: ProcessesReport }): ReactNode {
  const busy = processes.filter((process) => cpuOf(process) >= BUSY_PERCENT).slice(0, 3);
  if (busy.length === 0) return null;
  const uses = busy.map((process) => `${nameOf(process)} uses ${formatPercent(cpuOf(process))} of a CPU`);
  return (
    <p className="aside">
      <Cpu /> <span>Busy now: {visible(uses.join("; "))}.</span>
    </p>
  );
}

function nameOf({ name, pid, container, unit }: Process): string {
  return `${name} (${[`PID ${pid}`, container ?? unit].filter(Boolean).join(", ")})`;
}

function ProcessRow({ process, showsCpu }: { process: Process; showsCpu: boolean }): ReactNode {
  const { pid, name, user, command, residentBytes, container, unit } = process;
  return (
    <li>
      <details className="process">
        <summary>
          <span className="process-name">
            <ChevronRight className="chevron" /> <b>{visible(name)}</b>{" "}
            <span className="faint clipped">{visible(container ?? unit ?? user)}</span>
          </span>
          {showsCpu && <span>{formatPercent(cpuOf(process))}</span>}
          <span>{formatBytes(residentBytes)}</span>
        </summary>
        <code>{visible(command)}</code>
        <p className="faint">{visible([`PID ${pid}`, user, container, unit].filter(Boolean).join(" · "))}</p>
      </details>
    </li>
  );
}

export function Processes({
  list: { processes, sort, total },
  readAt,
}: {
  list: ProcessesReport;
  readAt?: number;
}): ReactNode {
  return (
    <>
      <ul className="processes">
        {processes.map((process) => (
          <ProcessRow key={process.pid} process={process} showsCpu={sort === "cpu"} />
        ))}
      </ul>
      <p className="panel-note">
        {processes.length} of {counted(total, "process", "processes")}
        {readAt && `, at ${formatClock(readAt)}`}.{sort === "cpu" && " 100% is one CPU."}
      </p>
    </>
  );
}

export function FailedUnits({ status: { failed, totals, notes } }: { status: ServiceStatus }): ReactNode {
  return (
    <>
      <ul className="rows">
        {failed.map(({ name, failure = "failed" }) => (
          <li key={name} className="row">
            <span className="dot" data-tone="bad" />
            <Named name={name} facts={[failure]} />
            <AskButton report={`${name}: ${failure}`} />
          </li>
        ))}
      </ul>
      {totals.failed === 0 && (
        <p className="panel-note">
          <CircleCheck /> None found.
        </p>
      )}
      {totals.failed > failed.length && (
        <p className="panel-note">And {counted(totals.failed - failed.length, "other")}.</p>
      )}
      {notes.map((note) => (
        <p key={note} className="panel-note">
          {visible(note)}
        </p>
      ))}
    </>
  );
}
