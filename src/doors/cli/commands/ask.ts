import { answerOf } from "../../../agent/conversation.ts";
import { mayReasonUnmarked, splitModel } from "../../../agent/models/choice.ts";
import { createModels } from "../../../agent/models/models.ts";
import { UserError } from "../../../core/errors.ts";
import { AGENT_LIMITS } from "../../../core/limits/agent.ts";
import { terminalSafe } from "../../../core/text.ts";
import { count } from "../../../core/units.ts";
import { openAgentSession } from "../agent/session.ts";
import { createTurnView } from "../agent/turn-view.ts";
import { type Cli, EXIT, type Run } from "../command.ts";
import { pipedChunks } from "../piped.ts";

/** All of standard input, or the two ends of a flood. */
async function readPiped(cli: Cli): Promise<string> {
  const half = AGENT_LIMITS.pipedChars / 2;
  const decoder = new TextDecoder();
  let text = "";
  let dropped = 0;
  for await (const chunk of pipedChunks(cli)) {
    text += decoder.decode(chunk, { stream: true });
    if (text.length <= 2 * half) continue;
    dropped += text.length - 2 * half;
    text = text.slice(0, half) + text.slice(-half);
  }
  if (dropped === 0) return text.trim();
  cli.terminal.warn(`The input is very long: ${count(dropped, "character")} from its middle were left out.`);
  return `${text.slice(0, half)}\n[…]\n${text.slice(half)}`;
}

export const run: Run = async (cli) => {
  const { args, options, config, terminal } = cli;
  const typed = args.join(" ").trim();
  const piped = process.stdin.isTTY ? "" : await readPiped(cli);
  if (!typed && !piped)
    throw new UserError("invalid_input", 'There is no question. Give one, such as "Why is the disk full?"');

  const mayAsk = terminal.isInteractive && !options.json;
  const model = mayAsk
    ? await (await import("../agent/model-menu.ts")).settleModel(cli, createModels(config), config.model)
    : config.model;
  if (!model) return EXIT.failed;

  const { agent, stoppable } = await openAgentSession(cli, mayAsk);
  const asked = agent.newTurn(typed || piped, { model, attachment: (typed && piped) || undefined });
  // A pipe cannot be told that the words so far were only reasoning, so it gets them at the end.
  const waits = !options.json && !process.stdout.isTTY && mayReasonUnmarked(splitModel(model));
  const turn = await stoppable((signal) =>
    agent.run(asked, { signal, onEvent: createTurnView(terminal, !options.json && !waits) }),
  );
  if (waits)
    for (const part of turn.parts)
      if (part.type === "text") terminal.print(terminalSafe(part.text.trimEnd()));
  if (options.json) {
    const recorded = turn.parts.findLast((part) => part.type === "outcome");
    const outcome = recorded && { isDone: recorded.isDone, text: recorded.text };
    terminal.printJson({ answer: answerOf(turn), outcome, ...turn, attachment: undefined });
  }
  if (turn.status !== "done") return EXIT.failed;
  const isChangeUnmade = turn.parts.some(
    (part) => part.type === "tool" && ["unapproved", "denied"].includes(part.status),
  );
  return isChangeUnmade ? EXIT.awaitingApproval : EXIT.ok;
};
