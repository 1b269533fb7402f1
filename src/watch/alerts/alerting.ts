// The watch's duty to tell: rounds of checks, and the messages that follow from them.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../../core/errors.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { shorten } from "../../core/text.ts";
import { SECOND_MS } from "../../core/units.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { readChannels, readHeartbeat } from "../channels/channels.ts";
import { createLedger } from "./ledger.ts";
import { approvalMessage, type Message } from "./messages.ts";
import { createOutbox } from "./outbox.ts";
import { createProposals, type Investigate, type Proposals } from "./proposals.ts";
import { webUrlOf } from "./report.ts";
import { createFleetRound, lookHere } from "./rounds.ts";
import { openStore, type Records } from "./store.ts";

/** What the watch gets from the server that it runs in. */
export interface AlertingOptions {
  /** Where that server's web app is, if it has one. */
  readonly webUrl?: string;
  readonly investigate?: Investigate;
}

/** A message that is cut off may have arrived all the same, and would then be sent twice. */
const CLOSING_MS = 3 * SECOND_MS;
const EXPLANATION_CHARS = 600;

/** The requests that nobody has been told of. One that is decided within an interval needs no message. */
async function approvalNews(gateway: Gateway, records: Records, proposals: Proposals): Promise<Message[]> {
  const { config, operations, services } = gateway;
  const waiting = await operations.waiting();
  const isWaiting = (id?: string): boolean => waiting.some((operation) => operation.id === id);
  records.announced = records.announced.filter(isWaiting);
  records.outbox = records.outbox.filter(
    ({ message }) => message.event !== "approval" || isWaiting(message.about),
  );

  const fresh = (await proposals.tick(waiting)).filter(
    ({ id, requestedAt }) =>
      !records.announced.includes(id) &&
      Date.now() - Date.parse(requestedAt) >= config.watchInterval * SECOND_MS,
  );
  const messages = fresh.map(async (operation) => {
    const masker = await services.masking.forCall(operation.arguments);
    const fixes = records.open.find((alert) => alert.operation === operation.id);
    const explanation = shorten(masker.text(fixes?.explanation ?? ""), EXPLANATION_CHARS);
    return approvalMessage({ ...operation, title: masker.text(operation.title) }, fixes, explanation);
  });
  const news = await Promise.all(messages);
  records.announced.push(...fresh.map(({ id }) => id));
  return news;
}

export async function keepAlerting(
  gateway: Gateway,
  signal: AbortSignal,
  options: AlertingOptions,
): Promise<void> {
  const { config, state, services, onError } = gateway;
  const intervalMs = config.watchInterval * SECOND_MS;
  const roundMs = intervalMs * ALERT_LIMITS.samplesPerRound;
  const channels = readChannels(config);
  const beat = readHeartbeat(config);
  const store = openStore(state, onError);
  const ledger = createLedger(store.records);
  const proposals = createProposals(gateway, store, options.investigate);
  const outbox = createOutbox({
    store,
    channels,
    intervalMs,
    webUrl: () => options.webUrl ?? webUrlOf(state),
    onFailure: (channel, error) =>
      onError(new UserError("unavailable", `An alert did not reach ${channel}: ${error}.`)),
  });
  const sending = { stop: new AbortController(), under: new Set<Promise<void>>() };
  setMaxListeners(0, signal, sending.stop.signal);

  /** Runs `step` until the watch closes. A failure that lasts is reported once. */
  async function every(periodMs: number, step: () => Promise<void>): Promise<void> {
    let lastFailure: string | undefined;
    for (let waitMs = intervalMs; await sleep(waitMs, true, { signal }).catch(() => false); ) {
      const startMs = performance.now();
      lastFailure = await step().then(
        () => undefined,
        (error: unknown) => {
          if (!signal.aborted && messageOf(error) !== lastFailure) onError(error);
          return messageOf(error);
        },
      );
      waitMs = Math.max(intervalMs, periodMs - (performance.now() - startMs));
    }
  }

  async function checkHere(): Promise<void> {
    if (services.host.platform === "linux") ledger.observe(undefined, await lookHere(gateway, signal));
    await beat?.(signal);
  }

  /** With no channel nothing counts as told, so the first one that is set hears of what is open. */
  function postNews(): void {
    if (channels.length > 0) outbox.post(ledger.takeNews(services.mutes.list()));
  }

  async function tell(): Promise<void> {
    try {
      postNews();
      outbox.post(await approvalNews(gateway, store.records, proposals));
    } finally {
      store.save();
      const sent = outbox.tick(sending.stop.signal).finally(() => sending.under.delete(sent));
      sending.under.add(sent);
    }
  }

  const checkFleet = createFleetRound(gateway, ledger);
  await Promise.all([
    every(roundMs, checkHere),
    every(roundMs, () => checkFleet(signal)),
    every(intervalMs, tell),
  ]);

  postNews();
  const patience = setTimeout(() => sending.stop.abort(), CLOSING_MS);
  await Promise.all([proposals.close(), ...sending.under]);
  clearTimeout(patience);
  store.save();
}
