// What every kind of step shares: how it is shown, and how it writes down its actions.
import { randomBytes } from "node:crypto";
import type { Config } from "../../config/config.ts";
import type { ProposedStep, Run } from "../../core/plan.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import type { State } from "../../state/state.ts";
import type { Files } from "../files.ts";
import type { ChangeResult } from "./changes.ts";
import type { Forecast } from "./forecast.ts";
import type { Entry, History } from "./history.ts";
import type { Action, ChangeRecord } from "./record.ts";

export interface FileContext {
  readonly config: Config;
  readonly state: State;
  readonly files: Files;
  readonly programs: Programs;
  readonly history: History;
  readonly signal: AbortSignal;
}

export interface Planning extends FileContext {
  /** Each step that is drafted adds its effect to this. */
  readonly forecast: Forecast;
}

/** A step that is worked out, but not taken. It holds nothing open. */
export interface Draft extends ProposedStep {
  /** What it relies on beyond its title and preview. */
  readonly basis?: string;
  /** The real path that a file step changes. */
  readonly path?: string;
  /** The real path whose content it relies on. */
  readonly reliesOn?: string;
  /** The real path that it leaves empty. */
  readonly vacates?: string;
  /** The service that it starts, restarts or reloads, or the command that may do so. */
  readonly wakes?: string;
  readonly stops?: string;
  readonly isCommand?: boolean;
  /** For a command that will be kept from protected files. */
  readonly confinement?: string;
  /** For a write, an edit or their undoing. */
  readonly tally?: Pick<ChangeResult, "kind" | "linesAdded" | "linesRemoved">;
  /** For a step that checks something: what is known once it is done, given what `carryOut` said. */
  proves?(detail: string | undefined): string | undefined;
  /** Passes the guard again, on the real files, and takes the step. Gives what the caller should know. */
  carryOut(journal: Journal, run: Run): Promise<string | undefined>;
}

/** The record of a change in progress. */
export interface Journal {
  readonly entry: Entry;
  readonly actions: readonly Action[];
  /** Set while the last step is taken, if no check or confirmation follows it. */
  isEnding: boolean;
  /** Call it before the actions are taken. `before` is what the file of the last one holds. */
  add(actions: readonly Action[], before?: Buffer): Promise<void>;
  /** Corrects an action, or with nothing strikes out one that was not taken after all. */
  amend(action: Action, corrected: Action | undefined): Promise<void>;
}

export function createJournal(entry: Entry, heading: Pick<ChangeRecord, "title" | "undoes">): Journal {
  let record: ChangeRecord = { id: entry.id, time: new Date().toISOString(), ...heading, actions: [] };
  const journal: Journal = {
    entry,
    get actions() {
      return record.actions;
    },
    isEnding: false,
    async add(actions, before) {
      const last = actions.at(-1);
      const name = last?.type === "content" ? last.copy : undefined;
      const isComplete = journal.isEnding && name !== undefined;
      const next = { ...record, actions: [...record.actions, ...actions], isComplete };
      await entry.save(next, name && before ? { name, content: before } : undefined);
      record = next;
    },
    async amend(action, corrected) {
      const actions = record.actions.flatMap((other) => (other === action ? (corrected ?? []) : other));
      record = { ...record, actions, isComplete: record.isComplete && corrected !== undefined };
      await entry.save(record);
    },
  };
  return journal;
}

export const temporaryName = (): string => `.hostlamp-${randomBytes(12).toString("hex")}.tmp`;

/** A path within a title, where a blank at its end would not show. */
export function named(path: string, reachedAs = path): string {
  const shown = (one: string): string => (/\s$/.test(one) ? `"${oneLine(one)}"` : oneLine(one));
  return reachedAs === path ? shown(path) : `${shown(path)} (reached as ${shown(reachedAs)})`;
}

/** A step whose title says it all. */
export const titled = (title: string): ProposedStep => ({ title, preview: "", previewKind: "text" });
