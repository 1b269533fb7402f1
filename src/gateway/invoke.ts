import { hash } from "node:crypto";
import type { Audit } from "../access/audit.ts";
import { requireScope } from "../access/policy.ts";
import type { Config } from "../config/config.ts";
import { SETTING_NAMES, settingOf } from "../config/settings.ts";
import { approvedEnvironment } from "../confine/commands/start.ts";
import { maskDeep, maskSparingCode } from "../confine/masking/masking.ts";
import { messageOf, UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { type PlannedChange, wasApproved } from "../core/operation.ts";
import { isPlan, type Plan } from "../core/plan.ts";
import { lines, MASK, shorten } from "../core/text.ts";
import { localTime, MINUTE_MS } from "../core/units.ts";
import { operationFor } from "../operations/caller-view.ts";
import { consentFor, type PreApproval } from "../operations/consent.ts";
import type { Operations } from "../operations/operations.ts";
import { digestOfShown, presentable } from "../operations/reveal.ts";
import type { Reply } from "../operations/run.ts";
import type { Tool } from "../tools/tool.ts";
import { readArguments } from "./arguments.ts";
import type { Call, Invoke, Outcome } from "./call.ts";
import { type CallRecord, createRoundFilter, recordable, startRecord } from "./call-record.ts";
import type { Arguments } from "./executor.ts";
import { follow } from "./follow.ts";
import type { CallPlanner } from "./planner.ts";
import type { Registry } from "./registry.ts";

export interface InvokeOptions {
  readonly config: Config;
  readonly registry: Registry;
  readonly planner: CallPlanner;
  readonly operations: Operations;
  readonly audit: Audit;
  /** Whether a new hostlamp process with these settings would have the tool too. */
  isPortable(tool: Tool): boolean;
}

/** A call whose arguments have been checked. */
interface Admitted {
  readonly call: Call;
  readonly tool: Tool;
  /** As the caller meant them, and with paths made absolute. */
  readonly given: Arguments;
  readonly args: Arguments;
}

/** The one path of every call: policy → validate → route → plan → approve → run → mask → render → audit. */
export function createInvoke({
  config,
  registry,
  planner,
  operations,
  audit,
  isPortable,
}: InvokeOptions): Invoke {
  const preApprovals = readPreApprovals(config, registry);
  const isRepeatedRound = createRoundFilter();

  /** What a repeat of this call has in common with it. */
  function bindingOf({ call, args: { confirmed: _, ...args } }: Admitted): string | undefined {
    const { cwd, root, protect } = config;
    return call.requireHuman
      ? undefined
      : hash("sha256", JSON.stringify([call.caller.name, call.tool, args, cwd, root, protect]));
  }

  /** The outcome of the same call made earlier, once that has been decided. */
  async function repeated(admitted: Admitted): Promise<Outcome | undefined> {
    const { call, tool } = admitted;
    const binding = tool.access === "change" && !call.planOnly ? bindingOf(admitted) : undefined;
    const earlier = binding && (await operations.boundTo(binding));
    if (!earlier || earlier.state === "requested") return undefined;
    const outcome = await follow(earlier.id, { config, operations, call, binding });
    if (outcome.status === "error" && outcome.operation?.state === "void") return undefined;
    // After a while, or after another change, the same call may have been meant anew.
    const { id, endedAt = "" } = earlier;
    const isOld = Date.now() - Date.parse(endedAt) > MINUTE_MS;
    const since = endedAt && hasRunSince(endedAt) ? ", and other changes have run since" : "";
    return withNote(
      outcome,
      (isOld || since !== "") &&
        `(Operation ${id} ended so at ${localTime(endedAt)}${since}. To run it again, repeat the call.)`,
    );
  }

  function hasRunSince(time: string): boolean {
    for (const { state, decidedAt = "", endedAt } of operations.history()) {
      if (endedAt !== undefined && endedAt <= time) break;
      if (wasApproved(state) && decidedAt > time) return true;
    }
    return false;
  }

  async function seekConsent(admitted: Admitted, plan: Plan<Reply>, stop: AbortController): Promise<Outcome> {
    const { call, tool, given, args } = admitted;
    const { caller } = call;
    requireScope(caller, "change");
    const requireHuman = Boolean(call.requireHuman || plan.requireHuman);
    const takesConfirmed = "confirmed" in tool.input.shape;
    const consent = consentFor(
      { caller, tool: tool.name, args: given, requireHuman, takesConfirmed },
      config,
      preApprovals,
    );
    const binding = bindingOf(admitted);
    const petition = {
      job: {
        caller,
        tool: tool.name,
        sent: call.args,
        recorded: recordable(args, tool.unrecorded),
        config: withoutSecrets(config),
      },
      plan,
      binding,
      isPortable: isPortable(tool),
      requestMs: call.requestMs,
      arguments: maskDeep(
        recordable(args, tool.unrecorded, CALL_LIMITS.listedArgumentChars),
        maskSparingCode,
      ),
    };
    const following = { config, operations, call, binding };
    if ("waiver" in consent)
      return follow((await operations.runWaived(petition, consent.waiver, { plan, stop })).id, following);

    const { operation, isNew } = await operations.request(petition);
    if (consent.decider === "client" && args.confirmed === true && !isNew)
      await operations.confirm(operation.id);
    return follow(operation.id, { ...following, decider: consent.decider });
  }

  async function answer(
    admitted: Admitted,
    start: (signal: AbortSignal) => Promise<Reply | Plan<Reply>>,
  ): Promise<Outcome> {
    const { call } = admitted;
    // The caller can cancel a look or a plan. A plan that goes on to run keeps its signal, which is then the person's Stop.
    const stop = new AbortController();
    const cancel = (): void => stop.abort();
    if (call.signal?.aborted) cancel();
    call.signal?.addEventListener("abort", cancel);
    const started = await start(stop.signal).finally(() => call.signal?.removeEventListener("abort", cancel));
    if (!isPlan(started)) return { status: "success", text: started.text, result: started.result };
    stop.signal.throwIfAborted();
    return call.planOnly ? describePlan(call, started, config) : seekConsent(admitted, started, stop);
  }

  async function followById(call: Call, id: string): Promise<Outcome> {
    const operation = await operationFor(call.caller, id, operations);
    if (call.order)
      await operations.order(operation.id, call.order === "keep" ? "keep" : "stop", call.caller);
    return follow(operation.id, { config, operations, call });
  }

  async function perform(call: Call, record: CallRecord): Promise<Outcome> {
    const listed = await registry.admit(call.tool, call.caller);
    if (call.id !== undefined) return bounded(await followById(call, call.id));
    const { tool } = listed;
    const { args: given, ignored } = readArguments(call.args, listed.input(), listed.inputSchema());
    record.setArguments(given, tool.unrecorded);
    if (tool.access === "change") refuseMaskedText(given, tool.restoresMasksIn);

    const { args, start } = await planner.route(listed, given, call.caller, call.routine);
    record.setArguments(args, tool.unrecorded);
    const admitted = { call, tool, given, args };
    const outcome =
      (await repeated(admitted)) ??
      (await answer(admitted, (signal) => start(signal, (message) => call.onProgress?.(message))).catch(
        // A yes that came during the planning may have made the plan fail, as when an edit's old text is gone.
        async (error: unknown): Promise<Outcome> =>
          (await repeated(admitted)) ?? Promise.reject<Outcome>(error),
      ));
    const note =
      ignored.length > 0 && `(Ignored, since ${tool.name} has no such parameter: ${ignored.join(", ")})`;
    return withNote(bounded(outcome), note);
  }

  return async (call) => {
    const record = startRecord(audit, call);
    const outcome = await perform(call, record).catch((error: unknown) =>
      planner.explain(call.tool, error, call.signal),
    );
    if (!isRepeatedRound(call, outcome)) record.finish(outcome);
    return outcome;
  };
}

/** Read at the start, so that a slip shows then and not in the night. Validating fills in defaults, as it does for a call. */
function readPreApprovals({ preApproved }: Config, registry: Registry): PreApproval[] {
  return preApproved.map(({ token, tool, arguments: given }) => {
    try {
      const listed = registry.named(tool);
      const { args, ignored } = readArguments(given, listed.input(), listed.inputSchema());
      if (ignored.length > 0) throw new Error(`${tool} has no parameter ${ignored.join(", ")}.`);
      return { token, tool, args };
    } catch (error) {
      throw new UserError("invalid_input", `pre_approved, for the token ${token}: ${messageOf(error)}`);
    }
  });
}

function withoutSecrets(config: Config): Config {
  const secrets = SETTING_NAMES.filter((name) => settingOf(name).isSecret).map((name) => [name, undefined]);
  return { ...config, ...Object.fromEntries(secrets), env: approvedEnvironment(config) };
}

/** For a caller that will ask the person itself. A diff is not masked, so it must be one that may approve. */
function describePlan({ caller }: Call, plan: Plan<Reply>, config: Config): Outcome {
  requireScope(caller, "approve");
  const { apply: _, reliesOn: __, reliesOnNames: ___, ...described } = plan;
  const requireHuman = config.approval === "human" || plan.requireHuman === true;
  const planned: PlannedChange = { ...described, requireHuman, digest: digestOfShown(presentable(plan)) };
  return { status: "success", text: plan.title, result: {}, planned };
}

function withNote(outcome: Outcome, note: string | false): Outcome {
  if (!note || outcome.status === "error") return outcome;
  return outcome.status === "success"
    ? { ...outcome, text: lines(outcome.text, note) }
    : { ...outcome, message: lines(outcome.message, note) };
}

function bounded(outcome: Outcome): Outcome {
  const ceiling = CALL_LIMITS.replyCeilingChars;
  if (outcome.status !== "success" || outcome.text.length <= ceiling) return outcome;
  return withNote(
    { ...outcome, text: shorten(outcome.text, ceiling) },
    `[cut: the whole reply has ${outcome.text.length} characters]`,
  );
}

/** Writing back what a masked read returned would destroy the real credential. */
function refuseMaskedText(args: Arguments, restored: readonly string[] = []): void {
  if (!JSON.stringify(args, (key, value) => (restored.includes(key) ? undefined : value)).includes(MASK))
    return;
  throw new UserError(
    "invalid_input",
    `${MASK} stands for a credential that was hidden from you, and writing it would destroy the real value. Only edit_file and write_file can keep it, within its own file.`,
  );
}
