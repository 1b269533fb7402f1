// What disks and sensors say of themselves.
import { HOST_LIMITS } from "../core/limits/host.ts";
import { counter } from "./fields.ts";
import type { Host } from "./host.ts";

/** The parts of `smartctl --json` that are used; see smartctl(8). */
interface SmartReport {
  model_name?: string;
  smart_status?: { passed?: boolean };
  temperature?: { current?: number };
  ata_smart_attributes?: { table?: { name?: string; when_failed?: string; raw?: { value?: number } }[] };
  nvme_smart_health_information_log?: {
    critical_warning?: number;
    media_errors?: number;
    percentage_used?: number;
  };
  scsi_grown_defect_list?: number;
}

export interface DiskHealth {
  readonly model: string | undefined;
  /** By the disk's own verdict. */
  readonly isFailing: boolean;
  readonly signs: string[];
}

/** By name, since makers reuse the numbers. A few remapped sectors are ordinary wear; an unreadable one is not. */
const SECTOR_COUNTS: Record<string, [least: number, meaning: string]> = {
  Current_Pending_Sector: [1, "sectors that cannot be read"],
  Offline_Uncorrectable: [1, "uncorrectable sectors"],
  Reallocated_Sector_Ct: [50, "reallocated sectors"],
};
const GROWN_DEFECTS = 50;
/** The bits of NVMe's Critical Warning, from the lowest. */
const NVME_WARNINGS = [
  "its spare blocks are running out",
  "it is too hot",
  "its reliability is degraded",
  "it has gone read-only",
];
const HOT_DISK_CELSIUS = 65;

/** Nothing for a disk that has no SMART or is asleep. */
function parseSmart(json: string): DiskHealth | undefined {
  const report: SmartReport = JSON.parse(json);
  const {
    smart_status: status,
    nvme_smart_health_information_log: nvme,
    scsi_grown_defect_list: defects = 0,
  } = report;
  if (status?.passed === undefined) return undefined;
  const attributes = (report.ata_smart_attributes?.table ?? []).map(({ name = "", when_failed, raw }) => {
    const [least = Number.POSITIVE_INFINITY, meaning] = SECTOR_COUNTS[name] ?? [];
    if ((raw?.value ?? 0) >= least) return `${raw?.value} ${meaning} (${name})`;
    return when_failed === "now" && `${name} is below its threshold`;
  });
  const { critical_warning: warnings = 0, media_errors: errors = 0, percentage_used: wear = 0 } = nvme ?? {};
  const celsius = report.temperature?.current ?? 0;
  const signs = [
    ...attributes,
    ...NVME_WARNINGS.filter((_, bit) => warnings & (1 << bit)),
    errors > 0 && `${errors} media errors`,
    wear >= 100 && `it has used ${wear}% of its rated life`,
    defects >= GROWN_DEFECTS && `${defects} grown defects`,
    !nvme && celsius >= HOT_DISK_CELSIUS && `it is at ${celsius} °C`,
  ];
  return {
    model: report.model_name,
    isFailing: !status.passed,
    signs: signs.filter((sign) => sign !== false),
  };
}

const VIRTUAL =
  /QEMU|VMware|VBOX|Msft|Virtual|Google|PersistentDisk|nvme_card|Amazon|Linode|DO +Volume|BlockVolume/i;

/** The names of the SATA, SAS, USB and NVMe disks that are not a hypervisor's. */
export function listPhysicalDisks(host: Host): string[] {
  const maker = (name: string): string =>
    ["vendor", "model"].map((file) => host.read(`/sys/block/${name}/device/${file}`)).join(" ");
  return (host.list("/sys/block") ?? []).filter(
    (name) => /^(sd[a-z]+|nvme\d+n1)$/.test(name) && !VIRTUAL.test(maker(name)),
  );
}

function askDisks(host: Host): Promise<Map<string, DiskHealth | "unread" | undefined>> {
  const ask = async (name: string): Promise<DiskHealth | "unread" | undefined> => {
    // A disk that has spun down is left asleep.
    const args = ["--json", "--info", "--health", "--attributes", "--nocheck=standby", `/dev/${name}`];
    const { stdout } = await host.programs.run("smartctl", args, { timeoutMs: HOST_LIMITS.smartMs });
    return /Permission denied|not permitted/.test(stdout) ? "unread" : parseSmart(stdout);
  };
  const answers = listPhysicalDisks(host).map(
    async (name) => [name, await ask(name).catch(() => "unread" as const)] as const,
  );
  return Promise.all(answers).then((entries) => new Map(entries));
}

/** By disk. The answers are kept for a while, since asking interrupts a disk's work. */
export function readDiskHealth(host: Host): ReturnType<typeof askDisks> {
  return host.remember(askDisks, HOST_LIMITS.smartReuseMs);
}

export interface Temperature {
  readonly sensor: string;
  readonly celsius: number;
  readonly criticalCelsius: number | undefined;
}

/** Mainboard chips report nonsense for sensors that are not wired, and reading `drivetemp` can wake a disk. */
const TRUSTED_CHIPS = /^(coretemp|k10temp|zenpower|nvme|amdgpu|\w+_thermal)$/;

/** See the kernel's hwmon/sysfs-interface.rst. */
export async function readTemperatures(host: Host): Promise<Temperature[]> {
  // Not synchronously: a read may ask the device.
  const degrees = async (path: string): Promise<number> => counter((await host.readLines(path))[0]) / 1000;
  const sensors = (host.list("/sys/class/hwmon") ?? []).flatMap((entry) => {
    const folder = `/sys/class/hwmon/${entry}`;
    const chip = host.read(`${folder}/name`)?.trim() ?? "";
    if (!TRUSTED_CHIPS.test(chip)) return [];
    // The first sensor of each of these chips stands for the whole device.
    const read = async (): Promise<Temperature> => ({
      sensor: [chip, host.read(`${folder}/temp1_label`)?.trim(), `(${entry})`].filter(Boolean).join(" "),
      celsius: Math.round(await degrees(`${folder}/temp1_input`)),
      criticalCelsius: Math.round(await degrees(`${folder}/temp1_crit`)) || undefined,
    });
    return [read()];
  });
  return Promise.all(sensors);
}
