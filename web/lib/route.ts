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

/** An operation or a file change, in Activity. */
export function hrefOfChange(id: string): string {
  return hrefOf("activity", undefined, new URLSearchParams({ kind: "changes", search: id }));
}
