import { useCallback, useRef } from "react";
import type { Overview } from "../../src/diagnosis/report.ts";
import type { ServiceStatus } from "../../src/diagnosis/services/report.ts";
import type { DiskSpace } from "../../src/tools/host/get-disk-space.ts";
import type { ProcessesReport } from "../../src/tools/host/list-processes.ts";
import type { ToolSuccess } from "../lib/server.ts";
import { type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";

/** The tools that the Health page calls, with their arguments. */
export const HEALTH_CALLS = {
  host_overview: {},
  get_disk_space: {},
  list_processes: { sort: "cpu", limit: 8 },
  service_status: {},
};

/** Each call is audited, so the page makes them sparingly. The charts need none. */
export const REFRESH_MS = 120_000;
/** For the processes, while the CPU is busy. */
const BUSY_REFRESH_MS = 15_000;

export interface Reading<Result> extends Resource<Result> {
  readonly tool: string;
  /** False if the policy or the host rules the tool out. */
  readonly isOffered: boolean;
}

export interface Readings {
  readonly overview: Reading<Overview>;
  readonly disks: Reading<DiskSpace>;
  readonly processes: Reading<ProcessesReport>;
  readonly services: Reading<ServiceStatus>;
}

interface Asking {
  readonly sort?: string;
  readonly everyMs?: number;
  /** Calls that share it go to another host one after the other. */
  readonly queue?: { current: Promise<unknown> };
}

function useReading<Result>(
  tool: keyof typeof HEALTH_CALLS,
  { sort, everyMs = REFRESH_MS, queue }: Asking = {},
): Reading<Result> {
  const { server, tools, host } = useWorkspace();
  const { remote } = host;
  const isListed = tools.data?.some(({ name }) => name === tool);
  const load = useCallback(
    async (unwanted: AbortSignal) => {
      const args = { ...HEALTH_CALLS[tool], ...(sort && { sort }), host: remote };
      // This machine answers soon, and a call that is cut short would stand out in Activity.
      const call = (): Promise<unknown> => server.call(tool, args, remote ? unwanted : undefined);
      const reply = remote && queue ? queue.current.then(call, call) : call();
      if (queue) queue.current = reply;
      return ((await reply) as ToolSuccess<Result>).result;
    },
    [server, tool, remote, sort, queue],
  );
  const resource = useResource(isListed ? load : undefined, { everyMs });
  if (isListed) return { ...resource, tool, isOffered: true };
  return {
    tool,
    isOffered: isListed === undefined,
    isLoading: false,
    error: tools.error,
    reload: tools.reload,
  };
}

export function useReadings(sort: string, isBusy: boolean): Readings {
  // A host that hangs must not hold all six of the browser's connections.
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  return {
    overview: useReading("host_overview"),
    disks: useReading("get_disk_space", { queue }),
    // A change of pace loads once more, so the list follows the start and the end of a busy spell.
    processes: useReading("list_processes", { queue, sort, everyMs: isBusy ? BUSY_REFRESH_MS : REFRESH_MS }),
    services: useReading("service_status", { queue }),
  };
}
