import { useEffect } from "react";
import { hrefOfHealth, useHealthAddress, useRoute } from "../lib/route.ts";
import type { Info } from "../lib/server.ts";
import { useStored } from "../lib/use-stored.ts";

/** The `host` argument that means the tool server's own machine. */
export const LOCAL = "local";

export interface HostChoice {
  /** The other host that this tab is looking at, if any. */
  readonly remote?: string;
  /** What to call the host in view. */
  readonly label?: string;
  /** The address names a host that the server does not know. */
  readonly isUnknown: boolean;
  choose(name: string): void;
  /** A question, with the host that it is about. */
  address(question: string): string;
}

/**
 * Health's address names the host, and the other views stay with the last one named.
 * That is kept for each tab by itself, so that one tab never changes the target of another's form.
 */
export function useHost(info: Info | undefined): HostChoice {
  const [stored = LOCAL, store] = useStored("host", sessionStorage);
  const isOnHealth = useRoute().view === "health";
  const { host: named, range, until } = useHealthAddress();
  const name = isOnHealth ? named || LOCAL : stored;
  const isUnknown = name !== LOCAL && info !== undefined && !info.hosts.some((host) => host.name === name);
  const remote = name === LOCAL || (isUnknown && !isOnHealth) ? undefined : name;
  useEffect(() => store(name), [name, store]);
  return {
    remote,
    isUnknown,
    label: remote ?? info?.hostname,
    choose(chosen) {
      if (isOnHealth) location.assign(hrefOfHealth({ host: chosen === LOCAL ? "" : chosen, range, until }));
      else store(chosen);
    },
    address: (question) => (remote ? `On host ${remote}: ${question}` : question),
  };
}
