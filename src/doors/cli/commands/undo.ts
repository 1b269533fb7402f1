import { oneLine, table } from "../../../core/text.ts";
import { localTime } from "../../../core/units.ts";
import { callAsPerson } from "../call-as-person.ts";
import type { Run } from "../command.ts";

export const run: Run = async (cli) => {
  const { args, options, terminal } = cli;
  if (!options.list) {
    // Typing the command is the person's yes. Where they can be shown the diff first, they are.
    const asPerson = terminal.isInteractive ? cli : { ...cli, options: { ...options, yes: true } };
    return callAsPerson(asPerson, "undo_change", { id: args[0], host: options.host });
  }
  const changes = (await cli.gateway()).services.changes.list();
  if (options.json) return void terminal.printJson(changes);
  const rows = changes.map(({ id, time, kind, path, title, undoneBy }) => [
    id,
    localTime(time),
    title ? "set" : kind,
    oneLine(title ?? path) + (undoneBy ? " (undone)" : ""),
  ]);
  terminal.print(table(rows) || "No file changes are kept.");
};
