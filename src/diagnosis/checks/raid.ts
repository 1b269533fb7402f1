import { count } from "../../core/units.ts";
import { type MdArray, readDegradedBtrfs, readDegradedPools, readMdArrays } from "../../host/raid.ts";
import { askKernel, type Check, type Fault } from "../check.ts";

type RaidFault = Omit<Fault, "next">;

function judgeArray(array: MdArray): RaidFault[] {
  const { name, isActive, isContainer, wantedDisks = 0, workingDisks = 0, failedDisks, recovery } = array;
  const evidence = [
    ...(failedDisks.length > 0 ? [`failed: ${failedDisks.join(", ")}`] : []),
    ...(recovery ? [`rebuilding: ${recovery}`] : []),
  ];
  const found = (severity: "warning" | "critical", what: string): RaidFault[] => [
    { severity, title: `RAID array ${name} ${what}`, evidence },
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
      ].map((title): RaidFault => ({ severity: "critical", title, evidence: [] })),
    ];
    return faults.map((fault) => ({ ...fault, next: askKernel(look) }));
  },
};
