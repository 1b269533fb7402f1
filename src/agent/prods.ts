// What is demanded of the model next, given how its replies have gone so far.
import { AGENT_LIMITS } from "../core/limits/agent.ts";
import { dataIn, type Prod } from "./asker.ts";
import { isFromModel, type Turn } from "./conversation.ts";
import type { Evidence } from "./evidence.ts";
import { type Intent, isComplaint } from "./intent.ts";
import type { Reply } from "./reply.ts";
import type { CallRunner } from "./tool-steps.ts";

export interface Task {
  readonly intent: Intent;
  readonly evidence: Evidence;
  readonly runner: CallRunner;
  /** A fix was asked for, and a tool on offer can make one. */
  readonly mayFix: boolean;
}

/** One request to the model, and what came of it. */
export interface Round {
  readonly prod: Prod;
  readonly reply: Reply;
  /** Without a call that was cut off. */
  readonly callCount: number;
  /** One of its calls was no repeat. */
  readonly hasProgressed: boolean;
}

const FIX_NOW =
  "If I asked for a change and it is not made yet, request it now: only what the remedy needs, in one or two steps if you can.";

export const PRODS = {
  noCall: { demand: "call", nudge: "That was not a valid tool call. Make the call that this needs." },
  empty: { demand: "either", nudge: "That was neither an answer nor a valid tool call. Give one of them." },
  repeated: {
    demand: "either",
    nudge:
      "You already made that call, and its result is above. Answer my question from it, or call something else.",
  },
  tooMany: {
    demand: "either",
    nudge: `Only your first ${AGENT_LIMITS.callsPerStep} calls ran. Make the others again if you need them.`,
  },
  fix: { demand: "change", nudge: FIX_NOW },
  amend: { demand: "amend", nudge: FIX_NOW },
} as const satisfies Record<string, Prod>;

export function answerNow({ question }: Turn): Prod {
  const asked = question.slice(-AGENT_LIMITS.typedChars);
  const nudge = `I asked: ${asked}\nCall no more tools. Tell me what you found, with the names and numbers.`;
  return { demand: "answer", nudge };
}

export function demandsFix({ nudge }: Prod): boolean {
  return nudge === FIX_NOW;
}

export function answerIn(round: Round | undefined): Reply | undefined {
  return round?.callCount === 0 && round.reply.hasText ? round.reply : undefined;
}

export function isStuck(rounds: readonly Round[]): boolean {
  const missteps = rounds.filter((round) => !round.hasProgressed && !answerIn(round));
  return missteps.length >= AGENT_LIMITS.misstepsPerTurn;
}

/** What fits a model that is getting on by itself. */
export function unprodded(turn: Turn, { intent, evidence, runner }: Task): Prod {
  const [first] = evidence.found;
  const isUnstarted = !turn.parts.some(isFromModel);
  if (
    isUnstarted &&
    first?.isAsked &&
    intent !== "question" &&
    (first.evidence.length > 0 || isComplaint(intent))
  )
    return { demand: "cause" };
  // Nobody asked for a change, or none has been thought out yet.
  if (first && isComplaint(intent) && runner.changes.length === 0) return { demand: "inquiry" };
  return { demand: dataIn(turn).some(Boolean) ? "either" : "look" };
}

/** Each try of a model that keeps failing is wilder than the last. */
function isOutOfTries({ runner: { changes } }: Task): boolean {
  return changes.length >= AGENT_LIMITS.fixTries && changes.every(({ status }) => status === "failed");
}

/** The demand for a fix that was asked for and is not made. It never comes twice in a row. */
function owedFix(rounds: readonly Round[], task: Task): Prod | undefined {
  const demanded = rounds.map(({ prod }) => demandsFix(prod));
  if (!task.mayFix || isOutOfTries(task) || demanded.at(-1)) return undefined;
  const unfailed = task.runner.changes.filter(({ status }) => status !== "failed");
  if (demanded.includes(true)) return unfailed.length === 0 ? PRODS.fix : undefined;
  // A command that ran may have been only a look.
  if (!unfailed.every(({ name, status }) => name === "execute_command" && status === "done"))
    return undefined;
  // Only the first try is kept from writing, since the fix may need a new file after all.
  return task.evidence.grounds.excerpt ? PRODS.amend : PRODS.fix;
}

/** Nothing if the last round's answer ends the turn. */
export function nextProd(rounds: readonly Round[], turn: Turn, task: Task): Prod | undefined {
  const last = rounds.at(-1) as Round;
  const { reply, callCount, hasProgressed } = last;
  const fix = owedFix(rounds, task);
  if (answerIn(last) && !fix && !reply.goesOn) return undefined;
  if (callCount > AGENT_LIMITS.callsPerStep) return PRODS.tooMany;
  if ((reply.hasQuote && !hasProgressed) || isOutOfTries(task)) return answerNow(turn);
  if (hasProgressed) return unprodded(turn, task);
  if (fix) return fix;
  if (reply.goesOn) return { ...unprodded(turn, task), nudge: "Go on." };
  if (callCount > 0) return PRODS.repeated;
  return rounds.length === 1 && task.intent === "errand" ? PRODS.noCall : PRODS.empty;
}
