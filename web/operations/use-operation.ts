import { useCallback, useEffect, useState } from "react";
import { awaitsKeep, isOpen, type Operation, type OperationDetail } from "../../src/core/operation.ts";
import { isNotFound } from "../lib/http.ts";
import type { Order } from "../lib/server.ts";
import { RECONNECT_MS, type Resource, useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import type { Tone } from "../ui/elements.tsx";

/** Changes whenever an operation moves on. */
export function stageOf({ state, keepBy, keptBy, stoppedBy }: Operation): string {
  return [state, keepBy, keptBy, stoppedBy].join();
}

export function statusOf(operation: Operation): [Tone, string] {
  const { state, failure, stoppedBy } = operation;
  if (state === "requested") return ["accent", "Waiting"];
  if (state === "running") return awaitsKeep(operation) ? ["warn", "Not kept yet"] : ["accent", "Running"];
  if (state === "denied") return ["bad", "Denied"];
  if (state === "lapsed") return ["plain", "Lapsed"];
  if (state === "void") return ["plain", "Void"];
  if (!failure) return ["good", "Done"];
  return stoppedBy ? ["warn", "Stopped"] : ["bad", "Failed"];
}

/** One operation, followed to its end. Its diffs may be large, so it is read again only when the list shows it to have moved on. */
export function useOperation(id: string | undefined): Resource<OperationDetail> {
  const { server, operations } = useWorkspace();
  const load = useCallback(() => server.operation(id as string), [server, id]);
  const detail = useResource(id ? load : undefined);
  const { data, error, isLoading, loadedAt = 0, reload } = detail;
  const listed = operations.data?.find((operation) => operation.id === id);
  const listedAt = operations.loadedAt ?? 0;
  const hasMovedOn =
    data && isOpen(data) && listedAt > loadedAt && (!listed || stageOf(listed) !== stageOf(data));
  const hasFailed = error !== undefined && !isNotFound(error);

  useEffect(() => {
    if (isLoading || !(hasFailed || (hasMovedOn && !error))) return;
    const timer = setTimeout(reload, hasFailed ? RECONNECT_MS : 0);
    return () => clearTimeout(timer);
  }, [hasMovedOn, hasFailed, error, isLoading, reload]);
  return detail;
}

export interface Ordering {
  readonly isSent: boolean;
  readonly error?: Error;
  send(order: Order): void;
}

/** The only way by which the app gives the person's word. A component sends one order at most, unless that fails. */
export function useOrder(id: string): Ordering {
  const { server, operations } = useWorkspace();
  const [isSent, setSent] = useState(false);
  const [error, setError] = useState<Error>();
  return {
    isSent,
    error,
    send(order) {
      if (isSent) return;
      setSent(true);
      server.order(id, order).then(operations.reload, (failure: Error) => {
        setError(failure);
        setSent(false);
      });
    },
  };
}

/** The whole seconds left until a moment on the server's clock. */
export function useSecondsLeft(moment: string): number {
  const { now } = useWorkspace().server;
  const measure = useCallback(
    () => Math.max(0, Math.floor((Date.parse(moment) - now()) / 1000)),
    [moment, now],
  );
  const [seconds, setSeconds] = useState(measure);
  useEffect(() => {
    const timer = setInterval(() => setSeconds(measure()), 250);
    return () => clearInterval(timer);
  }, [measure]);
  return seconds;
}
