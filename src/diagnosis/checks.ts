import type { Check } from "./check.ts";
import { fstab } from "./checks/boot.ts";
import { certificates } from "./checks/certificates.ts";
import { containers } from "./checks/containers.ts";
import { diskSpace, inodes } from "./checks/disk-space.ts";
import { errorBursts } from "./checks/errors.ts";
import { diskHealth, raid, temperatures } from "./checks/hardware.ts";
import { memory, oomKills } from "./checks/memory.ts";
import { deadMounts, readOnlyFilesystems } from "./checks/mounts.ts";
import { network } from "./checks/network.ts";
import { packageDatabase } from "./checks/packages.ts";
import { cpuPressure, ioPressure, memoryPressure } from "./checks/pressure.ts";
import {
  descriptors,
  kernelTables,
  runaway,
  stuckProcesses,
  suspendedServices,
  zombies,
} from "./checks/processes.ts";
import { reachability } from "./checks/reachability.ts";
import { serviceLogs } from "./checks/service-logs.ts";
import { failedUnits, idleUnits, unitLimits, unreadSettings } from "./checks/units.ts";
import { clock, pendingReboot } from "./checks/upkeep.ts";
import { cronJobs } from "./jobs/cron.ts";
import { logRotation } from "./jobs/log-rotation.ts";
import { timers } from "./jobs/timers.ts";
import { logins } from "./logins/logins.ts";
import { earlier, growth } from "./past/checks.ts";

/** Findings of one severity keep this order, which puts causes before their effects. */
export const CHECKS: readonly Check[] = [
  diskHealth,
  raid,
  readOnlyFilesystems,
  deadMounts,
  earlier,
  diskSpace,
  inodes,
  memory,
  growth,
  oomKills,
  descriptors,
  kernelTables,
  unitLimits,
  suspendedServices,
  network,
  certificates,
  failedUnits,
  containers,
  unreadSettings,
  serviceLogs,
  idleUnits,
  reachability,
  logins,
  cronJobs,
  timers,
  logRotation,
  packageDatabase,
  fstab,
  errorBursts,
  runaway,
  memoryPressure,
  ioPressure,
  cpuPressure,
  stuckProcesses,
  zombies,
  temperatures,
  clock,
  pendingReboot,
];
