// GET /metrics, in Prometheus's text format 0.0.4.
import type { Caller } from "../access/policy.ts";
import { FIGURE_NAMES, FIGURES, type Figure } from "../core/chart.ts";
import { top } from "../core/collections.ts";
import { HISTORY_LIMITS } from "../core/limits/history.ts";
import { VERSION } from "../core/package.ts";
import { SECOND_MS } from "../core/units.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { isRecording, recordingOf } from "../history/history.ts";
import { CPU, Ledger, MEMORY, type Point, READ, type Use, WRITTEN } from "../history/point.ts";
import type { Host } from "../host/host.ts";
import { maySeeFindings, readReport } from "./alerts/report.ts";
import { sampleBriefly } from "./record/sampler.ts";

export const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";

type Sample = [labels: Record<string, string>, value: number];

const NAMES: Record<Figure, string> = {
  cpu: "cpu_busy_ratio",
  ioWait: "cpu_iowait_ratio",
  steal: "cpu_steal_ratio",
  load: "load1",
  memory: "memory_used_ratio",
  swap: "swap_used_ratio",
  cpuPressure: "cpu_pressure_ratio",
  memoryPressure: "memory_pressure_ratio",
  ioPressure: "io_pressure_ratio",
  diskRead: "disk_read_bytes_per_second",
  diskWrite: "disk_written_bytes_per_second",
  networkIn: "network_received_bytes_per_second",
  networkOut: "network_sent_bytes_per_second",
  temperature: "temperature_celsius",
};

/** The format knows three escapes, and any other is an error. */
const quoted = (text: string): string => `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export function gauge(name: string, help: string, samples: readonly Sample[]): string {
  // Prometheus refuses a series that comes twice.
  const series = new Map(
    samples.map(([labels, value]) => {
      const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quoted(text)}`);
      return [pairs.length > 0 ? `{${pairs.join(",")}}` : "", Number(value.toPrecision(15))];
    }),
  );
  const rows = [...series].map(([labels, value]) => `hostlamp_${name}${labels} ${value}\n`);
  return rows.length > 0
    ? `# HELP hostlamp_${name} ${help}\n# TYPE hostlamp_${name} gauge\n${rows.join("")}`
    : "";
}

function hostGauges({ mean, cpus, memoryBytes, disks, end }: Point): string[] {
  const ofDisks = (column: 1 | 2): Sample[] => disks.map((disk) => [{ mountpoint: disk[0] }, disk[column]]);
  return [
    gauge("sample_timestamp_seconds", "When the figures were taken.", [[{}, end / SECOND_MS]]),
    gauge("cpus", "Online CPUs.", [[{}, cpus]]),
    gauge("memory_size_bytes", "The memory of the host, or the limit of its container.", [[{}, memoryBytes]]),
    ...FIGURE_NAMES.map((figure) => {
      const [{ unit, label }, value] = [FIGURES[figure], mean[figure]];
      const samples: Sample[] = value === undefined ? [] : [[{}, unit === "percent" ? value / 100 : value]];
      return gauge(NAMES[figure], `The last sample of: ${label}.`, samples);
    }),
    gauge("filesystem_used_bytes", "Space in use.", ofDisks(1)),
    gauge("filesystem_available_bytes", "Space left to ordinary accounts.", ofDisks(2)),
  ];
}

/** By owner and not by program, since each passing program would leave a series behind. */
function ownerGauges({ uses }: Point): string[] {
  const sums = new Ledger();
  for (const use of uses) sums.add(use, 1, "");
  const owners = top(sums.uses(), (use) => 1 + use[MEMORY], HISTORY_LIMITS.metricUsers);
  const samples = (amountOf: (use: Use) => number): Sample[] =>
    owners.map((use) => [{ owner: use[1] }, amountOf(use)]);
  const whose = "a service, a container or an account's other programs";
  return [
    gauge(
      "owner_cpu_cores",
      `CPUs kept busy by ${whose}.`,
      samples((use) => Math.round(use[CPU] * 10) / 1000),
    ),
    gauge(
      "owner_memory_bytes",
      `Memory held by ${whose}, without file cache.`,
      samples((use) => use[MEMORY]),
    ),
    gauge(
      "owner_read_bytes_per_second",
      `Storage reads of ${whose}.`,
      samples((use) => Math.round(use[READ])),
    ),
    gauge(
      "owner_written_bytes_per_second",
      `Storage writes of ${whose}.`,
      samples((use) => Math.round(use[WRITTEN])),
    ),
  ];
}

/** Without titles, whose figures change and would make a new series each time. */
function findingGauges(gateway: Gateway): string[] {
  const { isWatching, open } = readReport(gateway);
  // While nothing watches, nobody knows whether they still hold.
  const findings = isWatching ? open : [];
  const each = findings.map(({ finding: id, check, severity, host = "", isMuted = false }): Sample => {
    return [{ id, check, severity, host, muted: String(isMuted) }, 1];
  });
  const counts = (["warning", "critical"] as const).map((severity): Sample => {
    return [{ severity }, findings.filter((one) => one.severity === severity && !one.isMuted).length];
  });
  return [
    gauge("findings", "Open findings that are not muted, here and on the watched hosts.", counts),
    gauge("finding", "An open finding. The label host is empty for this one.", each),
  ];
}

/** A server that does not record takes a sample of its own. */
async function currentPoint(host: Host): Promise<Point | undefined> {
  if (host.platform !== "linux") return undefined;
  return recordingOf(host).latest ?? host.remember(sampleBriefly, SECOND_MS);
}

export async function renderMetrics(gateway: Gateway, caller: Caller): Promise<string> {
  const { host } = gateway.services;
  const point = await currentPoint(host);
  return [
    gauge("build_info", "The version of hostlamp.", [[{ version: VERSION }, 1]]),
    gauge("watching", "Whether a server of this account records and runs the checks.", [
      [{}, Number(isRecording(host))],
    ]),
    ...(point ? [...hostGauges(point), ...ownerGauges(point)] : []),
    ...(maySeeFindings(gateway, caller) ? findingGauges(gateway) : []),
  ].join("");
}
