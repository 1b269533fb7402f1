import * as z from "zod";

const logLine = z.object({
  time: z.iso.datetime(),
  message: z.string(),
  /** How often the same message came among the lines read. */
  times: z.number(),
  isFromSystemd: z.boolean().optional(),
});

/** A unit, a container, or without a service manager a process. */
const serviceSchema = z.object({
  name: z.string(),
  manager: z.enum(["systemd", "docker", "podman", "none"]),
  /** In the manager's own word: `active`, `failed`, `running`, `exited`… */
  state: z.string(),
  /** systemd's sub-state, or a container's health. */
  subState: z.string().optional(),
  /** A unit's description, a container's image, or a process's command. */
  description: z.string().optional(),
  since: z.iso.datetime().optional(),
  /** Why it is failing. Absent if it is not. */
  failure: z.string().optional(),
  /** Why a running unit may not be doing its work. Each phrase can follow its name. */
  warnings: z.array(z.string()).optional(),
  exitStatus: z.number().optional(),
  pid: z.number().optional(),
  restarts: z.number().optional(),
  /** A unit file's state, such as `enabled`, or a container's restart policy. */
  startup: z.string().optional(),
  /** Further lines, for one service in depth. */
  details: z.array(z.string()).optional(),
  log: z.array(logLine).optional(),
});

export const serviceStatusSchema = z.object({
  /** With `name`. */
  service: serviceSchema.optional(),
  failed: z.array(serviceSchema),
  /** Also what is starting, stopping or paused. */
  running: z.array(serviceSchema),
  timers: z.array(
    z.object({ name: z.string(), next: z.iso.datetime().optional(), last: z.iso.datetime().optional() }),
  ),
  stoppedContainers: z.array(serviceSchema),
  /** The lengths of the four lists before any was cut. */
  totals: z.object({
    failed: z.number(),
    running: z.number(),
    timers: z.number(),
    stoppedContainers: z.number(),
  }),
  /** What could not be seen. */
  notes: z.array(z.string()),
});

export type LogLine = z.output<typeof logLine>;
export type Service = z.output<typeof serviceSchema>;
export type ServiceStatus = z.output<typeof serviceStatusSchema>;

export const ACTIONS = ["start", "stop", "restart", "reload", "enable", "disable"] as const;

export const controlSchema = z.object({
  /** Whether the action had its effect, and the service was still in that state after a few seconds. */
  succeeded: z.boolean(),
  verdict: z.string(),
  /** Absent if it no longer exists, as a transient unit after a stop. */
  service: serviceSchema.optional(),
  notes: z.array(z.string()),
});

export type Action = (typeof ACTIONS)[number];
export type Controlled = z.output<typeof controlSchema>;
