import { count } from "../../core/units.ts";
import { listPhysicalDisks, readDiskHealth, readTemperatures } from "../../host/hardware.ts";
import { type MdArray, readDegradedBtrfs, readDegradedPools, readMdArrays } from "../../host/raid.ts";
import { askKernel, type Check, call, type Fault } from "../check.ts";

type Trouble = Omit<Fault, "next">;

function judgeArray(array: MdArray): Trouble[] {
  const { name, isActive, isContainer, wantedDisks = 0, workingDisks = 0, failedDisks, recovery } = array;
  const evidence = [
    ...(failedDisks.length > 0 ? [`failed: ${failedDisks.join(", ")}`] : []),
    ...(recovery ? [`rebuilding: ${recovery}`] : []),
  ];
  const found = (severity: "warning" | "critical", what: string): Trouble[] => [
    { id: `raid:${name}`, severity, title: `RAID array ${name} ${what}`, evidence },
  ];
  if (!isActive) return isContainer ? [] : found("critical", "is inactive");
  if (workingDisks < wantedDisks) {
    return found(
      recovery ? "warning" : "critical",
      `is degraded: ${workingDisks} of ${wantedDisks} disks work`,
    );
  }
  return failedDisks.length > 0 ? found("warning", "is whole, but holds a failed disk") : [];
}

export const raid: Check = {
  name: "RAID",
  run(look) {
    const { host } = look;
    const faults = [
      ...readMdArrays(host).flatMap(judgeArray),
      ...[
        ...readDegradedBtrfs(host).map(
          ({ name, missingDevices }) =>
            `btrfs filesystem ${name} is degraded: ${count(missingDevices, "device")} missing`,
        ),
        ...readDegradedPools(host).map(({ name, state }) => `ZFS pool ${name} is ${state}`),
      ].map((title): Trouble => ({ severity: "critical", title, evidence: [] })),
    ];
    return faults.map((fault) => ({ ...fault, next: askKernel(look) }));
  },
};

export const diskHealth: Check = {
  name: "SMART",
  async run(look) {
    const { host, isContainer } = look;
    if (isContainer || listPhysicalDisks(host).length === 0) return undefined;
    if (!host.programs.which("smartctl")) return [{ unseen: "smartctl (smartmontools) is not installed" }];
    const disks = [...(await readDiskHealth(host))];
    const unread = disks.flatMap(([name, health]) => (health === "unread" ? name : []));
    const faults = disks.flatMap(([name, health]): Fault[] => {
      if (!health || health === "unread" || (!health.isFailing && health.signs.length === 0)) return [];
      const disk = `Disk /dev/${name}${health.model ? ` (${health.model})` : ""}`;
      return [
        {
          id: `smart:${name}`,
          severity: health.isFailing ? "critical" : "warning",
          title: `${disk} ${health.isFailing ? "is failing, by its own SMART verdict" : "shows signs of failure in SMART"}`,
          evidence: health.signs,
          next: askKernel(look),
        },
      ];
    });
    const unseen = `${unread.join(", ")} gave no answer; smartctl needs root`;
    return unread.length > 0 ? [...faults, { unseen }] : faults;
  },
};

/** Under load, a processor runs at its "high" mark by design. This close to the critical one, it is slowed down. */
const NEAR_CRITICAL_CELSIUS = 5;
const ASSUMED_CRITICAL_CELSIUS = 105;

export const temperatures: Check = {
  name: "temperatures",
  async run({ host, isContainer }) {
    const sensors = isContainer ? [] : await readTemperatures(host);
    if (sensors.length === 0) return undefined;
    return sensors.flatMap(({ sensor, celsius, criticalCelsius }): Fault[] => {
      const limit = criticalCelsius ?? ASSUMED_CRITICAL_CELSIUS;
      if (celsius < limit - NEAR_CRITICAL_CELSIUS) return [];
      return [
        {
          id: `temperature:${sensor}`,
          severity: celsius >= limit ? "critical" : "warning",
          title: `Overheating: ${sensor} is at ${celsius} °C`,
          evidence: criticalCelsius ? [`its critical temperature is ${criticalCelsius} °C`] : [],
          next: call("list_processes", { sort: "cpu" }),
        },
      ];
    });
  },
};
