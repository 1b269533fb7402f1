import "./hosts.css";
import { type ReactNode, useState } from "react";
import type { Overview } from "../../src/diagnosis/report.ts";
import type { GroupResult, HostRow } from "../../src/fleet/group-reply.ts";
import { Verdict } from "../health/findings.tsx";
import { Panel } from "../health/panels.tsx";
import { useReading } from "../health/readings.ts";
import { counted, visible } from "../lib/format.ts";
import { hrefOf } from "../lib/route.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { RefreshButton } from "../ui/controls.tsx";
import { Badge, Page } from "../ui/elements.tsx";

function Row({ row: { host: name, status, text, result } }: { row: HostRow }): ReactNode {
  const { host } = useWorkspace();
  // In a large fleet, the last rows come with their text alone.
  const overview = result as Overview | undefined;
  const worst = overview?.findings[0];
  return (
    <tr>
      <th scope="row">
        <a href={hrefOf("health")} onClick={() => host.choose(name)}>
          {name}
        </a>
      </th>
      <td>
        {overview && <Verdict status={overview.status} />}
        {status === "error" && <Badge tone="bad">Not checked</Badge>}
      </td>
      <td>
        {worst && (
          <p>
            {visible(worst.title)}
            {overview.totalFindings > 1 && (
              <span className="faint"> and {counted(overview.totalFindings - 1, "other")}</span>
            )}
          </p>
        )}
        <p className="faint">{visible(overview?.summary ?? text)}</p>
      </td>
    </tr>
  );
}

export function HostsView(): ReactNode {
  const { info } = useWorkspace();
  const [group, setGroup] = useState("all");
  const known = info.data?.hosts ?? [];
  const groups = new Set(["all", ...known.flatMap((host) => host.groups)]);
  // Such a name would mean the host, not the group.
  for (const { name } of known) groups.delete(name);
  const reading = useReading<GroupResult>("host_overview", group);
  return (
    <Page title="Hosts" lead="The health of every host, worst first. Pick one to look at it.">
      <div className="filters">
        <select
          className="input"
          aria-label="Group"
          value={group}
          onChange={(event) => setGroup(event.target.value)}
        >
          {[...groups].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <RefreshButton resources={[reading]} />
      </div>
      <Panel title={reading.data ? counted(reading.data.hosts.length, "host") : "Checking"} reading={reading}>
        {({ hosts }) => (
          <table className="hosts">
            <tbody>
              {hosts.map((row) => (
                <Row key={row.host} row={row} />
              ))}
            </tbody>
          </table>
        )}
      </Panel>
    </Page>
  );
}
