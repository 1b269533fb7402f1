import type { CallToolResult } from "@modelcontextprotocol/client";
import { maskDeep } from "../confine/masking/masking.ts";
import { isErrorCode, messageOf, outdatedPlan, UserError } from "../core/errors.ts";
import {
  APPROVAL_META,
  ERROR_META,
  PLAN_META,
  type PlannedChange,
  REQUIRE_HUMAN_META,
} from "../core/plan.ts";
import { lines } from "../core/text.ts";
import type { RemoteCall } from "../fleet/connection.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { Tool } from "../tools/tool.ts";
import type { Executor, ExecutorPlan, Reply } from "./executor.ts";

/** A tool on another host, which checks paths, applies its own policy and keeps its own audit. */
export function remoteExecutor(tool: Tool, host: string, fleet: Fleet): Executor {
  function reply({ content, structuredContent, isError, _meta }: CallToolResult): Reply {
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    const code = _meta?.[ERROR_META];
    if (isError) throw new UserError(isErrorCode(code) ? code : "unavailable", `On ${host}: ${text}`);
    return maskDeep({ text, result: (structuredContent ?? {}) as Reply["result"] });
  }

  async function apply(call: RemoteCall, { digest }: PlannedChange): Promise<Reply> {
    const connection = await fleet.reach(host);
    const result = await connection
      .call({ ...call, meta: { [REQUIRE_HUMAN_META]: true }, approved: digest })
      .catch((error: unknown) => {
        // Never retried: it may have run.
        const cause = call.signal.aborted ? "The call was cancelled." : messageOf(error);
        const code = call.signal.aborted ? "cancelled" : "unavailable";
        throw new UserError(
          code,
          `${cause} The outcome is unknown: the change may have been made on ${host}, wholly or in part. Check there before repeating it.`,
        );
      });
    if (result._meta?.[APPROVAL_META])
      throw outdatedPlan(`What would change on ${host} is no longer what was shown.`);
    const made = reply(result);
    const undo = "changeId" in made.result && `To undo it, name the host too: host "${host}".`;
    return { ...made, text: lines(`On ${host}: ${made.text}`, undo) };
  }

  async function plan(call: RemoteCall): Promise<ExecutorPlan> {
    const result = await (await fleet.reach(host)).call({
      ...call,
      meta: { [PLAN_META]: true, [REQUIRE_HUMAN_META]: true },
    });
    const planned = result._meta?.[PLAN_META] as PlannedChange | undefined;
    if (!planned) throw new UserError("unavailable", `${host} gave no plan: ${reply(result).text}`);
    const { title, preview, previewKind, fingerprint, requireHuman } = planned;
    return {
      title: `On ${host}: ${title}`,
      preview,
      previewKind,
      fingerprint,
      requireHuman,
      apply: () => apply(call, planned),
    };
  }

  return {
    prepare: async (args) => args,
    async start(args, { signal, progress }) {
      const call = { tool: tool.name, args, signal, progress };
      return tool.access === "change" ? plan(call) : reply(await (await fleet.reach(host)).call(call));
    },
  };
}
