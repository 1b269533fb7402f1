import { once } from "../../core/once.ts";
import { type Firewall, readFirewall } from "../../host/network/firewall/firewall.ts";
import { findOwners, type OwnedSocket } from "../../host/network/socket-owners.ts";
import { readSockets, type Socket } from "../../host/network/sockets.ts";
import type { Sources } from "../sources.ts";
import { readSurroundings, type Surroundings } from "./reach.ts";

/** What probes read of this host. Each part is read once, when it is first asked for, so probes of one moment share them. */
export interface Readings {
  surroundings(): Promise<Surroundings>;
  firewall(): Promise<Firewall>;
  listeners(): Promise<Socket[]>;
  /** Of some of those listeners. */
  ownersOf(listeners: readonly Socket[]): Promise<OwnedSocket[]>;
}

export function createReadings(sources: Sources): Readings {
  const { host, signal } = sources;
  const listeners = once(() => readSockets(host, { signal, onlyListeners: true }));
  // One owner takes a pass over every descriptor of the host, and so do all of them.
  const owners = once(async () => {
    const owned = await findOwners(host, await listeners(), signal);
    return new Map(owned.map((one) => [one.socket, one]));
  });
  return {
    surroundings: once(() => readSurroundings(sources)),
    firewall: once(() => readFirewall(sources)),
    listeners,
    async ownersOf(some) {
      const known = some.length > 0 ? await owners() : undefined;
      return some.flatMap((socket) => known?.get(socket) ?? []);
    },
  };
}
