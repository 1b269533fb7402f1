import type { Audit } from "../access/audit.ts";
import { TOKENLESS_CALLER } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { mask } from "../confine/masking/masking.ts";
import { explainSystemError, messageOf, UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import type { Run } from "../core/plan.ts";
import { lines, MASK, shorten } from "../core/text.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { Approvals } from "../operations/approvals.ts";
import type { Services, ToolContext } from "../tools/tool.ts";
import { readArguments } from "./arguments.ts";
import type { Call, Invoke, Outcome } from "./call.ts";
import { type CallRecord, startRecord } from "./call-record.ts";
import { describePlan, PRE_APPROVED, seekConsent } from "./consent.ts";
import { type Arguments, isPlan, type Reply } from "./executor.ts";
import { localExecutor } from "./local-executor.ts";
import { createPreApprovals } from "./pre-approval.ts";
import type { Registry } from "./registry.ts";
import { route } from "./route.ts";

export interface InvokeOptions {
  readonly config: Config;
  readonly registry: Registry;
  readonly services: Services;
  readonly fleet: Fleet;
  readonly approvals: Approvals;
  readonly audit: Audit;
  readonly onError: (error: unknown) => void;
}

/** The one path of every call: policy → validate → route → plan → approve → run → mask → render → audit. */
export function createInvoke({
  config,
  registry,
  services,
  fleet,
  approvals,
  audit,
  onError,
}: InvokeOptions): Invoke {
  const isPreApproved = createPreApprovals(config, registry);

  async function perform(call: Call, record: CallRecord): Promise<Outcome> {
    const listed = await registry.admit(call.tool, call.caller);
    const { tool } = listed;
    const { args: given, ignored } = readArguments(call.args, listed.input(), listed.inputSchema());
    record.setArguments(given, tool.unrecorded);
    if (tool.access === "change") refuseMaskedText(given);

    const { host, ...own } = given;
    const isRouted = listed.takesHost && typeof host === "string";
    const executor = isRouted
      ? await route(listed, host, call.caller, services.files, fleet)
      : localExecutor(listed, services.files);
    const args = await executor.prepare(isRouted ? own : given);
    const resolved = isRouted ? { ...given, ...args } : args;
    record.setArguments(resolved, tool.unrecorded);

    const context: ToolContext = {
      signal: call.signal ?? new AbortController().signal,
      isTokenless: call.caller === TOKENLESS_CALLER,
      progress: (message) => call.onProgress?.(mask(message)),
      ...services,
    };

    async function attempt(): Promise<Outcome> {
      context.signal.throwIfAborted();
      const plan = await executor.start(args, context);
      if (!isPlan(plan)) return succeed(plan, tool.name, ignored);

      context.signal.throwIfAborted();
      const change = { call, tool, args: resolved, plan };
      if (call.planOnly) return describePlan(change, config);
      const isWaived = !call.requireHuman && isPreApproved(call.caller, tool.name, given);
      const consent = isWaived ? PRE_APPROVED : await seekConsent(change, config, approvals);
      if (consent.status !== "granted")
        return { ...consent, message: lines(consent.message, ignoredNote(tool.name, ignored)) };
      record.beforeChange(plan.title, consent.approval);
      const run: Run = {
        id: consent.approval ?? "",
        shown: consent.shown,
        unconfined: false,
        signal: context.signal,
        output: () => undefined,
        awaitKeep: async () => false,
      };
      return succeed(await plan.apply(run), tool.name, ignored);
    }

    return attempt().catch((error: unknown) => {
      if (error instanceof UserError && error.code === "outdated") return attempt();
      throw error;
    });
  }

  function fail(call: Call, thrown: unknown): Outcome {
    const error = explainSystemError(thrown, `A file that ${call.tool} needs`);
    if (error instanceof UserError)
      return { status: "error", code: error.code, message: mask(error.message) };
    if (call.signal?.aborted)
      return { status: "error", code: "cancelled", message: "The call was cancelled." };
    onError(error);
    return {
      status: "error",
      code: "internal",
      message: mask(`${call.tool} failed unexpectedly: ${messageOf(error)}`),
    };
  }

  return async (call) => {
    const record = startRecord(audit, call);
    const outcome = await perform(call, record).catch((error: unknown) => fail(call, error));
    record.finish(outcome);
    return outcome;
  };
}

function ignoredNote(tool: string, ignored: readonly string[]): string | false {
  return ignored.length > 0 && `(Ignored, since ${tool} has no such parameter: ${ignored.join(", ")})`;
}

function succeed({ text, result }: Reply, tool: string, ignored: readonly string[]): Outcome {
  const ceiling = CALL_LIMITS.replyCeilingChars;
  const cut = text.length > ceiling && `[cut: the whole reply has ${text.length} characters]`;
  return { status: "success", text: lines(shorten(text, ceiling), cut, ignoredNote(tool, ignored)), result };
}

/** Writing back what a masked read returned would destroy the real credential. */
function refuseMaskedText(args: Arguments): void {
  if (!JSON.stringify(args).includes(MASK)) return;
  throw new UserError(
    "invalid_input",
    `${MASK} stands for a credential that was hidden from you, and writing it would destroy the real value. Use edit_file on the text around it.`,
  );
}
