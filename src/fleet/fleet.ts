import type { Config } from "../config/config.ts";
import { UserError } from "../core/errors.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import type { Programs } from "../core/programs.ts";
import type { Connection } from "./connection.ts";
import { readInventory } from "./inventory.ts";
import { checkHostName, isHostName, type RemoteHost } from "./select.ts";

/** The other hosts, and one kept connection to each that is in use. */
export interface Fleet {
  hosts(): Promise<readonly RemoteHost[]>;
  /** A connection that has answered. */
  reach(name: string): Promise<Connection>;
  /** A new login, which shares no open connection, not even one of ssh's own. The caller closes it. */
  logIn(name: string): Promise<Connection>;
  close(): Promise<void>;
}

export function hasFleet({ hosts, inventory }: Config): boolean {
  return hosts.length > 0 || inventory !== undefined;
}

export function createFleet(config: Config, programs: Programs): Fleet {
  const listed = config.hosts.map(
    ({ name, address = name, command = config.remoteCommand, groups }): RemoteHost => {
      checkHostName(name);
      return { name, address, command, groups, sshOptions: [] };
    },
  );
  const connections = new Map<string, Connection>();
  let loading: Promise<RemoteHost[]> | undefined;

  async function load(): Promise<RemoteHost[]> {
    const inventoried = config.inventory ? await readInventory(config.inventory, config, programs) : [];
    const named = [...inventoried.filter(({ name }) => isHostName(name)), ...listed];
    const hosts = [...new Map(named.map((host) => [host.name, host])).values()];
    if (hosts.length <= FLEET_LIMITS.hosts) return hosts;
    throw new UserError(
      "too_large",
      `${hosts.length} hosts are configured, and the limit is ${FLEET_LIMITS.hosts}.`,
    );
  }

  function hosts(): Promise<RemoteHost[]> {
    loading ??= load().catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  }

  function findSsh(): string {
    const path = programs.which("ssh");
    if (path) return path;
    throw new UserError(
      "unavailable",
      "Other hosts are reached through ssh, which is not installed here. Install the OpenSSH client.",
    );
  }

  async function usable(name: string): Promise<RemoteHost> {
    const host = (await hosts()).find((candidate) => candidate.name === name);
    if (host && !host.flaw) return host;
    throw new UserError("unavailable", `Cannot use ${name}: ${host?.flaw ?? "it is not configured"}.`);
  }

  async function reach(name: string): Promise<Connection> {
    const host = await usable(name);
    const { connect } = await import("./connection.ts");
    const forget = (): boolean => connections.get(name) === connection && connections.delete(name);
    const connection: Connection = connections.get(name) ?? connect(host, config, findSsh(), forget);
    connections.set(name, connection);
    await connection.ready;
    return connection;
  }

  return {
    hosts,
    reach,
    async logIn(name) {
      const host = await usable(name);
      const { connect } = await import("./connection.ts");
      const unshared = { ...host, sshOptions: [...host.sshOptions, "-S", "none"] };
      const connection = connect(unshared, config, findSsh(), () => undefined);
      await connection.ready;
      return connection;
    },
    async close() {
      await Promise.all([...connections.values()].map((connection) => connection.close()));
    },
  };
}
