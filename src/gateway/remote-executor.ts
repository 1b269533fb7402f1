import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult } from "@modelcontextprotocol/client";
import { maskDeep } from "../confine/masking/masking.ts";
import { isErrorCode, messageOf, outdatedPlan, UserError } from "../core/errors.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import {
  APPROVAL_META,
  awaitsKeep,
  ERROR_META,
  type Followed,
  type Following,
  OPERATION_META,
  PLAN_META,
  type PlannedChange,
  REQUIRE_HUMAN_META,
} from "../core/operation.ts";
import type { Run } from "../core/plan.ts";
import { lines } from "../core/text.ts";
import { SECOND_MS } from "../core/units.ts";
import type { RemoteCall } from "../fleet/connection.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { Reply } from "../operations/run.ts";
import type { ReadTool, Services, Tool } from "../tools/tool.ts";
import type { Executor } from "./executor.ts";

const FOLLOW_MS = SECOND_MS / 2;

const followedIn = ({ _meta }: CallToolResult): Followed | undefined =>
  _meta?.[OPERATION_META] as Followed | undefined;

function amended(tool: ReadTool, reply: Reply, host: string, services: Services): Reply {
  // Another version of hostlamp may answer in another shape.
  const given = tool.amendRemote && tool.output.safeParse(reply.result).data;
  const result = given && tool.amendRemote?.(given, host, services);
  return result && result !== given ? { result, text: tool.render(result) } : reply;
}

/** A tool on another host, which checks paths, applies its own policy, and keeps its own operations and audit. */
export function remoteExecutor(tool: Tool, host: string, fleet: Fleet): Executor {
  function reply(answer: CallToolResult): Reply {
    const { content, structuredContent, isError, _meta } = answer;
    const text = content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    const code = _meta?.[ERROR_META];
    if (isError) throw new UserError(isErrorCode(code) ? code : "unavailable", `On ${host}: ${text}`);
    const failure = followedIn(answer)?.operation.failure;
    return maskDeep({ text, result: (structuredContent ?? {}) as Reply["result"], failure });
  }

  const unknownOutcome = (cause: string, advice: string): UserError =>
    new UserError(
      "unavailable",
      `${cause} The outcome is unknown: the change may have been made on ${host}, wholly or in part. ${advice}`,
    );

  /** Follows the host's operation to its end, through lost connections: the change may well restart sshd. */
  async function follow(
    call: RemoteCall,
    first: CallToolResult,
    run: Run,
    patienceMs: number,
  ): Promise<CallToolResult> {
    let [answer, heardAtMs] = [first, performance.now()];
    let keeping: Promise<unknown> | undefined;
    let order: Following["order"];
    for (let followed = followedIn(answer); followed; followed = followedIn(answer)) {
      const { operation, output } = followed;
      if (output?.text) run.output(output.text);
      const isBehind = output !== undefined && output.nextOffset < output.totalBytes;
      if (operation.state !== "running" && !(isBehind && output.text)) break;
      if (awaitsKeep(operation))
        keeping ??= run.awaitKeep().then((isKept) => (order = isKept ? "keep" : "stop"));
      if (keeping) await sleep(FOLLOW_MS);
      for (;;) {
        try {
          // An open connection outlives a lock-out, so only a new one may carry the Keep.
          if (order === "keep" && awaitsKeep(operation)) await fleet.hangUp(host);
          const waitMs = isBehind && output.text ? 0 : FOLLOW_MS;
          const following: Following = {
            id: operation.id,
            offset: output?.nextOffset,
            waitMs,
            order: run.signal.aborted ? "stop" : order,
          };
          answer = await (await fleet.reach(host)).call({
            ...call,
            args: {},
            meta: { [OPERATION_META]: following },
          });
          heardAtMs = performance.now();
          break;
        } catch (error) {
          if (performance.now() - heardAtMs > patienceMs)
            throw unknownOutcome(
              messageOf(error),
              `This shows it there: hostlamp operations ${operation.id}`,
            );
          await sleep(4 * FOLLOW_MS);
        }
      }
    }
    return answer;
  }

  async function apply(
    planning: RemoteCall,
    { digest, confirmSeconds = 0 }: PlannedChange,
    run: Run,
  ): Promise<Reply> {
    // A Stop is passed on as an order, and then its effect is awaited.
    const call = { ...planning, signal: new AbortController().signal };
    const following: Following = { offset: 0, waitMs: FOLLOW_MS, unconfined: run.unconfined };
    const first = await (await fleet.reach(host))
      .call({ ...call, meta: { [REQUIRE_HUMAN_META]: true, [OPERATION_META]: following }, approved: digest })
      .catch((error: unknown) => {
        // Never retried: it may have run.
        throw unknownOutcome(messageOf(error), "Check there before repeating it.");
      });
    if (first._meta?.[APPROVAL_META])
      throw outdatedPlan(`What would change on ${host} is no longer what was shown.`);
    const made = reply(await follow(call, first, run, FLEET_LIMITS.reconnectMs + confirmSeconds * SECOND_MS));
    const undo = "changeId" in made.result && `To undo it, name the host too: host "${host}".`;
    return { ...made, text: lines(`On ${host}: ${made.text}`, undo) };
  }

  return {
    prepare: async (args) => args,
    async start(args, context) {
      const { signal, progress } = context;
      const call = { tool: tool.name, args, signal, progress };
      const answer = await (await fleet.reach(host)).call({
        ...call,
        meta: { [PLAN_META]: true, [REQUIRE_HUMAN_META]: true },
      });
      const planned = answer._meta?.[PLAN_META] as PlannedChange | undefined;
      if (!planned && tool.access === "read") return amended(tool, reply(answer), host, context);
      if (!planned) throw new UserError("unavailable", `${host} gave no plan: ${reply(answer).text}`);
      const {
        title,
        preview,
        previewKind,
        steps,
        confinement,
        confirmSeconds,
        fingerprint,
        isLasting,
        requireHuman,
      } = planned;
      const shown = {
        title: `On ${host}: ${title}`,
        preview,
        previewKind,
        steps,
        confinement,
        confirmSeconds,
      };
      return { ...shown, fingerprint, isLasting, requireHuman, apply: (run) => apply(call, planned, run) };
    },
  };
}
