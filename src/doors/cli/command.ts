import type { AuditListener } from "../../access/audit.ts";
import type { Config } from "../../config/config.ts";
import type { SettingName } from "../../config/settings.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Terminal } from "./terminal.ts";

/** Exit statuses. `hostlamp status` alone gives 1 and 2 meanings of its own. */
export const EXIT = { ok: 0, failed: 1, usage: 2, awaitingApproval: 3 } as const;

/** What a command is given. */
export interface Cli {
  readonly config: Config;
  readonly terminal: Terminal;
  /** The words after the command's name, and the values of its own options. */
  readonly args: readonly string[];
  readonly options: Readonly<Record<string, unknown>>;
  /** Aborted at SIGINT, SIGTERM and SIGHUP, and when standard output closes. */
  readonly signal: AbortSignal;
  /** Prints the command's help. */
  help(): void;
  /** The gateway, made on first use and closed when the command ends. */
  gateway(listener?: Partial<AuditListener>): Promise<Gateway>;
}

/** Gives the exit status; none means success. A thrown `UserError` is printed, and the status is 1. */
export type Run = (cli: Cli) => Promise<number | undefined>;

export interface CommandSpec {
  /** As commander spells it: `approve [id]`. */
  readonly usage: string;
  readonly summary: string;
  /** Shown after the options: examples, exit statuses. */
  readonly details?: string;
  /** Its own options, as `{ "--json": "print the structured result" }`. */
  readonly options?: Readonly<Record<string, string>>;
  /** Tables of settings whose flags it takes. */
  readonly settings?: readonly Partial<Record<SettingName, unknown>>[];
  /** Leaves unknown options, and `--help`, in `args`. */
  readonly passesOptions?: boolean;
  /** The exit status for both failure and wrong usage, where 1 and 2 mean something else. */
  readonly failureStatus?: number;
  readonly subcommands?: readonly CommandSpec[];
  /** A dynamic import, so that no command pays for another's code. */
  load(): Promise<Run>;
}
