import { isDeepStrictEqual } from "node:util";
import type { Caller } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { selfCommand } from "../config/self-command.ts";
import { mask } from "../confine/masking/masking.ts";
import type { ApprovalRequest } from "../core/operation.ts";
import { lines } from "../core/text.ts";
import type { Waiver } from "./life-cycle.ts";

type Arguments = Record<string, unknown>;

/** A rule of the setting `pre_approved`, with its arguments validated as a call's are. */
export interface PreApproval {
  readonly token: string;
  readonly tool: string;
  readonly args: Arguments;
}

export interface Asking {
  readonly caller: Caller;
  readonly tool: string;
  readonly args: Arguments;
  /** The caller, the tool or the host that would run it demands a person. */
  readonly requireHuman: boolean;
  /** The tool has a `confirmed` argument, by which a client passes on a yes. */
  readonly takesConfirmed: boolean;
}

/** Who must say yes to a change, or why nobody need. */
export type Consent = { readonly decider: "human" | "client" } | { readonly waiver: Waiver };

export function consentFor(asking: Asking, { approval }: Config, rules: readonly PreApproval[]): Consent {
  if (asking.requireHuman) return { decider: "human" };
  const unconfirmed = (args: Arguments): Arguments => ({ ...args, confirmed: undefined });
  const isPreApproved = rules.some(
    ({ token, tool, args }) =>
      asking.caller.name === `token:${token}` &&
      asking.tool === tool &&
      isDeepStrictEqual(unconfirmed(asking.args), unconfirmed(args)),
  );
  if (isPreApproved) return { waiver: "pre-approved" };
  return approval === "client" && !asking.takesConfirmed ? { waiver: "client" } : { decider: approval };
}

/** What the caller is told. It goes to a model, so it never mentions `--yes`, and shows a diff only masked. */
export function askingText(config: Config, request: ApprovalRequest, decider: "human" | "client"): string {
  const { id, title, preview, previewKind } = request;
  if (decider === "client") {
    return lines(
      `Confirmation required. Nothing has been done yet: ${title}`,
      previewKind === "command" ? preview : mask(preview),
      "Show this to the user. If they agree, repeat this call with confirmed: true.",
    );
  }
  return lines(
    `Confirmation required (request ${id}). Nothing has been done yet: ${title}`,
    previewKind === "command" && preview,
    `The user approves it in hostlamp's web app, or in a terminal on the host: ${selfCommand(config, "approve", id)}`,
    "Tell the user this and wait. It runs as soon as they approve. Then repeat this call with the same arguments to get its result.",
  );
}
