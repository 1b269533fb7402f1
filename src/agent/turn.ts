import type { Config } from "../config/config.ts";
import { sum } from "../core/collections.ts";
import { messageOf } from "../core/errors.ts";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { count } from "../core/units.ts";
import { BYTES_PER_TOKEN, fitContext, toMessages, turnBytes } from "./context.ts";
import type { Turn } from "./conversation.ts";
import type { OpenModel } from "./models/open-model.ts";
import { contextFull, explainFailure } from "./models/problems.ts";
import { ProblemError } from "./problem.ts";
import { retryAdvice, systemPrompt } from "./prompt.ts";
import { type Reply, type ReplyRequest, streamReply } from "./reply.ts";
import { createCallRunner, type ToolStepOptions } from "./tool-steps.ts";

export interface TurnOptions extends ToolStepOptions {
  readonly config: Config;
  readonly model: OpenModel;
  readonly history: readonly Turn[];
}

/** Said to the model for one step only, after everything else. */
const NUDGES = {
  empty:
    "Your reply was empty or not a valid tool call. Call a tool from the list, or answer in plain words.",
  repeated: "You already made that call, and its result is above. Answer now, or call something else.",
  tooMany: `Only your first ${AGENT_LIMITS.callsPerStep} calls ran. Make the others again if you need them.`,
  answer: "Call no more tools. From the results above, answer in plain words:",
} as const;

/** How Ollama reports a call that its parser could not read. */
const UNREADABLE_CALL =
  /pars(e|ing) tool call|tool call pars|XML syntax error|invalid character .* (looking for|after|in string)/i;

type AskModel = (nudge: string | undefined, toolChoice: ReplyRequest["toolChoice"]) => Promise<Reply>;

function createModelAsker({ config, model, history, toolbox, record, signal }: TurnOptions): AskModel {
  const { tools } = toolbox;
  const system = systemPrompt(toolbox);
  const replyTokens = Math.min(config.replyTokens ?? 4096, model.contextTokens / 4);
  // The fixed part is prose and JSON keys, which take fewer tokens than tool results do.
  const fixedTokens = Buffer.byteLength(system + JSON.stringify(tools)) / 4;
  let budgetBytes = (model.contextTokens - replyTokens - fixedTokens) * BYTES_PER_TOKEN;

  return async (nudge, toolChoice) => {
    for (let retries = 0; ; retries++) {
      const fitted = fitContext([...history, record.turn], budgetBytes);
      if (!fitted) throw new ProblemError(contextFull(model.choice));
      fitted.notices.forEach(record.notice);
      const messages = fitted.turns.flatMap(toMessages);
      if (nudge) messages.push({ role: "user", content: nudge });
      try {
        return await streamReply({ config, model, system, messages, tools, toolChoice, signal }, record);
      } catch (cause) {
        if (UNREADABLE_CALL.test(messageOf(cause))) return { calls: [], hasText: false, isCut: false };
        const problem = explainFailure(cause, model.choice);
        if (problem.code !== "context_full" || retries === AGENT_LIMITS.overflowRetries)
          throw new ProblemError(problem, { cause });
        budgetBytes = 0.6 * sum(fitted.turns, turnBytes);
      }
    }
  };
}

/** Lets the model call tools until it answers. If it will not stop by itself, it must answer without them. */
export async function runSteps(options: TurnOptions): Promise<void> {
  const { config, record, signal } = options;
  const askModel = createModelAsker(options);
  const runCall = createCallRunner(options);
  const noteIfCut = ({ isCut }: Reply): void => {
    if (isCut) record.notice("The reply was cut off at the model's limit of tokens.");
  };
  let nudge: string | undefined;
  let missteps = 0;

  for (let step = 0; step < config.maxSteps && missteps < AGENT_LIMITS.misstepsPerTurn; step++) {
    // A first reply that came to nothing was a failed call, so the second try is held to a valid one.
    const reply = await askModel(nudge, step === 1 && missteps === 1 ? "required" : "auto");
    // A call that was cut off could be mended into a different one, such as half of a command.
    const calls = reply.isCut ? reply.calls.slice(0, -1) : reply.calls;
    if (calls.length === 0 && reply.hasText) return noteIfCut(reply);

    let hasProgressed = false;
    for (const call of calls.slice(0, AGENT_LIMITS.callsPerStep)) {
      signal.throwIfAborted();
      if (await runCall(call, step)) hasProgressed = true;
    }
    const ifEmpty = step === 0 ? retryAdvice(options.toolbox) : NUDGES.empty;
    nudge = hasProgressed ? undefined : calls.length > 0 ? NUDGES.repeated : ifEmpty;
    if (!hasProgressed) missteps++;
    if (calls.length > AGENT_LIMITS.callsPerStep) {
      nudge = NUDGES.tooMany;
      record.notice(
        `The model made over ${AGENT_LIMITS.callsPerStep} calls at once, and was told that the rest did not run.`,
      );
    }
  }

  if (missteps < AGENT_LIMITS.misstepsPerTurn)
    record.notice(`The limit of ${count(config.maxSteps, "step")} was reached. Ask again to go on.`);
  else if (nudge === NUDGES.repeated)
    record.notice("The model kept repeating a call, so it was told to answer.");
  else record.notice("The model made no valid tool call, so it was told to answer.");
  const last = await askModel(`${NUDGES.answer} ${record.turn.question}`, "none");
  if (last.hasText) return noteIfCut(last);
  throw new ProblemError({
    code: "no_answer",
    message: "The model gave no answer.",
    fix: "Ask again in other words, or choose a larger model.",
  });
}
