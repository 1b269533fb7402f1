// Gets messages to the channels: in order, folded when they come in a storm, and again after a failure.
import { groupBy } from "../../core/collections.ts";
import { messageOf } from "../../core/errors.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { localTime, MINUTE_MS } from "../../core/units.ts";
import { type Channel, DeliveryError } from "../channels/channel.ts";
import { digestOf, type Message, noticeOf } from "./messages.ts";
import type { Delivery, Store } from "./store.ts";

export interface OutboxOptions {
  readonly store: Store;
  readonly channels: readonly Channel[];
  readonly intervalMs: number;
  webUrl(): string | undefined;
  /** Told when a channel begins to fail. */
  onFailure(channel: string, error: string): void;
}

export interface Outbox {
  post(messages: readonly Message[]): void;
  /** Called once an interval. A slow channel holds up no other. Resolves when what it began has ended. */
  tick(signal: AbortSignal): Promise<void>;
}

interface Batch {
  readonly message: Message;
  /** What is settled once it has been sent. */
  readonly deliveries: readonly Delivery[];
}

const LATE_MS = 5 * MINUTE_MS;

function single(delivery: Delivery): Batch {
  const { message, queuedAt } = delivery;
  const late =
    Date.now() - Date.parse(queuedAt) > LATE_MS ? [`Sent late: it is from ${localTime(queuedAt)}.`] : [];
  return { message: { ...message, evidence: [...late, ...message.evidence] }, deliveries: [delivery] };
}

/** One message for each event. What cleared and came again is told only as raised, so the last word on it is true. */
function folded(waiting: readonly Delivery[]): Batch[] {
  const subjectOf = ({ message }: Delivery): string => `${message.host} ${message.about}`;
  const latest = new Map(waiting.map((delivery) => [subjectOf(delivery), delivery.message.event]));
  const groups = groupBy(waiting, (delivery) =>
    latest.get(subjectOf(delivery)) === "raised" ? "raised" : delivery.message.event,
  );
  return (["raised", "approval", "cleared"] as const).flatMap((event) => {
    const deliveries = groups.get(event) ?? [];
    const newest = new Map(deliveries.map((delivery) => [subjectOf(delivery), single(delivery).message]));
    const [first, ...more] = newest.values();
    return first ? { message: digestOf([first, ...more]), deliveries } : [];
  });
}

export function createOutbox({ store, channels, intervalMs, webUrl, onFailure }: OutboxOptions): Outbox {
  const { records } = store;
  const { burstMessages, messagesAtOnce, refillRounds, retryRounds, samplesPerRound } = ALERT_LIMITS;
  const waitingFor = (name: string): Delivery[] => records.outbox.filter(({ channel }) => channel === name);

  function settle(deliveries: readonly Delivery[]): void {
    records.outbox = records.outbox.filter((delivery) => !deliveries.includes(delivery));
  }

  function giveUp(deliveries: readonly Delivery[], reason: string): void {
    const failedAt = new Date().toISOString();
    const failures = deliveries.map(({ channel, message: { title }, failure }) => ({
      channel,
      title,
      ...(failure ?? { failedAt, error: reason }),
      isRetried: false,
    }));
    records.givenUp = [...records.givenUp, ...failures].slice(-ALERT_LIMITS.waitingMessages);
    settle(deliveries);
  }

  function sender(channel: Channel): (signal: AbortSignal) => Promise<void> {
    let allowance: number = burstMessages;
    let [failures, pauseTicks, isBusy] = [0, 0, false];

    function noteFailure(error: unknown, { deliveries }: Batch): void {
      const failure = { failedAt: new Date().toISOString(), error: messageOf(error) };
      const { isFinal = false, retryAfterMs = 0 } = error instanceof DeliveryError ? error.advice : {};
      if (failures === 0) onFailure(channel.name, failure.error);
      const wanted = Math.max(2 ** failures++, retryAfterMs / intervalMs);
      pauseTicks = Math.min(wanted, retryRounds * samplesPerRound);
      for (const delivery of isFinal ? deliveries : waitingFor(channel.name)) delivery.failure = failure;
      const isOld = ({ queuedAt }: Delivery): boolean =>
        Date.now() - Date.parse(queuedAt) > ALERT_LIMITS.retryMs;
      giveUp(isFinal ? deliveries : deliveries.filter(isOld), failure.error);
    }

    async function sendAll(waiting: readonly Delivery[], signal: AbortSignal): Promise<void> {
      const isStorm = waiting.length > Math.min(messagesAtOnce, allowance);
      for (const batch of isStorm ? folded(waiting) : waiting.map(single)) {
        try {
          await channel.send(noticeOf(batch.message, webUrl()), signal);
          [failures, allowance] = [0, allowance - 1];
          settle(batch.deliveries);
        } catch (error) {
          return signal.aborted ? undefined : noteFailure(error, batch);
        } finally {
          store.save();
        }
      }
    }

    return async (signal) => {
      allowance = Math.min(burstMessages, allowance + 1 / (refillRounds * samplesPerRound));
      if (isBusy || --pauseTicks > 0 || allowance < 1) return;
      isBusy = true;
      await sendAll(waitingFor(channel.name), signal);
      isBusy = false;
    };
  }

  const senders = channels.map(sender);
  const isOrphan = ({ channel }: Delivery): boolean => !channels.some(({ name }) => name === channel);
  giveUp(records.outbox.filter(isOrphan), "the channel is no longer set");

  return {
    post(messages) {
      const queuedAt = new Date().toISOString();
      for (const { name } of messages.length > 0 ? channels : []) {
        records.outbox.push(...messages.map((message) => ({ channel: name, message, queuedAt })));
        const overflow = waitingFor(name)
          .filter(({ failure }) => failure)
          .slice(0, -ALERT_LIMITS.waitingMessages);
        giveUp(overflow, "too many messages were waiting");
      }
    },
    tick: async (signal) => void (await Promise.all(senders.map((send) => send(signal)))),
  };
}
