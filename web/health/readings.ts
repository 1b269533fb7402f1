import { useCallback } from "react";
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
const REFRESH_MS = 120_000;

export interface Reading<Result> extends Resource<Result> {
  readonly tool: string;
  /** False if the policy or the host rules the tool out. */
  readonly isOffered: boolean;
}

export function useReading<Result>(
  tool: keyof typeof HEALTH_CALLS,
  host?: string,
  sort?: string,
): Reading<Result> {
  const { server, tools } = useWorkspace();
  const isListed = tools.data?.some(({ name }) => name === tool);
  const load = useCallback(async () => {
    const reply = await server.call<Result>(tool, { ...HEALTH_CALLS[tool], ...(sort && { sort }), host });
    return (reply as ToolSuccess<Result>).result;
  }, [server, tool, host, sort]);
  const resource = useResource(isListed ? load : undefined, { everyMs: REFRESH_MS });
  if (isListed) return { ...resource, tool, isOffered: true };
  return {
    tool,
    isOffered: isListed === undefined,
    isLoading: false,
    error: tools.error,
    reload: tools.reload,
  };
}
