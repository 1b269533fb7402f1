import { UserError } from "../../core/errors.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import type { Plan } from "../../core/plan.ts";
import { shellQuote } from "../../core/text.ts";
import type { Host } from "../../host/host.ts";
import { complaint } from "../../host/output.ts";
import { readOwner } from "../../host/processes/owner.ts";
import type { Sources } from "../sources.ts";
import { type CommandLine, commandsFor, NEEDS_SUDO } from "./commands.ts";
import { checkedName, type Found, findService } from "./find.ts";
import { inDepth } from "./one.ts";
import type { Action, Controlled } from "./report.ts";
import { tidy } from "./tidy.ts";
import { judge } from "./verdict.ts";

const shown = (command: CommandLine): string => command.map(shellQuote).join(" ");

/** Gives the complaint of the command that failed, if one did. Lack of rights is an error: nothing was tried. */
async function runAll(
  host: Host,
  commands: readonly CommandLine[],
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const command of commands) {
    const [program, ...args] = command;
    const timeoutMs = DIAGNOSIS_LIMITS.serviceActionMs;
    const { exitCode, stderr } = await host.programs
      .run(program, args, { signal, timeoutMs })
      .catch((error) => {
        if (!(error instanceof UserError && error.code === "timeout")) throw error;
        throw new UserError(
          "timeout",
          `${error.message} The action may still be under way: see service_status.`,
        );
      });
    if (exitCode === 0) continue;
    const said = complaint(stderr.replace(/^See .* for details\.$/m, "")) || `exit status ${exitCode}`;
    if (
      program === "sudo" &&
      /^sudo: (?!unable to resolve)|not allowed to execute|not in the sudoers/m.test(stderr)
    ) {
      throw new UserError(
        "forbidden",
        `${said}. Allow this account, with NOPASSWD in sudoers: ${shown(command).replace("sudo -n ", "")}`,
      );
    }
    if (/Access denied|authentication required/i.test(stderr))
      throw new UserError("forbidden", `${said} ${NEEDS_SUDO}`);
    return said;
  }
  return undefined;
}

function titleOf(host: Host, found: Found, action: Action): string {
  const verb = action.replace(/^./, (letter) => letter.toUpperCase());
  if ("container" in found) return `${verb} the ${found.container.engine} container ${found.container.name}`;
  const { name, state } = found.unit;
  const endsUs = (action === "stop" || action === "restart") && readOwner(host, process.pid).unit === name;
  return tidy(
    `${verb} ${name}, which is now ${state}${endsUs ? ". hostlamp runs in it and will end too" : ""}`,
  );
}

export async function planControl(
  typed: string,
  action: Action,
  context: Sources,
): Promise<Plan<Controlled>> {
  const { host, signal, progress } = context;
  const found = await findService(host, checkedName(typed), signal);
  const commands = commandsFor(host, found, action);
  const preview = commands.map(shown).join("\n");
  return {
    title: titleOf(host, found, action),
    preview,
    previewKind: "command",
    // The yes was for this program or this container, not for whatever bears its name later.
    fingerprint: `${preview}\n${"unit" in found ? found.unit.command : found.container.id}`,
    async apply() {
      progress(`Running ${preview}`);
      const startedMs = Date.now();
      const refusal = await runAll(host, commands, signal);
      progress("Watching the result");
      const { after, ...outcome } = await judge(context, { before: found, action, startedMs, refusal });
      return { ...outcome, ...(after ? await inDepth(context, after) : { notes: [] }) };
    },
  };
}
