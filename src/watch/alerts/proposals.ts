// Which alerts the agent investigates, and how long the fixes that it proposes stand.
import type { Caller } from "../../access/policy.ts";
import type { Alert } from "../../core/alert.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import type { Operation } from "../../core/operation.ts";
import { DAY_MS } from "../../core/units.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { amend, isMuted, UNREACHABLE } from "./ledger.ts";
import type { OpenAlert, Store } from "./store.ts";

/** Who asks for a proposed fix. It can approve nothing. */
export const WATCH_CALLER: Caller = { name: "watch", scopes: ["read", "change"] };

export interface Inquiry {
  readonly alert: Alert;
  readonly signal: AbortSignal;
  /** Told of the chat and of the request as each comes to be. */
  note(found: Pick<Alert, "chat" | "operation">): void;
}

/** Has the agent look into an alert, and gives its closing words. */
export type Investigate = (inquiry: Inquiry) => Promise<string>;

export interface Proposals {
  /** Starts the next investigation, and ends what has cleared. Gives the requests that are ready to be announced. */
  tick(waiting: readonly Operation[]): Promise<Operation[]>;
  close(): Promise<void>;
}

export function createProposals(gateway: Gateway, store: Store, investigate?: Investigate): Proposals {
  const { operations, services, onError } = gateway;
  const { records } = store;
  let running: { id: string; stop: AbortController; ended: Promise<void> } | undefined;

  function nextAlert(): Alert | undefined {
    const fresh = records.open.filter(
      ({ investigatedAt, isFlapping, finding }) => !investigatedAt && !isFlapping && finding !== UNREACHABLE,
    );
    if (fresh.length === 0) return undefined;
    const today = [...records.open, ...records.past].filter(
      ({ investigatedAt = "" }) => Date.now() - Date.parse(investigatedAt) < DAY_MS,
    );
    if (today.length >= ALERT_LIMITS.investigationsADay) return undefined;
    const mutes = services.mutes.list();
    const wanted = fresh.filter((alert) => !isMuted(alert, mutes));
    return wanted.find(({ severity }) => severity === "critical") ?? wanted[0];
  }

  function start(alert: Alert, inquire: Investigate): void {
    const { id } = alert;
    const note = (found: Partial<OpenAlert>): void => {
      amend(records, id, found);
      store.save();
    };
    note({ investigatedAt: new Date().toISOString() });
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(), ALERT_LIMITS.investigationMs);
    const ended = inquire({ alert, signal: stop.signal, note })
      .then((explanation) => note({ explanation }), onError)
      .finally(() => {
        clearTimeout(timer);
        running = undefined;
      });
    running = { id, stop, ended };
  }

  const alertOf = (operation: string): Alert | undefined =>
    records.open.find((alert) => alert.operation === operation);

  return {
    async tick(waiting) {
      if (!records.open.some(({ id }) => id === running?.id)) running?.stop.abort();
      // While an investigation runs, a request that no alert names may be one that it is just making.
      const isUnnamed = ({ id, caller }: Operation): boolean => caller === WATCH_CALLER.name && !alertOf(id);
      const isCleared = ({ id }: Operation): boolean =>
        records.past.some(({ operation }) => operation === id);
      const moot = waiting.filter((one) => isUnnamed(one) && (!running || isCleared(one)));
      // The running one is announced when it ends, with the agent's reasons.
      const ready = waiting.filter(
        (one) => !isUnnamed(one) && !(running && alertOf(one.id)?.id === running.id),
      );
      for (const { id } of moot) await operations.order(id, "withdraw", WATCH_CALLER);
      const alert = investigate && !running && nextAlert();
      if (alert) start(alert, investigate);
      return ready;
    },
    async close() {
      running?.stop.abort();
      await running?.ended;
    },
  };
}
