import { isDeepStrictEqual } from "node:util";
import type { Caller } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { readArguments } from "./arguments.ts";
import type { Registry } from "./registry.ts";

export type IsPreApproved = (caller: Caller, tool: string, args: Record<string, unknown>) => boolean;

/**
 * Checks the `pre_approved` setting now, so that a slip in it shows at start and not in the night.
 * Both sides are compared once validated, so an argument left at its default matches its default.
 */
export function createPreApprovals({ preApproved }: Config, registry: Registry): IsPreApproved {
  const rules = preApproved.map((rule) => {
    try {
      const listed = registry.named(rule.tool);
      const { args, ignored } = readArguments(rule.arguments, listed.input(), listed.inputSchema());
      if (ignored.length > 0) throw new Error(`${rule.tool} has no parameter ${ignored.join(", ")}.`);
      return { caller: `token:${rule.token}`, tool: rule.tool, args: { ...args, confirmed: undefined } };
    } catch (error) {
      throw new UserError("invalid_input", `pre_approved, for the token ${rule.token}: ${messageOf(error)}`);
    }
  });
  return (caller, tool, args) =>
    rules.some((rule) =>
      isDeepStrictEqual(rule, { caller: caller.name, tool, args: { ...args, confirmed: undefined } }),
    );
}
