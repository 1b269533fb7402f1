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
import { ActionButton } from "../ui/action-button.tsx";
import { Badge, Page } from "../ui/elements.tsx";
import { Named, Panel } from "../ui/panel.tsx";
import { Loaded } from "../ui/states.tsx";
import { AlertRow } from "./alert-row.tsx";
import { mutedFor, UnmuteButton } from "./muting.tsx";
import { useAlerts } from "./use-alerts.ts";

const SHOWN_ON_HEALTH = 5;
const SHOWN_AT_A_TIME = 50;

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
    <Panel title="Alerts" className="alerts" aside={link}>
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
    </Panel>
  );
}

function FailureRow({ failure }: { failure: FailedDelivery }): ReactNode {
  const { channel, title, failedAt, error, isRetried } = failure;
  return (
    <li className="row">
      <Named name={title} facts={[formatMoment(failedAt), `${channel}: ${error}`]} />
      <Badge tone={isRetried ? "warn" : "bad"}>{isRetried ? "Retrying" : "Not sent"}</Badge>
    </li>
  );
}

function Channels({ report }: { report: AlertReport }): ReactNode {
  const { server } = useWorkspace();
  const [results, setResults] = useState<TestResult[]>([]);

  async function send(): Promise<void> {
    setResults([]);
    setResults(await server.testAlerts());
  }

  const button = report.channels.length > 0 && (
    <ActionButton label="Send a test" icon={Send} failure="The test could not be started" act={send} />
  );
  return (
    <Panel title="Channels" aside={button}>
      <ul className="rows" aria-live="polite">
        {report.channels.map((channel) => {
          const result = results.find((tested) => tested.channel === channel);
          return (
            <li key={channel} className="row">
              <Named name={channel} facts={[result?.error]} />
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
    </Panel>
  );
}

function Everything({ report, reload }: { report: AlertReport; reload(): void }): ReactNode {
  const [most, setMost] = useState(SHOWN_AT_A_TIME);
  const { open, past, mutes, failures } = report;
  return (
    <>
      <Channels report={report} />
      {failures.length > 0 && (
        <Panel title="Failed deliveries">
          <ul className="rows">
            {failures.map((failure) => (
              <FailureRow key={failure.failedAt + failure.channel + failure.title} failure={failure} />
            ))}
          </ul>
        </Panel>
      )}
      {mutes.length > 0 && (
        <Panel title="Muted">
          <ul className="rows">
            {mutes.map((mute) => (
              <li key={`${mute.host} ${mute.finding}`} className="row">
                <Named
                  name={[...open, ...past].find((alert) => isSameSubject(alert, mute))?.title ?? mute.finding}
                  facts={[mute.host, mutedFor(mute)]}
                />
                <UnmuteButton subject={mute} onDone={reload} />
              </li>
            ))}
          </ul>
        </Panel>
      )}
      <Panel title="Raised">
        <AlertList report={report} most={most} reload={reload} />
        {open.length + past.length > most && (
          <p className="panel-note">
            <button type="button" className="text-button" onClick={() => setMost(most + SHOWN_AT_A_TIME)}>
              Show older ones
            </button>
          </p>
        )}
      </Panel>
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
