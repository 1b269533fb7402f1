import { accessSync, constants, existsSync } from "node:fs";
import { errnoOf, UserError } from "../../core/errors.ts";
import { type Host, outputOf } from "../host.ts";
import { hasSystemd } from "../systemd/systemctl.ts";
import { showUnits } from "../systemd/unit.ts";
import { type Container, type Engine, parseInspection } from "./inspection.ts";

export interface ContainerList {
  readonly containers: Container[];
  /** Why an engine's containers are missing. */
  readonly unseen: string[];
}

/** With only docker.socket listening, a mere question would start the daemon, and its containers with it. */
async function isDockerAsleep(host: Host, signal: AbortSignal): Promise<boolean> {
  if (host.config.env.DOCKER_HOST || !hasSystemd(host)) return false;
  const [socket, service] = await showUnits(host, ["docker.socket", "docker.service"], signal);
  return socket?.state === "active" && service?.state !== "active";
}

/** By name or id. One that has been removed meanwhile is left out. */
export async function inspectContainers(
  host: Host,
  engine: Engine,
  names: readonly string[],
  signal: AbortSignal,
): Promise<Container[]> {
  if (names.length === 0) return [];
  const { stdout } = await host.programs.run(engine, ["container", "inspect", ...names], { signal });
  return parseInspection(engine, stdout.trim() || "[]");
}

async function readEngine(host: Host, engine: Engine, signal: AbortSignal): Promise<Container[]> {
  if (engine === "docker" && (await isDockerAsleep(host, signal))) {
    throw new UserError("unavailable", "docker.service is not running");
  }
  const ids = await outputOf(host, [engine, "ps", "--all", "--quiet", "--no-trunc"], { signal });
  return inspectContainers(host, engine, ids.match(/^[0-9a-f]+$/gm) ?? [], signal);
}

export async function readContainers(host: Host, signal: AbortSignal): Promise<ContainerList> {
  const unseen: string[] = [];
  const lists = await Promise.all(
    enginesInUse(host).map((engine) =>
      readEngine(host, engine, signal).catch((error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        const isClosed = engine === "docker" && isDockerClosed(host);
        unseen.push(
          `${engine} containers: ${isClosed ? "this account is not in the docker group" : error.message}`,
        );
        return [];
      }),
    ),
  );
  // Where `docker` is Podman's stand-in, both list the same containers.
  const byId = new Map(
    lists
      .flat()
      .reverse()
      .map((container) => [container.id, container]),
  );
  return { containers: [...byId.values()].reverse(), unseen };
}

/** The engine prints the container's standard error on its own. */
export async function readContainerLog(
  host: Host,
  { engine, id }: Container,
  last: number,
  signal: AbortSignal,
): Promise<ContainerLine[]> {
  const { stdout, stderr } = await host.programs.run(engine, ["logs", "--timestamps", `--tail=${last}`, id], {
    signal,
  });
  return parseContainerLog(`${stdout}\n${stderr}`);
}

const DOCKER_SOCKET = "/var/run/docker.sock";

/** The engines in use here. Asking a Podman that was never used would create its storage. */
export function enginesInUse(host: Host): Engine[] {
  const { env, home } = host.config;
  const exists = (path: string): boolean => existsSync(host.locate(path));
  const podmanMarks =
    process.geteuid?.() === 0
      ? ["/var/lib/containers/storage", "/run/containers/storage"]
      : [`${home}/.local/share/containers/storage`, `${home}/.config/containers/storage.conf`];
  const isUsed = {
    docker: env.DOCKER_HOST || [DOCKER_SOCKET, `${home}/.docker/contexts`].some(exists),
    podman: env.CONTAINER_HOST || podmanMarks.some(exists),
  };
  return (["podman", "docker"] as const).filter((engine) => isUsed[engine] && host.programs.which(engine));
}

export function isDockerClosed(host: Host): boolean {
  try {
    accessSync(host.locate(DOCKER_SOCKET), constants.W_OK);
    return false;
  } catch (error) {
    return errnoOf(error) === "EACCES";
  }
}

export interface ContainerLine {
  readonly timeMs: number;
  readonly message: string;
}

/** Reads `logs --timestamps`, oldest first. Of a line that redraws itself, as a progress bar does, the last state counts. */
export function parseContainerLog(text: string): ContainerLine[] {
  const stamped = text.split("\n").flatMap((line) => {
    const [, stamp = "", printed = ""] = /^(\d{4}-\S+) (.*)/s.exec(line) ?? [];
    const timeMs = Date.parse(stamp);
    return timeMs ? { stamp, timeMs, message: printed.split("\r").findLast(Boolean) ?? "" } : [];
  });
  // The stamps are finer than a millisecond.
  return stamped.sort((a, b) => a.timeMs - b.timeMs || Number(a.stamp > b.stamp) - Number(a.stamp < b.stamp));
}
