import { useCallback, useEffect, useState } from "react";
import { isUnreachable, silence } from "./http.ts";

export interface Resource<T> {
  /** The last value that loaded. It stays through a later failure. */
  readonly data?: T;
  readonly error?: Error;
  readonly loadedAt?: number;
  readonly isLoading: boolean;
  reload(): void;
}

export interface Polling {
  readonly everyMs?: number;
  /** The pace while the tab is hidden. Without it, a hidden tab asks for nothing. */
  readonly hiddenEveryMs?: number;
  /** The pace after a failure that the server reported. */
  readonly retryMs?: number;
  /** A load that takes longer is shown as failed. It goes on all the same, and may yet succeed. */
  readonly patienceMs?: number;
}

type Loaded<T> = Omit<Resource<T>, "reload"> & { readonly source?: unknown };

const TICK_MS = 250;
export const RECONNECT_MS = 2000;
/** For what a sound server answers at once. */
export const PATIENCE_MS = 4000;

/**
 * Loads a value, and again when `load` changes, on request or on a timer. Without `load` it waits.
 * Its signal aborts when the value is no longer wanted.
 */
export function useResource<T>(
  load: ((signal: AbortSignal) => Promise<T>) | undefined,
  { everyMs = Infinity, hiddenEveryMs = Infinity, retryMs = everyMs, patienceMs = Infinity }: Polling = {},
): Resource<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({ isLoading: true });
  const [reloads, setReloads] = useState(0);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a change in `reloads` is the request to load again
  useEffect(() => {
    if (!load) return;
    const unwanted = new AbortController();
    let settledAt = Infinity;
    let overdueAt = Infinity;
    let waitMs = everyMs;
    function show(outcome: Partial<Loaded<T>>): void {
      if (unwanted.signal.aborted) return;
      setLoaded((last) => ({
        ...(last.source === load && last),
        ...outcome,
        source: load,
        isLoading: false,
      }));
    }
    const refresh = async (): Promise<void> => {
      settledAt = Infinity;
      overdueAt = performance.now() + patienceMs;
      const outcome = await load(unwanted.signal).then(
        (data) => ({ data, loadedAt: Date.now(), error: undefined }),
        (error: Error) => ({ error }),
      );
      settledAt = performance.now();
      overdueAt = Infinity;
      waitMs = outcome.error ? retryMs : everyMs;
      if (isUnreachable(outcome.error)) waitMs = Math.min(waitMs, RECONNECT_MS);
      show(outcome);
    };
    void refresh();
    const timer = setInterval(() => {
      const now = performance.now();
      if (now - settledAt >= (document.hidden ? hiddenEveryMs : waitMs)) void refresh();
      if (now < overdueAt) return;
      overdueAt = Infinity;
      show({ error: silence() });
    }, TICK_MS);
    return () => {
      unwanted.abort();
      clearInterval(timer);
    };
  }, [load, everyMs, hiddenEveryMs, retryMs, patienceMs, reloads]);

  const reload = useCallback(() => {
    setLoaded((last) => ({ ...last, isLoading: true }));
    setReloads((count) => count + 1);
  }, []);
  return loaded.source === load ? { ...loaded, reload } : { isLoading: true, reload };
}
