import { CircleCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { ServiceStatus } from "../../src/diagnosis/services/report.ts";
import type { DiskSpace, ReportedFilesystem } from "../../src/tools/host/get-disk-space.ts";
import type { ProcessesReport } from "../../src/tools/host/list-processes.ts";
import { counted, formatBytes, formatPercent, visible } from "../lib/format.ts";
import { Badge, Meter, type Tone } from "../ui/elements.tsx";
import { Loaded } from "../ui/states.tsx";
import { AskButton } from "./ask-button.tsx";
import type { Reading } from "./readings.ts";

interface PanelProps<Result> {
  readonly title: string;
  readonly reading: Reading<Result>;
  /** Shown beside the title. */
  readonly aside?: ReactNode;
  children(result: Result): ReactNode;
}

export function Panel<Result>({ title, reading, aside, children }: PanelProps<Result>): ReactNode {
  return (
    <section className="card panel" aria-label={title}>
      <header className="card-head">
        <h2>{title}</h2>
        {reading.isOffered && aside}
      </header>
      {reading.isOffered ? (
        <Loaded resource={reading}>{children}</Loaded>
      ) : (
        <p className="panel-note">
          This server does not offer <code>{reading.tool}</code>.
        </p>
      )}
    </section>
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
        <span className="faint">{visible(type)}</span>
        {isReadOnly && <Badge>Read-only</Badge>}
        {state === "unresponsive" && <Badge tone="bad">Unresponsive</Badge>}
        {inodes && inodeTone !== "plain" && (
          <Badge tone={inodeTone}>Inodes {formatPercent(inodes.usedPercent)}</Badge>
        )}
      </p>
      <b>{state === "ok" && formatPercent(usedPercent)}</b>
      {/* A read-only image is always full. */}
      <Meter percent={usedPercent} tone={isReadOnly ? "plain" : toneOf(usedPercent)} />
      <span className="faint">{state === "ok" ? figures : reason}</span>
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

export function Processes({ list: { processes, sort, total } }: { list: ProcessesReport }): ReactNode {
  return (
    <>
      <table className="processes">
        <thead>
          <tr>
            <th>Process</th>
            <th className="wide-only">User</th>
            <th className="wide-only">PID</th>
            {sort === "cpu" && <th title="With its brief children. 100% is one CPU.">CPU</th>}
            <th>Memory</th>
          </tr>
        </thead>
        <tbody>
          {processes.map(
            ({ pid, name, user, command, cpuPercent = 0, childCpuPercent = 0, residentBytes }) => (
              <tr key={pid}>
                <td className="clipped" title={visible(command)}>
                  <b>{visible(name)}</b>
                </td>
                <td className="faint clipped wide-only">{visible(user)}</td>
                <td className="faint wide-only">{pid}</td>
                {sort === "cpu" && <td>{formatPercent(cpuPercent + childCpuPercent)}</td>}
                <td>{formatBytes(residentBytes)}</td>
              </tr>
            ),
          )}
        </tbody>
      </table>
      <p className="panel-note">
        {processes.length} of {counted(total, "process", "processes")}.
      </p>
    </>
  );
}

export function FailedUnits({ status: { failed, totals, notes } }: { status: ServiceStatus }): ReactNode {
  return (
    <>
      <ul className="rows">
        {failed.map(({ name, failure = "failed" }) => (
          <li key={name} className="unit">
            <span className="dot" data-tone="bad" />
            <p>
              <b>{visible(name)}</b>
              <span className="faint">{visible(failure)}</span>
            </p>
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
