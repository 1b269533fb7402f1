import "./health.css";
import "./charts.css";
import { type ReactNode, useState } from "react";
import type { Overview } from "../../src/diagnosis/report.ts";
import type { ServiceStatus } from "../../src/diagnosis/services/report.ts";
import type { ServerInfo } from "../../src/gateway/server-info.ts";
import type { DiskSpace } from "../../src/tools/host/get-disk-space.ts";
import type { ProcessesReport } from "../../src/tools/host/list-processes.ts";
import { counted, formatClock, visible } from "../lib/format.ts";
import type { Resource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { RefreshButton, Segments } from "../ui/controls.tsx";
import { Charts } from "./charts.tsx";
import { Findings, Verdict } from "./findings.tsx";
import { FailedUnits, Filesystems, Panel, Processes } from "./panels.tsx";
import { useReading } from "./readings.ts";
import type { Sample } from "./samples.ts";

function HostFacts({ info: { os, kernel, usableCpus, container } }: { info: ServerInfo }): ReactNode {
  const [version] = kernel.split("-");
  const facts = [os, `kernel ${version}`, counted(usableCpus, "CPU"), container && `${container} container`];
  return <span title={`kernel ${visible(kernel)}`}>{visible(facts.filter(Boolean).join(" · "))}</span>;
}

export function HealthView({ samples }: { samples: Resource<Sample[]> }): ReactNode {
  const { info, host } = useWorkspace();
  const { remote } = host;
  const [sort, setSort] = useState<"CPU" | "Memory">("CPU");
  const overview = useReading<Overview>("host_overview", remote);
  const disks = useReading<DiskSpace>("get_disk_space", remote);
  const processes = useReading<ProcessesReport>("list_processes", remote, sort.toLowerCase());
  const services = useReading<ServiceStatus>("service_status", remote);
  return (
    <div className="page">
      <header className="page-head health-head">
        <h1>{host.label ?? "Health"}</h1>
        {overview.data && <Verdict status={overview.data.status} />}
        <RefreshButton resources={[overview, disks, processes, services]} />
        <p>{remote ? visible(overview.data?.summary ?? "") : info.data && <HostFacts info={info.data} />}</p>
      </header>
      {!remote && <Charts resource={samples} />}
      <Panel
        title="Findings"
        reading={overview}
        aside={
          overview.loadedAt && <span className="faint">Checked at {formatClock(overview.loadedAt)}</span>
        }
      >
        {(result) => <Findings overview={result} />}
      </Panel>
      <div className="panels">
        <div>
          <Panel title="Filesystems" reading={disks}>
            {(result) => <Filesystems space={result} />}
          </Panel>
          <Panel
            title="Failed units"
            reading={services}
            aside={services.data && <span className="faint">{services.data.totals.running} running</span>}
          >
            {(result) => <FailedUnits status={result} />}
          </Panel>
        </div>
        <Panel
          title="Top processes"
          reading={processes}
          aside={<Segments label="Sort by" choices={["CPU", "Memory"]} value={sort} onChange={setSort} />}
        >
          {(result) => <Processes list={result} />}
        </Panel>
      </div>
    </div>
  );
}
