import { type Caller, TOKENLESS_CALLER } from "../access/policy.ts";
import { mask } from "../confine/masking/masking.ts";
import type { Routine } from "../core/alert.ts";
import { explainSystemError, messageOf, outdatedPlan, UserError } from "../core/errors.ts";
import { isPlan } from "../core/plan.ts";
import type { Fleet } from "../fleet/fleet.ts";
import { LOCAL, type Selection, selectHosts } from "../fleet/select.ts";
import { operationsFor } from "../operations/caller-view.ts";
import type { Operations } from "../operations/operations.ts";
import type { Planner } from "../operations/run.ts";
import type { Services, ToolContext } from "../tools/tool.ts";
import { readArguments } from "./arguments.ts";
import { type Arguments, type Executor, localExecutor } from "./executor.ts";
import { groupExecutor } from "./group-executor.ts";
import { isGivenNotes, withNotesOn } from "./host-notes.ts";
import type { ListedTool } from "./listed-tool.ts";
import type { Registry } from "./registry.ts";
import { remoteExecutor } from "./remote-executor.ts";

export interface PlannerOptions {
  readonly registry: Registry;
  readonly services: Services;
  readonly fleet: Fleet;
  operations(): Operations;
  readonly onError: (error: unknown) => void;
}

/** A call that has found its place. */
export interface Routed {
  /** With paths made absolute, and a single host by its configured name. */
  readonly args: Arguments;
  start(signal: AbortSignal, progress: (message: string) => void): ReturnType<Executor["start"]>;
}

/** Takes a tool and its arguments to a reply or a plan: when it is called, and again when its yes comes. */
export interface CallPlanner extends Planner {
  route(listed: ListedTool, args: Arguments, caller: Caller, routine?: Routine): Promise<Routed>;
}

export function createPlanner({
  registry,
  services,
  fleet,
  operations,
  onError,
}: PlannerOptions): CallPlanner {
  async function select(pattern: string, caller: Caller): Promise<Selection> {
    if (caller === TOKENLESS_CALLER) throw new UserError("unauthorized", "Naming a host needs a token.");
    return selectHosts(pattern, await fleet.hosts());
  }

  function executorOn({ names, isGroup }: Selection, listed: ListedTool, caller: Caller): Executor {
    const { tool } = listed;
    const tools = registry.all
      .map((other) => other.tool.name)
      .filter((name) => registry.allows(name, caller));
    const executorFor = (name: string): Executor =>
      name === LOCAL ? localExecutor(listed, services.files) : remoteExecutor(tool, name, fleet, tools);
    if (!isGroup) {
      const name = names[0] as string;
      const takesNotes = tool.name === "host_overview" && name !== LOCAL && isGivenNotes(caller);
      return takesNotes ? withNotesOn(name, fleet, executorFor(name)) : executorFor(name);
    }
    if (tool.access === "read") return groupExecutor(tool, names, executorFor);
    throw new UserError(
      "invalid_input",
      `A change goes to one host at a time, by its name. Call ${tool.name} for each of: ${names.slice(0, 30).join(", ")}.`,
    );
  }

  async function route(
    listed: ListedTool,
    given: Arguments,
    caller: Caller,
    routine?: Routine,
  ): Promise<Routed> {
    const { host, ...own } = given;
    const isRouted = listed.takesHost && typeof host === "string";
    const selection = isRouted && !listed.tool.answersHere ? await select(host, caller) : undefined;
    const executor = selection
      ? executorOn(selection, listed, caller)
      : localExecutor(listed, services.files);
    // The records go by a host's own name, however the caller spelt it.
    const place = selection && !selection.isGroup && { host: selection.names[0] };
    const args = await executor.prepare(isRouted ? own : given);
    return {
      args: isRouted ? { ...given, ...args, ...place } : args,
      start(signal, progress) {
        signal.throwIfAborted();
        const context: ToolContext = {
          ...services,
          ...operationsFor(caller, operations()),
          signal,
          routine,
          isTokenless: caller === TOKENLESS_CALLER,
          progress: (message) => progress(mask(message)),
          mayUse: (tool) => registry.allows(tool, caller),
        };
        return executor.start(args, context);
      },
    };
  }

  return {
    route,
    async plan({ tool, sent, caller }, signal, progress) {
      const listed = await registry.admit(tool, caller);
      const { args } = readArguments(sent, listed.input(), listed.inputSchema());
      const routed = await route(listed, args, caller);
      const plan = await routed.start(signal, progress);
      if (isPlan(plan)) return plan;
      throw outdatedPlan("It no longer needs approval.");
    },
    explain(tool, thrown, signal) {
      const error = explainSystemError(thrown, `A file that ${tool} needs`);
      if (error instanceof UserError)
        return { status: "error", code: error.code, message: mask(error.message) };
      if (signal?.aborted) return { status: "error", code: "cancelled", message: "The call was cancelled." };
      onError(error);
      return {
        status: "error",
        code: "internal",
        message: mask(`${tool} failed unexpectedly: ${messageOf(error)}`),
      };
    },
  };
}
