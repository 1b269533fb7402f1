import { mask } from "../confine/masking/masking.ts";
import { messageOf } from "../core/errors.ts";
import { FLEET_LIMITS } from "../core/limits/fleet.ts";
import { isPlan } from "../core/plan.ts";
import { SECOND_MS } from "../core/units.ts";
import { groupReply, type HostRow } from "../fleet/group-reply.ts";
import type { ReadTool, ToolContext } from "../tools/tool.ts";
import type { Arguments, Executor } from "./executor.ts";

/** A host that gave no answer ranks just below one known to be in the worst state. */
const FAILED_CONCERN = 0.9;

/** Runs `work` with a signal that also aborts after `limitMs`, and does not wait for work that ignores it. */
async function within<T>(
  limitMs: number,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const complaint = `No answer within ${limitMs / SECOND_MS} s. Ask this host alone to wait longer.`;
  const timer = setTimeout(() => deadline.abort(new Error(complaint)), limitMs);
  const signal = AbortSignal.any([outer, deadline.signal]);
  try {
    return await new Promise<T>((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      work(signal).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
  }
}

/** A reading tool on several hosts at once. A dead or slow one costs only its own row. */
export function groupExecutor(
  tool: ReadTool,
  hosts: readonly string[],
  executorFor: (host: string) => Executor,
): Executor {
  async function ask(host: string, args: Arguments, context: ToolContext): Promise<HostRow> {
    const executor = executorFor(host);
    const limitMs =
      FLEET_LIMITS.groupCallMs + (typeof args.timeout === "number" ? args.timeout * SECOND_MS : 0);
    try {
      const reply = await within(limitMs, context.signal, async (signal) =>
        executor.start(await executor.prepare(args), { ...context, signal, progress: () => undefined }),
      );
      if (isPlan(reply))
        return { host, status: "error", text: "This needs the user's approval. Ask this host alone." };
      return { host, status: "success", text: reply.text, result: reply.result };
    } catch (error) {
      return { host, status: "error", text: mask(messageOf(error)) };
    }
  }

  function concernOf({ result }: HostRow): number {
    if (!result) return FAILED_CONCERN;
    // Another version of hostlamp may answer in another shape.
    const parsed = tool.concern && tool.output.safeParse(result);
    return (parsed?.success && tool.concern?.(parsed.data)) || 0;
  }

  return {
    prepare: async (args) => args,
    async start(args, context) {
      const rows: { row: HostRow; concern: number }[] = [];
      const queue = hosts.values();
      const askInTurn = async (): Promise<void> => {
        for (const host of queue) {
          context.signal.throwIfAborted();
          const row = await ask(host, args, context);
          rows.push({ row, concern: concernOf(row) });
          context.progress(`${rows.length} of ${hosts.length} hosts have answered`);
        }
      };
      await Promise.all(Array.from({ length: FLEET_LIMITS.concurrency }, askInTurn));
      context.signal.throwIfAborted();
      rows.sort((a, b) => b.concern - a.concern || hosts.indexOf(a.row.host) - hosts.indexOf(b.row.host));
      return groupReply(rows.map(({ row }) => row));
    },
  };
}
