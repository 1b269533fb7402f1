// Puts the conversation to the model, shortened as far as its context demands.
import type { Config } from "../config/config.ts";
import { sum } from "../core/collections.ts";
import { messageOf } from "../core/errors.ts";
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import type { Demand, Grounds } from "./constraints.ts";
import { BYTES_PER_TOKEN, fitContext, toMessages, turnBytes, withoutReasoning } from "./context.ts";
import type { Turn } from "./conversation.ts";
import type { OpenModel } from "./models/open-model.ts";
import { contextFull, explainFailure } from "./models/problems.ts";
import { type Offer, offerFor } from "./offer.ts";
import { ProblemError } from "./problem.ts";
import { type Reply, requestReply, streamReply } from "./reply.ts";
import type { Toolbox } from "./toolbox.ts";
import type { TurnRecord } from "./turn-record.ts";

export interface AskerOptions {
  readonly config: Config;
  readonly model: OpenModel;
  readonly toolbox: Toolbox;
  readonly history: readonly Turn[];
  readonly signal: AbortSignal;
}

export interface Prod {
  readonly demand: Demand;
  /** Said for this one request, after everything else. */
  readonly nudge?: string;
}

export type AskModel = (prod: Prod) => Promise<Reply>;

/** How Ollama reports a call that its parser could not read. */
const UNREADABLE_CALL =
  /pars(e|ing) tool call|tool call pars|XML syntax error|invalid character .* (looking for|after|in string)/i;

function roomFor({ system, listed }: Offer, { config, model }: AskerOptions): number {
  const replyTokens = Math.min(config.replyTokens ?? 4096, model.contextTokens / 4);
  // The fixed part is prose and JSON keys, which take fewer tokens than tool results do.
  const fixedTokens = Buffer.byteLength(system + JSON.stringify(listed)) / 4;
  return (model.contextTokens - replyTokens - fixedTokens) * BYTES_PER_TOKEN;
}

/** What came from the host, and not from the person. A question of several lines may hold a pasted log. */
export function dataIn({ question, attachment = "", parts }: Turn): string[] {
  const results = parts.map((part) => (part.type === "tool" && part.output) || "");
  return [question.includes("\n") ? question : "", attachment, ...results];
}

export function createAsker(options: AskerOptions, record: TurnRecord, grounds: Grounds): AskModel {
  const { config, model, history, toolbox, signal } = options;
  const offer = offerFor(toolbox, model);
  let budgetBytes = roomFor(offer, options);

  return async ({ demand: wanted, nudge }) => {
    // A model that is not always held is held only once it has to be told something.
    const demand = offer.isHeld || nudge ? wanted : "free";
    for (let retries = 0; ; retries++) {
      const turns = [...history, record.turn];
      const fitted = fitContext(turns, budgetBytes);
      if (!fitted) throw new ProblemError(contextFull(model.choice));
      fitted.notices.forEach(record.notice);
      const request = {
        config,
        model,
        offer,
        messages: toMessages(fitted.turns, offer.isHeld, nudge),
        demand,
        grounds,
        signal,
      };
      try {
        return await streamReply(request, record, turns.flatMap(dataIn));
      } catch (cause) {
        if (UNREADABLE_CALL.test(messageOf(cause))) return { calls: [], hasText: false };
        const problem = explainFailure(cause, model.choice);
        if (problem.code !== "context_full" || retries === AGENT_LIMITS.overflowRetries)
          throw new ProblemError(problem, { cause });
        budgetBytes = 0.6 * sum(fitted.turns, turnBytes);
      }
    }
  };
}

/** Sends all that will stand before the next question. The server then has the model loaded, and that much cached. */
export async function warmUp(options: AskerOptions): Promise<void> {
  const { config, model, history, toolbox, signal } = options;
  const offer = offerFor(toolbox, model);
  const messages = toMessages(
    fitContext(history.map(withoutReasoning), roomFor(offer, options))?.turns ?? [],
    offer.isHeld,
    "…",
  );
  const request = { config: { ...config, replyTokens: 1 }, model, offer, messages, signal };
  await requestReply({ ...request, demand: "free" }).pipeTo(new WritableStream());
}
