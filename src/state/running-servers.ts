import { uptime } from "node:os";
import { SECOND_MS } from "../core/units.ts";
import { isLoopback } from "../core/url.ts";
import type { State } from "./state.ts";

export interface ServerAddresses {
  /** Where it listens. */
  readonly url: string;
  /** Where a browser finds its web app, if it serves one. */
  readonly webUrl?: string;
}

interface RunningServer extends ServerAddresses {
  readonly pid: number;
  readonly since: string;
}

const FOLDER = "servers";

/** Lets this account's other hostlamp commands find this server. Gives the function that withdraws the note. */
export function recordRunningServer(state: State, addresses: ServerAddresses): () => void {
  const name = `${FOLDER}/${process.pid}`;
  state.write(name, {
    ...addresses,
    pid: process.pid,
    since: new Date().toISOString(),
  } satisfies RunningServer);
  return () => state.remove(name);
}

function isRunning({ pid, since }: RunningServer): boolean {
  const bootedAt = Date.now() - uptime() * SECOND_MS;
  try {
    return Date.parse(since) > bootedAt && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Newest first. */
export function runningServers(state: State): ServerAddresses[] {
  return state
    .list(FOLDER)
    .flatMap((name) => state.read<RunningServer>(`${FOLDER}/${name}`) ?? [])
    .filter(isRunning)
    .sort((a, b) => b.since.localeCompare(a.since));
}

/** Whether this account runs the server at `url`. Any local user could be listening on a port, so no token of ours goes there otherwise. */
export function isOwnServer(state: State, url: string): boolean {
  const { hostname, port } = new URL(url);
  const isSameAddress = (own: URL): boolean =>
    own.port === port && (own.hostname === hostname || hostname === "localhost");
  return isLoopback(hostname) && runningServers(state).some((server) => isSameAddress(new URL(server.url)));
}
