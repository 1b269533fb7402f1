import { applyChanges } from "./changes/apply-changes.ts";
import { editFile } from "./changes/edit-file.ts";
import { undoChange } from "./changes/undo-change.ts";
import { writeFile } from "./changes/write-file.ts";
import { executeCommand } from "./commands/execute-command.ts";
import { runReadonlyCommand } from "./commands/run-readonly-command.ts";
import { getFileContent } from "./files/get-file-content.ts";
import { listDirectory } from "./files/list-directory.ts";
import { searchFiles } from "./files/search-files.ts";
import { verifyFileContent } from "./files/verify-file-content.ts";
import { queryHistory } from "./history/query-history.ts";
import { diskUsage } from "./host/disk-usage.ts";
import { getDiskSpace } from "./host/get-disk-space.ts";
import { getMemoryUsage } from "./host/get-memory-usage.ts";
import { getSystemLoad } from "./host/get-system-load.ts";
import { listProcesses } from "./host/list-processes.ts";
import { memoryInfo } from "./host/memory-info.ts";
import { networkStatus } from "./host/network-status.ts";
import { probe } from "./host/probe.ts";
import { readUptime } from "./host/read-uptime.ts";
import { queryLogs } from "./logs/query-logs.ts";
import { operationStatus } from "./operation-status.ts";
import { hostOverview } from "./overview/host-overview.ts";
import { queryPackages } from "./packages/query-packages.ts";
import { recentChanges } from "./recent/recent-changes.ts";
import { controlService } from "./services/control-service.ts";
import { serviceStatus } from "./services/service-status.ts";
import type { Tool } from "./tool.ts";

export const CATALOGUE: readonly Tool[] = [
  hostOverview,
  serviceStatus,
  queryPackages,
  recentChanges,
  queryHistory,
  controlService,
  getSystemLoad,
  getMemoryUsage,
  memoryInfo,
  getDiskSpace,
  diskUsage,
  readUptime,
  listProcesses,
  networkStatus,
  probe,
  queryLogs,
  listDirectory,
  getFileContent,
  searchFiles,
  verifyFileContent,
  writeFile,
  editFile,
  applyChanges,
  undoChange,
  runReadonlyCommand,
  executeCommand,
  operationStatus,
];
