import { resolve } from "node:path";

export type Engine = "docker" | "podman";

export interface Container {
  readonly engine: Engine;
  readonly id: string;
  readonly name: string;
  readonly image: string;
  /** `created`, `running`, `paused`, `restarting`, `exited` or `dead`. */
  readonly state: string;
  readonly sinceMs?: number;
  readonly startedMs?: number;
  readonly pid?: number;
  readonly exitCode: number;
  readonly wasOomKilled: boolean;
  /** Why the engine could not start it. */
  readonly error?: string;
  /** `starting`, `healthy` or `unhealthy`, if it has a health check. */
  readonly health?: string;
  readonly healthOutput?: string;
  readonly restarts: number;
  readonly restartPolicy?: string;
  /** `0.0.0.0:8080->80/tcp` */
  readonly ports: string[];
  /** The engine would have restarted it had it ended by itself, or says that a person stopped it. */
  readonly wasStoppedByHand: boolean;
  /** Its Compose project, its service in that, and the project's files. */
  readonly compose?: { readonly project: string; readonly service: string; readonly files: string[] };
  /** Binds and volumes: `source` on the host is `target` inside. */
  readonly mounts: {
    readonly source: string;
    readonly target: string;
    readonly isBind: boolean;
    readonly isWritable: boolean;
  }[];
  /** As the image or the person gave it: a name or `UID[:GID]`. */
  readonly user?: string;
  /** Its root filesystem. */
  readonly isReadOnly: boolean;
  /** Its entry point and arguments, unmasked. */
  readonly argv: string[];
  /** The networks that it is attached to, or `host` or `none`. */
  readonly networks: string[];
  /** Where the engine keeps its output, if in a file. */
  readonly logFile?: string;
}

interface Health {
  Status?: string;
  Log?: { Output?: string }[] | null;
}

/** The part of `container inspect` in which Docker and Podman agree. Podman 3 says `Healthcheck`. */
interface Inspection {
  Id: string;
  Name: string;
  Path?: string;
  Args?: string[] | null;
  RestartCount?: number;
  LogPath?: string;
  Mounts?: { Type?: string; Source?: string; Destination?: string; RW?: boolean }[] | null;
  Config?: { Image?: string; User?: string; Labels?: Record<string, string> | null };
  HostConfig?: {
    RestartPolicy?: { Name?: string; MaximumRetryCount?: number };
    NetworkMode?: string;
    ReadonlyRootfs?: boolean;
    LogConfig?: { Path?: string };
  };
  NetworkSettings?: {
    Networks?: Record<string, unknown> | null;
    Ports?: Record<string, { HostIp?: string; HostPort?: string }[] | null> | null;
  };
  State: {
    Status: string;
    Pid?: number;
    ExitCode?: number;
    OOMKilled?: boolean;
    Error?: string;
    StoppedByUser?: boolean;
    StartedAt?: string;
    FinishedAt?: string;
    Health?: Health;
    Healthcheck?: Health;
  };
}

function wouldBeRestarted({ HostConfig, RestartCount = 0 }: Omit<Inspection, "State">): boolean {
  const { Name: policy, MaximumRetryCount: most } = HostConfig?.RestartPolicy ?? {};
  return (
    policy === "always" ||
    policy === "unless-stopped" ||
    (policy === "on-failure" && (!most || RestartCount < most))
  );
}

function composeOf(labels: Record<string, string>): Container["compose"] {
  const label = (name: string): string => labels[`com.docker.compose.${name}`] ?? "";
  const files = label("project.config_files")
    .split(",")
    .filter(Boolean)
    .map((file) => resolve("/", label("project.working_dir"), file));
  return label("project") ? { project: label("project"), service: label("service"), files } : undefined;
}

export function parseInspection(engine: Engine, json: string): Container[] {
  return (JSON.parse(json) as Inspection[]).map(({ State: state, ...entry }) => {
    const health = state.Status === "running" ? (state.Health ?? state.Healthcheck) : undefined;
    // "Never" is the year 1.
    const sinceMs = Date.parse((state.Status === "running" ? state.StartedAt : state.FinishedAt) ?? "");
    return {
      engine,
      id: entry.Id,
      name: entry.Name.replace(/^\//, ""),
      image: entry.Config?.Image ?? "",
      state: state.Status === "stopped" ? "exited" : state.Status,
      sinceMs: sinceMs > 0 ? sinceMs : undefined,
      startedMs: Math.max(0, Date.parse(state.StartedAt ?? "")) || undefined,
      pid: state.Pid || undefined,
      exitCode: state.ExitCode ?? 0,
      wasOomKilled: state.OOMKilled ?? false,
      error: state.Error || undefined,
      health: health?.Status || undefined,
      healthOutput: health?.Log?.at(-1)?.Output?.trim(),
      restarts: entry.RestartCount ?? 0,
      restartPolicy: entry.HostConfig?.RestartPolicy?.Name?.replace(/^no$/, "") || undefined,
      wasStoppedByHand:
        ["exited", "stopped"].includes(state.Status) && (state.StoppedByUser ?? wouldBeRestarted(entry)),
      isReadOnly: entry.HostConfig?.ReadonlyRootfs ?? false,
      argv: [entry.Path ?? [], entry.Args ?? []].flat(),
      compose: composeOf(entry.Config?.Labels ?? {}),
      mounts: (entry.Mounts ?? []).flatMap(({ Type, Source: source, Destination: target, RW }) =>
        source && target ? { source, target, isBind: Type === "bind", isWritable: RW !== false } : [],
      ),
      user: entry.Config?.User || undefined,
      networks:
        /^(host|none)$/.exec(entry.HostConfig?.NetworkMode ?? "")?.slice(1) ??
        Object.keys(entry.NetworkSettings?.Networks ?? {}),
      logFile: entry.LogPath || entry.HostConfig?.LogConfig?.Path || undefined,
      ports: Object.entries(entry.NetworkSettings?.Ports ?? {}).flatMap(([inside, bindings]) =>
        (bindings ?? []).map(({ HostIp, HostPort }) => `${HostIp || "0.0.0.0"}:${HostPort}->${inside}`),
      ),
    };
  });
}

/** 128 plus SIGINT, SIGKILL or SIGTERM: what an ordinary `stop` leaves. */
const STOPPED_BY_HAND = [130, 137, 143];

/** What is wrong with a container, if anything. */
export function containerFailure(container: Container): string | undefined {
  const { state, exitCode, wasOomKilled, error, health, healthOutput } = container;
  if (health === "unhealthy") return `its health check fails${healthOutput ? `: ${healthOutput}` : ""}`;
  if (state === "running" || state === "paused") return undefined;
  if (container.wasStoppedByHand && !error) return undefined;
  if (wasOomKilled) return `killed for lack of memory; exit status ${exitCode}`;
  if (error) return error;
  const isClean = state !== "restarting" && state !== "dead" && [0, ...STOPPED_BY_HAND].includes(exitCode);
  return isClean ? undefined : `exit status ${exitCode}`;
}
