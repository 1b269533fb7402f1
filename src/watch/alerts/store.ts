// What the watch keeps of alerts, in the state folder. Only the server that holds the watch's lock writes it.
import type { Alert, FailedDelivery } from "../../core/alert.ts";
import type { State } from "../../state/state.ts";
import type { Message } from "./messages.ts";

export interface OpenAlert extends Alert {
  /** What the person was last sent of it. */
  readonly told?: Pick<Alert, "severity" | "title">;
  /** What its check could not see even while it saw the finding. */
  readonly blindSpots: readonly string[];
  /** The rounds for which it must be absent to clear. */
  readonly quietRounds: number;
  /** Someone muted it on its own host. */
  readonly isMutedThere?: boolean;
  /** The agent's closing words on it. */
  readonly explanation?: string;
}

/** A message that one channel has yet to take. */
export interface Delivery {
  readonly channel: string;
  readonly message: Message;
  readonly queuedAt: string;
  failure?: Pick<FailedDelivery, "failedAt" | "error">;
}

export interface Records {
  /** Newest first, as is `past`. */
  open: OpenAlert[];
  past: Alert[];
  /** The waiting operations that have been announced. */
  announced: string[];
  /** Oldest first. */
  outbox: Delivery[];
  givenUp: FailedDelivery[];
}

/** An alert and its messages are in one record, so that no crash leaves the one without the other. */
const PRESENT = "alerts/present";
const PAST = "alerts/past";

export function noRecords(): Records {
  return { open: [], past: [], announced: [], outbox: [], givenUp: [] };
}

export function readRecords(state: State): Records {
  return { ...noRecords(), ...state.read<Partial<Records>>(PRESENT), ...state.read<Partial<Records>>(PAST) };
}

export interface Store {
  readonly records: Records;
  /** Writes what has changed. It never throws: a full disk is a thing to alert of, from memory. */
  save(): void;
}

export function openStore(state: State, onError: (error: unknown) => void): Store {
  let records: Records;
  try {
    records = readRecords(state);
  } catch (error) {
    // It is damaged, or a newer hostlamp's. Either way it is not ours to replace.
    onError(error);
    return { records: noRecords(), save: () => undefined };
  }
  const presentPart = (): object => ({ ...records, past: undefined });
  const saved = { past: records.past, present: JSON.stringify(presentPart()) };
  let isFailing = false;

  function write(): void {
    const present = JSON.stringify(presentPart());
    if (present !== saved.present) state.write(PRESENT, presentPart());
    saved.present = present;
    if (records.past !== saved.past) state.write(PAST, { past: records.past }, { mayUseReserve: false });
    saved.past = records.past;
  }

  return {
    records,
    save() {
      try {
        write();
        isFailing = false;
      } catch (error) {
        if (!isFailing) onError(error);
        isFailing = true;
      }
    },
  };
}

/** Without what only the watch needs. */
export function publicFace({
  told,
  blindSpots,
  quietRounds,
  isMutedThere,
  explanation,
  ...alert
}: OpenAlert): Alert {
  return alert;
}
