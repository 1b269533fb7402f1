import "./alerts.css";
import { Send } from "lucide-react";
import { type ReactNode, useState } from "react";
import {
  type AlertReport,
  type FailedDelivery,
  isSameSubject,
  type TestResult,
} from "../../src/core/alert.ts";
import { ALERT_LIMITS } from "../../src/core/limits/alerts.ts";
import { counted, formatMoment, visible } from "../lib/format.ts";
import { hrefOf } from "../lib/route.ts";
import type { Resource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Badge, Page } from "../ui/elements.tsx";
import { Loaded, Problem, Spinner } from "../ui/states.tsx";
import { AlertRow } from "./alert-row.tsx";
import { mutedFor, UnmuteButton } from "./muting.tsx";
import { useAlerts } from "./use-alerts.ts";

const SHOWN_ON_HEALTH = 5;
const SHOWN_AT_A_TIME = 50;

function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <section className="card panel alerts" aria-label={title}>
      <header className="card-head">
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** What keeps an alert from reaching the person, if anything does. */
function Obstacles({ report: { isWatching, channels } }: { report: AlertReport }): ReactNode {
  if (!isWatching) {
    return (
      <p className="notice" data-tone="warn">
        Nothing is watching, so no alert is raised or cleared. Run <code>hostlamp serve</code> without{" "}
        <code>--no-watch</code>.
      </p>
    );
  }
  return (
    channels.length === 0 && (
      <p className="panel-note">
        Alerts are only listed here. To have them sent, put the URL of ntfy, Slack, Discord, Telegram, a mail
        server or a webhook in <code>HOSTLAMP_NOTIFY</code>, and restart hostlamp.
      </p>
    )
  );
}

function AlertList({
  report: { open, past, isWatching },
  most,
  reload,
}: {
  report: AlertReport;
  most: number;
  reload(): void;
}): ReactNode {
  const alerts = [...open, ...past];
  if (alerts.length === 0) return isWatching && <p className="panel-note">None has been raised.</p>;
  return (
    <ul className="rows">
      {alerts.slice(0, most).map((alert) => (
        <AlertRow key={alert.id} alert={alert} onMuting={reload} />
      ))}
    </ul>
  );
}

/** The latest alerts of one host. */
export function AlertsPanel({ alerts }: { alerts: Resource<AlertReport> }): ReactNode {
  const failures = alerts.data?.failures ?? [];
  const link = (
    <a className="text-button" href={hrefOf("alerts")}>
      All alerts and channels
    </a>
  );
  return (
    <Card title="Alerts" aside={link}>
      <Loaded resource={alerts}>
        {(report) => (
          <>
            {failures[0] && (
              <p className="notice" data-tone="warn">
                {counted(failures.length, "message")} could not be sent. {failures[0].channel}:{" "}
                {visible(failures[0].error)}
              </p>
            )}
            <AlertList report={report} most={SHOWN_ON_HEALTH} reload={alerts.reload} />
            <Obstacles report={report} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function FailureRow({
  failure: { channel, title, failedAt, error, isRetried },
}: {
  failure: FailedDelivery;
}): ReactNode {
  return (
    <li className="unit">
      <p>
        <b>{visible(title)}</b>
        <span className="faint">
          {formatMoment(failedAt)} · {channel}: {visible(error)}
        </span>
      </p>
      <Badge tone={isRetried ? "warn" : "bad"}>{isRetried ? "Retrying" : "Not sent"}</Badge>
    </li>
  );
}

function Channels({ report }: { report: AlertReport }): ReactNode {
  const { server } = useWorkspace();
  const [test, setTest] = useState<{ isSending?: boolean; results?: TestResult[]; error?: Error }>({});

  function send(): void {
    if (test.isSending) return;
    setTest({ isSending: true });
    server.testAlerts().then(
      (results) => setTest({ results }),
      (error) => setTest({ error }),
    );
  }

  const button = report.channels.length > 0 && (
    <button type="button" className="button small" aria-disabled={test.isSending} onClick={send}>
      {test.isSending ? <Spinner /> : <Send />} Send a test
    </button>
  );
  return (
    <Card title="Channels" aside={button}>
      {test.error && <Problem message={test.error.message} />}
      <ul className="rows" aria-live="polite">
        {report.channels.map((channel) => {
          const result = test.results?.find((tested) => tested.channel === channel);
          return (
            <li key={channel} className="unit">
              <p>
                <b>{channel}</b>
                {result?.error && <span className="faint">{visible(result.error)}</span>}
              </p>
              {result && (
                <Badge tone={result.error ? "bad" : "good"}>
                  {result.error ? "The test failed" : "The test was sent"}
                </Badge>
              )}
            </li>
          );
        })}
      </ul>
      <Obstacles report={report} />
    </Card>
  );
}

function Everything({ report, reload }: { report: AlertReport; reload(): void }): ReactNode {
  const [most, setMost] = useState(SHOWN_AT_A_TIME);
  const { open, past, mutes, failures } = report;
  return (
    <>
      <Channels report={report} />
      {failures.length > 0 && (
        <Card title="Failed deliveries">
          <ul className="rows">
            {failures.map((failure) => (
              <FailureRow key={failure.failedAt + failure.channel + failure.title} failure={failure} />
            ))}
          </ul>
        </Card>
      )}
      {mutes.length > 0 && (
        <Card title="Muted">
          <ul className="rows">
            {mutes.map((mute) => (
              <li key={`${mute.host} ${mute.finding}`} className="unit">
                <p>
                  <b>
                    {visible(
                      [...open, ...past].find((alert) => isSameSubject(alert, mute))?.title ?? mute.finding,
                    )}
                  </b>
                  <span className="faint">
                    {mute.host && `${visible(mute.host)} · `}
                    {mutedFor(mute)}
                  </span>
                </p>
                <UnmuteButton subject={mute} onDone={reload} />
              </li>
            ))}
          </ul>
        </Card>
      )}
      <Card title="Raised">
        <AlertList report={report} most={most} reload={reload} />
        {open.length + past.length > most && (
          <p className="panel-note">
            <button type="button" className="text-button" onClick={() => setMost(most + SHOWN_AT_A_TIME)}>
              Show older ones
            </button>
          </p>
        )}
      </Card>
    </>
  );
}

export function AlertsView(): ReactNode {
  const alerts = useAlerts(ALERT_LIMITS.pastAlerts);
  return (
    <Page title="Alerts" lead="What the watch has raised on every host, and whether you were told.">
      <Loaded resource={alerts}>{(report) => <Everything report={report} reload={alerts.reload} />}</Loaded>
    </Page>
  );
}
