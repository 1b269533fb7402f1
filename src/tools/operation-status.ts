import * as z from "zod";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { awaitsKeep, type Operation, stateText } from "../core/operation.ts";
import { fitting, lines, shortLine } from "../core/text.ts";
import { count, localTime, SECOND_MS } from "../core/units.ts";
import { defineTool } from "./tool.ts";

const MAX_WAIT_SECONDS = CALL_LIMITS.operationWaitMs / SECOND_MS;

const summary = z.object({
  id: z.string(),
  state: z.enum(["requested", "denied", "lapsed", "void", "running", "finished"]),
  /** The state in words, with the reason for a failure. */
  standing: z.string(),
  tool: z.string(),
  title: z.string(),
  command: z.string().optional(),
  requestedAt: z.string(),
  decidedBy: z.string().optional(),
  keepBy: z.string().optional(),
  endedAt: z.string().optional(),
  failure: z.string().optional(),
  exitCode: z.number().optional(),
  changeId: z.string().optional(),
});

type Summary = z.output<typeof summary>;

const output = summary.partial().extend({
  /** What the call itself answered, once it has ended. */
  answer: z.string().optional(),
  result: z.looseObject({}).optional(),
  output: z
    .object({ text: z.string(), offset: z.number(), nextOffset: z.number(), totalBytes: z.number() })
    .optional(),
  operations: z.array(summary).optional(),
  total: z.number().optional(),
});

function summarise(operation: Operation): Summary {
  const { command } = operation.arguments;
  return summary.parse({
    ...operation,
    standing: stateText(operation),
    command: typeof command === "string" ? command : undefined,
    keepBy: awaitsKeep(operation) ? operation.keepBy : undefined,
  });
}

function row({ id, requestedAt, standing, title, command }: Summary): string {
  return `${id} ${localTime(requestedAt)} ${shortLine(standing, 80)}: ${shortLine(command ?? title, 120)}`;
}

function render({
  operations,
  total = 0,
  id,
  standing,
  title,
  keepBy,
  answer,
  output: page,
}: z.output<typeof output>): string {
  if (operations) {
    const heading =
      total > operations.length
        ? `Your latest ${operations.length} of ${total} operations:`
        : `${count(total, "operation")} of yours:`;
    return total > 0 ? lines(heading, ...operations.map(row)) : "You have no operations.";
  }
  const isWhole = page?.offset === 0 && page.nextOffset === page.totalBytes;
  return lines(
    `Operation ${id} (${title}): ${standing}`,
    keepBy &&
      `It is taken back at ${localTime(keepBy)}, unless the user keeps it. You cannot do that for them.`,
    answer,
    page?.text &&
      `Output${isWhole ? "" : `, bytes ${page.offset} to ${page.nextOffset} of ${page.totalBytes}`}:\n${page.text.trimEnd()}`,
    page && page.nextOffset < page.totalBytes && `Next: offset=${page.nextOffset}`,
  );
}

export const operationStatus = defineTool({
  name: "operation_status",
  description: `State and output of a requested change; with no id, your recent ones. wait: seconds to wait for its end, max ${MAX_WAIT_SECONDS}. offset: output from this byte.`,
  access: "read",
  // Another host takes all callers here for one, and would show each the operations of the others.
  answersHere: true,
  input: z.object({
    id: z.string().optional(),
    wait: z.number().min(0).default(0),
    offset: z.int().min(0).optional(),
  }),
  output,
  async run({ id, wait, offset }, { followOperation, ownOperations, signal }) {
    if (id === undefined) {
      const all = await ownOperations();
      return {
        operations: fitting(all.slice(0, 20).map(summarise), CALL_LIMITS.replyBytes - 100, row),
        total: all.length,
      };
    }
    const waitMs = Math.min(wait, MAX_WAIT_SECONDS) * SECOND_MS;
    const { operation, answer, output } = await followOperation(id, { waitMs, offset, signal });
    if (!answer || offset !== undefined) return { ...summarise(operation), output };
    const told =
      answer.status === "success"
        ? { answer: answer.text, result: answer.result }
        : { answer: answer.message };
    return { ...summarise(operation), ...told };
  },
  render,
});
