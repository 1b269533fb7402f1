export interface LogLine {
  time: string;
  message: string;
  /** How often the same message came among the lines read. */
  times: number;
  isFromSystemd?: boolean;
  /** The log file that holds it, unless it is from the journal or a container's output. */
  file?: string;
}

/** A unit, a container, or without a service manager a process. */
export interface Service {
  name: string;
  manager: "systemd" | "docker" | "podman" | "none";
  /** In the manager's own word: `active`, `failed`, `running`, `exited`… */
  state: string;
  /** systemd's sub-state, or a container's health. */
  subState?: string;
  /** A unit's description, a container's image, or a process's command. */
  description?: string;
  since?: string;
  /** Why it is failing. Absent if it is not. */
  failure?: string;
  /** Why a running unit may not be doing its work. Each phrase can follow its name. */
  warnings?: string[];
  exitStatus?: number;
  pid?: number;
  restarts?: number;
  /** A unit file's state, such as `enabled`, or a container's restart policy. */
  startup?: string;
  /** Where it listens: `127.0.0.1:5432`, `0.0.0.0:53/udp`. */
  ports?: string[];
  /** A container's Compose project. */
  project?: string;
  /** Further lines, for one service in depth. */
  details?: string[];
  log?: LogLine[];
}

export interface ServiceLists {
  failed: Service[];
  /** Also what is starting, stopping or paused. */
  running: Service[];
  timers: { name: string; next?: string; last?: string }[];
  stoppedContainers: Service[];
}

export interface ServiceStatus extends ServiceLists {
  /** The one that was asked for by name. */
  service?: Service;
  /** The lengths of the four lists before any was cut. */
  totals: Record<keyof ServiceLists, number>;
  /** What could not be seen. */
  notes: string[];
}

export const ACTIONS = ["start", "stop", "restart", "reload", "enable", "disable"] as const;

export type Action = (typeof ACTIONS)[number];

export interface Controlled {
  /** Whether the action had its effect, and the service was still in that state after a few seconds. */
  succeeded: boolean;
  verdict: string;
  /** Absent if it no longer exists, as a transient unit after a stop. */
  service?: Service;
  notes: string[];
}
