import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { lines } from "../core/text.ts";
import { count } from "../core/units.ts";
import { type AskerOptions, createAsker } from "./asker.ts";
import { fixingTools } from "./constraints.ts";
import { isFromModel, type Turn } from "./conversation.ts";
import { gatherEvidence } from "./evidence.ts";
import { intentOf } from "./intent.ts";
import { outcomeOf } from "./outcome.ts";
import { ProblemError } from "./problem.ts";
import {
  answerIn,
  answerNow,
  demandsFix,
  isStuck,
  nextProd,
  PRODS,
  type Round,
  type Task,
  unprodded,
} from "./prods.ts";
import type { Reply } from "./reply.ts";
import { createCallRunner, type ToolStepOptions } from "./tool-steps.ts";
import { asWholeFix } from "./whole-fix.ts";

export type TurnOptions = AskerOptions & ToolStepOptions;

/** The question, with those before it that got no reply: "try again" means them. */
function requestOf(history: readonly Turn[], { question }: Turn): string {
  const unanswered = history.slice(history.findLastIndex(({ parts }) => parts.some(isFromModel)) + 1);
  return [...unanswered.map((turn) => turn.question), question].join("\n");
}

/** Lets the model call tools until it answers. If it will not stop by itself, it must answer without them. */
async function converse(options: TurnOptions, task: Task): Promise<Reply> {
  const { config, record, signal } = options;
  const askModel = createAsker(options, record, task.evidence.grounds);
  const rounds: Round[] = [];
  let prod = unprodded(record.turn, task);

  while (rounds.length < config.maxSteps && !isStuck(rounds)) {
    const reply = await askModel(prod);
    if (reply.cutBy === "content-filter") return reply;
    // A call that was cut off could be mended into a different one, such as half of a command.
    const calls = reply.cutBy ? reply.calls.slice(0, -1) : reply.calls;
    const earlierAnswer = answerIn(rounds.at(-1));
    if (earlierAnswer && demandsFix(prod) && calls.length === 0) return earlierAnswer;

    let hasProgressed = false;
    for (const call of calls.slice(0, AGENT_LIMITS.callsPerStep)) {
      signal.throwIfAborted();
      if (await task.runner.run(call, rounds.length)) hasProgressed = true;
    }
    if (calls.length > AGENT_LIMITS.callsPerStep)
      record.notice(
        `The model made over ${AGENT_LIMITS.callsPerStep} calls at once, and was told that the rest did not run.`,
      );

    rounds.push({ prod, reply, callCount: calls.length, hasProgressed });
    const next = nextProd(rounds, record.turn, task);
    if (!next) return reply;
    prod = next;
  }

  const answer = answerIn(rounds.at(-1));
  if (answer) return answer;
  if (!isStuck(rounds))
    record.notice(`The limit of ${count(config.maxSteps, "step")} was reached. Ask again to go on.`);
  else if (prod === PRODS.repeated)
    record.notice("The model kept repeating a call, so it was told to answer.");
  else record.notice("The model made no valid tool call, so it was told to answer.");
  return askModel(answerNow(record.turn));
}

function noAnswer(message: string): ProblemError {
  return new ProblemError({
    code: "no_answer",
    message,
    fix: "Ask again in other words, or choose another model.",
  });
}

/** One question: the evidence, the model's calls and answer, and what came of them. */
export async function runTurn(options: TurnOptions): Promise<void> {
  const { history, record, toolbox, signal } = options;
  const request = requestOf(history, record.turn);
  const intent = intentOf(request);
  const evidence = await gatherEvidence(request, intent, options);
  const runner = createCallRunner(options, (args) =>
    intent === "fix" ? asWholeFix(args, lines(request, toolbox.host.notes), evidence) : args,
  );
  const mayFix = intent === "fix" && fixingTools(toolbox.tools).length > 0;
  try {
    const { cutBy, hasText } = await converse(options, { intent, evidence, runner, mayFix });
    if (cutBy === "content-filter") throw noAnswer("The model's provider refused to answer.");
    if (!hasText) throw noAnswer("The model gave no answer.");
    if (cutBy) record.notice("The reply was cut off at the model's limit of tokens.");
  } finally {
    const { changes } = runner;
    if (changes.length > 0 || (intent === "fix" && !signal.aborted)) {
      const hasChanged = changes.some(({ status }) => status === "done");
      const outcome = outcomeOf(changes, hasChanged ? await evidence.recheck() : []);
      if (outcome.text) record.add(outcome);
    }
  }
}
