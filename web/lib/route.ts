import { useSyncExternalStore } from "react";

function subscribe(onChange: () => void): () => void {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useHash(): string {
  return useSyncExternalStore(subscribe, () => location.hash);
}

/** `#/chat/ID` is the view `chat` and the item `ID`. What follows a `?` is its `params`. */
export function useRoute(): { view: string; item?: string; params: string } {
  const [path = "", ...params] = useHash().split("?");
  const [, view, item] = path.split("/");
  return { view: view || "health", item: item || undefined, params: params.join("?") };
}

export function hrefOf(view: string, item?: string, params?: URLSearchParams): string {
  return `#/${view}${item ? `/${item}` : ""}${params?.size ? `?${params}` : ""}`;
}

/** What Health shows. With no `host` it is the server's own machine. */
export interface HealthAddress {
  readonly host?: string;
  readonly range?: string;
  /** Where the range ends, if not now. */
  readonly until?: string;
  /** The id of the finding that a link is about. */
  readonly finding?: string;
}

export function useHealthAddress(): HealthAddress {
  return Object.fromEntries(new URLSearchParams(useRoute().params));
}

export function hrefOfHealth(address: HealthAddress): string {
  return hrefOf(
    "health",
    undefined,
    new URLSearchParams(Object.entries(address).filter(([, value]) => value)),
  );
}

/** An operation or a file change, in Activity. */
export function hrefOfChange(id: string): string {
  return hrefOf("activity", undefined, new URLSearchParams({ kind: "changes", search: id }));
}
