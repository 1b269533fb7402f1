import { BellOff, ChevronRight, CircleCheck, CircleHelp, OctagonAlert, TriangleAlert } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import type { AlertReport } from "../../src/core/alert.ts";
import type { Finding, NextCall, Overview } from "../../src/diagnosis/report.ts";
import { AlertLinks, storyOf } from "../alerts/alert-row.tsx";
import { MuteButton, mutedFor, UnmuteButton } from "../alerts/muting.tsx";
import { counted, formatArguments, formatMoment, visible } from "../lib/format.ts";
import { useHealthAddress } from "../lib/route.ts";
import type { Resource } from "../lib/use-resource.ts";
import { FollowedCard } from "../operations/card.tsx";
import { useWorkspace } from "../shell/workspace.ts";
import { useToolRun } from "../tools/use-tool-run.ts";
import { Output, type Tone } from "../ui/elements.tsx";
import { Problem, Skeleton } from "../ui/states.tsx";
import { AskButton } from "./ask-button.tsx";

interface Context {
  readonly checkedAt?: number;
  /** What the watch knows of this host. */
  readonly report?: AlertReport;
  onMuting(): void;
}

interface EntryProps {
  readonly tone: Tone;
  readonly icon: ReactNode;
  readonly title: string;
  readonly lines?: readonly string[];
  readonly footnote?: ReactNode;
  /** A link led here. */
  readonly isLinked?: boolean;
  readonly children?: ReactNode;
}

function Entry({ tone, icon, title, lines = [], footnote, isLinked, children }: EntryProps): ReactNode {
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (!isLinked) return;
    item.current?.focus({ preventScroll: true });
    item.current?.scrollIntoView({ block: "nearest" });
  }, [isLinked]);
  return (
    <li ref={item} className="finding" data-tone={tone} aria-current={isLinked} tabIndex={-1}>
      <span className="tile">{icon}</span>
      <h3>{visible(title)}</h3>
      <div className="finding-text">
        {[...new Set(lines)].map((line) => (
          <p key={line}>{visible(line)}</p>
        ))}
        {footnote && <small className="faint">{footnote}</small>}
      </div>
      {children}
    </li>
  );
}

/** The call that a finding suggests, made again whenever the finding is checked again. */
function CloserLook({ next, checkedAt }: { next: NextCall; checkedAt?: number }): ReactNode {
  const { state, start } = useToolRun();
  const { remote } = useWorkspace().host;
  const [shown, setShown] = useState(state);
  if (state.phase !== "running" && state !== shown) setShown(state);
  // A call that needs approval would ask anew each time.
  const look = useEffectEvent(
    () => state.phase === "asked" || start(next.tool, { ...next.arguments, host: remote }),
  );
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new check is the reason to look again
  useEffect(() => void look(), [checkedAt]);
  return (
    <div className="closer" aria-busy={state.phase === "running"}>
      <code className="faint">
        {next.tool} {formatArguments(next.arguments)}
      </code>
      {shown.phase === "idle" && <Skeleton />}
      {shown.phase === "done" && <Output text={shown.reply.data} />}
      {shown.phase === "asked" && <FollowedCard key={shown.id} id={shown.id} />}
      {shown.phase === "failed" && <Problem message={shown.message} />}
    </div>
  );
}

/** A link to an effect leads to the cause that it is folded into. */
function standsFor({ id, covers = [] }: Finding, linked: string | undefined): boolean {
  return linked !== undefined && [id, ...covers].includes(linked);
}

function lookOf(severity: Finding["severity"]): Pick<EntryProps, "tone" | "icon"> {
  const Icon = severity === "critical" ? OctagonAlert : TriangleAlert;
  return { tone: severity === "critical" ? "bad" : "warn", icon: <Icon role="img" aria-label={severity} /> };
}

function FindingRow({ finding, checkedAt, report, onMuting }: Context & { finding: Finding }): ReactNode {
  const { id, severity, title, evidence, next } = finding;
  const { remote } = useWorkspace().host;
  const [isOpen, setOpen] = useState(false);
  const alert = report?.open.find((open) => open.finding === id);
  return (
    <Entry
      {...lookOf(severity)}
      title={title}
      lines={evidence}
      footnote={alert && `Since ${formatMoment(alert.raisedAt)}`}
      isLinked={standsFor(finding, useHealthAddress().finding)}
    >
      <div className="finding-actions">
        {alert?.chat ? <AlertLinks alert={alert} /> : <AskButton report={title} />}
        <button
          type="button"
          className="button small quiet"
          aria-expanded={isOpen}
          onClick={() => setOpen(!isOpen)}
        >
          Look closer <ChevronRight className="chevron" />
        </button>
        {id && report && (
          <MuteButton subject={{ finding: id, host: remote }} title={title} onDone={onMuting} />
        )}
      </div>
      {isOpen && <CloserLook next={next} checkedAt={checkedAt} />}
    </Entry>
  );
}

function MutedRow({ finding, report, onMuting }: Context & { finding: Finding }): ReactNode {
  const { id, title } = finding;
  const { remote } = useWorkspace().host;
  const mute = report?.mutes.find((one) => one.finding === id);
  return (
    <Entry
      tone="plain"
      icon={<BellOff />}
      title={title}
      footnote={mute && mutedFor(mute)}
      isLinked={standsFor(finding, useHealthAddress().finding)}
    >
      <div className="finding-actions">
        <UnmuteButton subject={{ finding: id, host: remote }} onDone={onMuting} />
      </div>
    </Entry>
  );
}

function Coverage({ overview: { checked, unchecked } }: { overview: Overview }): ReactNode {
  const partly =
    unchecked.length > 0 && `${counted(unchecked.length, "check")} could not look, or only in part`;
  if (!partly && checked.length === 0) return null;
  return (
    <details className="coverage">
      <summary>
        <ChevronRight className="chevron" /> {partly || "What was checked"}
      </summary>
      {unchecked.map(({ check, reason }) => (
        <p key={check + reason}>
          <b>{visible(check)}:</b> {visible(reason)}
        </p>
      ))}
      {checked.length > 0 && (
        <p>
          <b>Checked:</b> {visible(checked.join(", "))}.
        </p>
      )}
    </details>
  );
}

const BLIND_SPOTS =
  "The checks do not see the network beyond this host, or faults that a program does not log.";

/** `children` is whatever else is worth a line beside the findings. */
export function Findings({
  overview,
  children,
  ...context
}: Context & { overview: Overview; children?: ReactNode }): ReactNode {
  const { findings, totalFindings, notes, muted = [] } = overview;
  const keyOf = ({ id, title }: Finding): string => id || title;
  return (
    <>
      <ul className="findings">
        {findings.map((finding) => (
          <FindingRow key={keyOf(finding)} finding={finding} {...context} />
        ))}
        {totalFindings === 0 && (
          <Entry
            tone="good"
            icon={<CircleCheck />}
            title={
              muted.length > 0
                ? "These checks found nothing that is not muted"
                : "These checks found no problem"
            }
            lines={[BLIND_SPOTS]}
          />
        )}
      </ul>
      {totalFindings > findings.length && (
        <p className="aside">And {counted(totalFindings - findings.length, "lesser finding")}.</p>
      )}
      {notes.map((note) => (
        <p key={note} className="aside">
          {visible(note)}
        </p>
      ))}
      {children}
      {muted.length > 0 && (
        <ul className="findings muted" aria-label="Muted">
          {muted.map((finding) => (
            <MutedRow key={keyOf(finding)} finding={finding} {...context} />
          ))}
        </ul>
      )}
      <Coverage overview={overview} />
    </>
  );
}

/** What became of the finding that a link names, when it is not among the present ones. No `overview` is to be had of a lost host. */
export function LinkedAlert({
  report,
  overview,
}: {
  report: AlertReport;
  overview?: Resource<Overview>;
}): ReactNode {
  const { finding: id } = useHealthAddress();
  const present = [...(overview?.data?.findings ?? []), ...(overview?.data?.muted ?? [])];
  if (!id || (overview?.isLoading && !overview.data) || present.some((finding) => standsFor(finding, id)))
    return null;
  const alert = [...report.open, ...report.past].find(({ finding }) => finding === id);
  const look = alert?.clearedAt
    ? ({ tone: "good", icon: <CircleCheck /> } as const)
    : alert && lookOf(alert.severity);
  return (
    <ul className="card findings linked">
      {alert && look ? (
        <Entry
          {...look}
          title={`${alert.clearedAt ? "Cleared: " : ""}${alert.title}`}
          lines={alert.evidence}
          footnote={`${storyOf(alert)}${overview?.data && !alert.clearedAt ? ". The latest check does not list it." : ""}`}
          isLinked
        >
          <div className="finding-actions">
            <AlertLinks alert={alert} />
          </div>
        </Entry>
      ) : (
        <Entry
          tone="plain"
          icon={<CircleHelp />}
          title="This finding is not among the present or the past ones"
          lines={[id]}
          isLinked
        />
      )}
    </ul>
  );
}
