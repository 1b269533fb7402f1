import { type Chats, createChats } from "../../../agent/chats.ts";
import type { Problem } from "../../../agent/conversation.ts";
import { createModels, type Models } from "../../../agent/models/models.ts";
import { tooLargeIn } from "../../../agent/models/remedies.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { messageOf, UserError } from "../../../core/errors.ts";
import { oneLine, table, terminalSafe } from "../../../core/text.ts";
import { createState } from "../../../state/state.ts";
import { pickModel, settleModel } from "../agent/model-menu.ts";
import { openAgentSession, readQuestion } from "../agent/session.ts";
import { createTurnView } from "../agent/turn-view.ts";
import { type Cli, EXIT, type Run } from "../command.ts";

const HELP = table([
  ["/new", "start a new conversation"],
  ["/model [NAME]", "choose another model"],
  ["/exit", "leave; Ctrl-D does too"],
  ["Ctrl-C, Esc", "stop an answer"],
]);

/** Resolves when the turn that is about to start has ended. */
function watchTurn({ terminal }: Cli, chats: Chats, id: string): { ended: Promise<void>; leave(): void } {
  const show = createTurnView(terminal);
  let leave = (): void => undefined;
  const ended = new Promise<void>((resolve) => {
    leave = chats.subscribe(id, (event) => {
      if (event.type !== "snapshot") show(event);
      if (event.type === "end") resolve();
    });
  });
  return { ended, leave };
}

async function announce({ terminal }: Cli, models: Models, wanted: string): Promise<void> {
  const { model, address, isLocal } = await models.status(wanted);
  const where = isLocal
    ? "on this machine"
    : `at ${address}, which is sent your questions and what the tools find`;
  terminal.print(terminal.paint("dim", oneLine(`Talking to ${model} ${where}. /help for commands.`)));
}

export const run: Run = async (cli) => {
  const { config, terminal, options, signal } = cli;
  if (!terminal.isInteractive)
    throw new UserError(
      "invalid_input",
      `chat needs a terminal. In a script, use: ${selfCommand(config, "ask", "QUESTION")}`,
    );
  const models = createModels(config);
  let model = await settleModel(cli, models, config.model);
  if (!model) return EXIT.failed;
  await announce(cli, models, model);

  const { agent, stoppable } = await openAgentSession(cli);
  const onError = (error: unknown): void => terminal.warn(terminalSafe(messageOf(error)));
  const chats = createChats({ state: createState(config.stateDir), agent, onError });
  const latest = options.continue ? chats.list().find(({ title }) => title) : undefined;
  if (latest) terminal.print(terminal.paint("dim", `Going on with "${oneLine(latest.title)}".`));
  let id = latest?.id;
  const history: string[] = [];

  async function changeModel(current: string, named?: string, problem?: Problem): Promise<string> {
    const chosen = named
      ? await settleModel(cli, models, named)
      : await pickModel(cli, models, { problem, ...(await models.status(current)) });
    await announce(cli, models, chosen ?? current);
    return chosen ?? current;
  }

  const answer = (id: string, question: string, model: string): Promise<void> =>
    stoppable(async (stop) => {
      const { ended, leave } = watchTurn(cli, chats, id);
      stop.addEventListener("abort", () => chats.stop(id).catch(onError));
      await chats
        .send(id, question, model)
        .then(() => ended)
        .finally(leave);
    });

  try {
    while (!signal.aborted) {
      terminal.print("");
      const line = await readQuestion(cli, history);
      if (line === undefined || /^\/?(exit|quit)$/i.test(line)) break;
      const [word, argument] = line.split(/\s+/);
      if (word === "/model") model = await changeModel(model, argument);
      else if (word === "/new") {
        id = undefined;
        terminal.print(terminal.paint("dim", "A new conversation."));
      } else if (/^\/\w*$/.test(line)) terminal.print(HELP);
      else if (line) {
        id ??= chats.create().id;
        await answer(id, line, model).catch(onError);
        const tooLarge = tooLargeIn(chats.get(id).turns.at(-1), model);
        if (tooLarge) model = await changeModel(model, undefined, tooLarge);
      }
    }
    terminal.print("");
    return EXIT.ok;
  } finally {
    await chats.close();
  }
};
