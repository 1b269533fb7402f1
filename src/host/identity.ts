import { hostname, machine, release, type } from "node:os";
import { type Cpus, readCpus } from "./cpu.ts";
import type { Host } from "./host.ts";
import { userName } from "./users.ts";

export interface Identity extends Cpus {
  readonly hostname: string;
  readonly os: string;
  readonly kernel: string;
  readonly architecture: string;
  /** The kind of container that hostlamp runs in, if any. */
  readonly container?: string | undefined;
  readonly account: string;
  readonly isRoot: boolean;
  readonly timeZone: string;
}

export function parseOsName(osRelease: string): string | undefined {
  const value = (key: string): string | undefined =>
    new RegExp(`^${key}=(["']?)(.+)\\1\\s*$`, "m").exec(osRelease)?.[2];
  return value("PRETTY_NAME") ?? value("NAME");
}

/** `docker`, `podman`, `lxc` and the like, by the marks that each leaves. */
export function readContainerKind(host: Host): string | undefined {
  const declared = host.read("/run/systemd/container") ?? host.read("/run/host/container-manager");
  if (declared?.trim()) return declared.trim();
  if (host.read("/run/.containerenv") !== undefined) return "podman";
  if (host.read("/.dockerenv") !== undefined) return "docker";
  return host.config.env.KUBERNETES_SERVICE_HOST ? "kubernetes" : host.config.env.container;
}

export function readIdentity(host: Host): Identity {
  const uid = process.geteuid?.() ?? -1;
  const listedName = userName(host, uid);
  return {
    hostname: hostname(),
    os: parseOsName(host.read("/etc/os-release") ?? host.read("/usr/lib/os-release") ?? "") ?? type(),
    kernel: release(),
    architecture: machine(),
    ...readCpus(host),
    container: readContainerKind(host),
    account: listedName === String(uid) ? (host.config.env.USER ?? listedName) : listedName,
    isRoot: uid === 0,
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
  };
}
