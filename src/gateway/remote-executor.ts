import { setTimeout as sleep } from "node:timers/promises";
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
  TOOLS_META,
} from "../core/operation.ts";
import { proposalIn, type Run } from "../core/plan.ts";
import { lines } from "../core/text.ts";
import { SECOND_MS } from "../core/units.ts";
import type { RemoteCall, RemoteResult } from "../fleet/connection.ts";
import type { Fleet } from "../fleet/fleet.ts";
import type { Reply } from "../operations/run.ts";
import type { ReadTool, Services, Tool } from "../tools/tool.ts";
import type { Executor } from "./executor.ts";

const FOLLOW_MS = SECOND_MS / 2;

/** Ever longer, since a host may ban whoever fails to log in again and again. */
const pauseAfter = (failures: number): number => Math.min(2 ** failures, 60) * SECOND_MS;

const followedIn = ({ _meta }: RemoteResult): Followed | undefined =>
  _meta?.[OPERATION_META] as Followed | undefined;

function amended(tool: ReadTool, reply: Reply, host: string, services: Services): Reply {
  // Another version of hostlamp may answer in another shape.
  const given = tool.amendRemote && tool.output.safeParse(reply.result).data;
  const result = given && tool.amendRemote?.(given, host, services);
  return result && result !== given ? { result, text: tool.render(result) } : reply;
}

/**
 * A tool on another host, which checks paths, applies its own policy, and keeps its own operations and audit.
 * `tools` are those that the caller may use here.
 */
export function remoteExecutor(tool: Tool, host: string, fleet: Fleet, tools: readonly string[]): Executor {
  const terms = { [REQUIRE_HUMAN_META]: true, [TOOLS_META]: tools };

  function reply({ text, structuredContent: result = {}, isError, _meta }: RemoteResult): Reply {
    const code = _meta?.[ERROR_META];
    if (isError) throw new UserError(isErrorCode(code) ? code : "unavailable", `On ${host}: ${text}`);
    return maskDeep({
      text,
      result: result as Reply["result"],
      failure: tool.failure?.(result as Reply["result"]),
    });
  }

  const unknownOutcome = (cause: string, advice: string): UserError =>
    new UserError(
      "unavailable",
      `${cause} The outcome is unknown: the change may have been made on ${host}, wholly or in part. ${advice}`,
    );

  const about = (call: RemoteCall, following: Following): RemoteCall => ({
    ...call,
    args: {},
    meta: { [OPERATION_META]: following },
  });

  /** An open connection outlives a lock-out, so only a new login may carry the person's Keep. */
  async function passOnKeep(call: RemoteCall, id: string, run: Run, over: AbortSignal): Promise<void> {
    if (!(await run.awaitKeep())) return;
    for (let failures = 1; !over.aborted; failures++) {
      try {
        const login = await fleet.logIn(host);
        const keep = { ...about(call, { id, waitMs: 0, order: "keep" }), signal: over };
        return void (await login.call(keep).finally(login.close));
      } catch (error) {
        if (failures === 1 && !over.aborted)
          run.output(`Not kept yet, since a new login failed. ${messageOf(error)}\n`);
        await sleep(pauseAfter(failures + 1), undefined, { signal: over });
      }
    }
  }

  /** Asks how an operation stands, through lost connections: the change may well restart sshd. */
  async function askAfter(
    call: RemoteCall,
    following: Following,
    run: Run,
    patienceMs: number,
  ): Promise<RemoteResult> {
    const deadline = performance.now() + patienceMs;
    for (let failures = 1; ; failures++) {
      try {
        const connection = await fleet.reach(host);
        return await connection.call(
          about(call, { ...following, order: run.signal.aborted ? "stop" : undefined }),
        );
      } catch (error) {
        if (performance.now() > deadline)
          throw unknownOutcome(messageOf(error), `This shows it there: hostlamp operations ${following.id}`);
        if (failures === 2) run.output(`${messageOf(error)} Trying again.\n`);
        await sleep(pauseAfter(failures));
      }
    }
  }

  /** Follows the host's operation to its end. The host itself takes back what is not kept in time. */
  async function follow(
    call: RemoteCall,
    first: RemoteResult,
    run: Run,
    patienceMs: number,
  ): Promise<RemoteResult> {
    const ended = new AbortController();
    let answer = first;
    let hasAskedToKeep = false;
    try {
      for (let followed = followedIn(answer); followed; followed = followedIn(answer)) {
        const { operation, output } = followed;
        if (output?.text) run.output(output.text);
        const isBehind = output && output.offset < output.nextOffset && output.nextOffset < output.totalBytes;
        if (operation.state !== "running" && !isBehind) break;
        if (awaitsKeep(operation)) {
          const over = AbortSignal.any([ended.signal, run.signal]);
          // If it fails, the host takes the change back, and its answer says so.
          if (!hasAskedToKeep) passOnKeep(call, operation.id, run, over).catch(() => undefined);
          hasAskedToKeep = true;
          await sleep(FOLLOW_MS);
        }
        const following = { id: operation.id, offset: output?.nextOffset, waitMs: isBehind ? 0 : FOLLOW_MS };
        answer = await askAfter(call, following, run, patienceMs);
      }
      return answer;
    } finally {
      ended.abort();
    }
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
      .call({ ...call, meta: { ...terms, [OPERATION_META]: following }, approved: digest })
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
        meta: { ...terms, [PLAN_META]: true },
      });
      const planned = answer._meta?.[PLAN_META] as PlannedChange | undefined;
      if (!planned && tool.access === "read") return amended(tool, reply(answer), host, context);
      if (!planned) throw new UserError("unavailable", `${host} gave no plan: ${reply(answer).text}`);
      const { fingerprint, isLasting, requireHuman } = planned;
      const shown = { ...proposalIn(planned), title: `On ${host}: ${planned.title}` };
      return { ...shown, fingerprint, isLasting, requireHuman, apply: (run) => apply(call, planned, run) };
    },
  };
}
