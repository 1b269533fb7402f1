import * as z from "zod";
import { messageOf, UserError } from "../core/errors.ts";
import type { Plan, Run } from "../core/plan.ts";
import type { Services, Tool, ToolContext } from "./tool.ts";

type Awaitable<T> = T | Promise<T>;
type Arguments = Record<string, unknown>;

/** What callers get as `result`: an object as it is, and text as `{ text }`. */
type Data<Answer> = Answer extends readonly unknown[]
  ? { value: Answer }
  : Answer extends object
    ? Answer
    : Answer extends number | boolean | null
      ? { value: Answer }
      : { text: string };

interface OwnToolBase<Input extends z.ZodObject, Answer> {
  readonly name: string;
  /** For the model. Limits and defaults belong here too: some model servers drop them from the schema. */
  readonly description: string;
  /** Left out, the tool takes no arguments. */
  readonly input?: Input;
  /** Describes the result in OpenAPI and under `--structured`. */
  readonly output?: z.ZodObject;
  /** Arguments that name a file or folder. They arrive absolute, and inside the allowed roots. */
  readonly paths?: readonly (keyof z.output<Input> & string)[];
  /** Arguments kept out of the audit record. */
  readonly unrecorded?: readonly (keyof z.output<Input> & string)[];
  /** Why the tool cannot work on this host, if so. It is then not listed. */
  unavailable?(services: Services): Awaitable<string | undefined>;
  /** The result as short text for a model. Left out, text stays text and data becomes JSON. */
  render?(result: Data<NoInfer<Answer>>): string;
}

export interface OwnPlan<Answer> extends Pick<Plan<never>, "title" | "preview" | "fingerprint"> {
  readonly previewKind?: Plan<never>["previewKind"];
  /** Runs only after approval. */
  apply(run: Run): Awaitable<Answer>;
}

export type OwnTool<Input extends z.ZodObject, Answer> = OwnToolBase<Input, Answer> &
  (
    | {
        /** A "change" runs only once a person has approved its arguments. */
        readonly access: "read" | "change";
        run(args: z.output<Input>, context: ToolContext): Awaitable<Answer>;
        readonly plan?: never;
      }
    | {
        readonly access: "change";
        /** Changes nothing: it words what the person is shown, and gives the step that follows a yes. */
        plan(args: z.output<Input>, context: ToolContext): Awaitable<OwnPlan<Answer>>;
        readonly run?: never;
      }
  );

type AnyOwnTool = OwnTool<z.ZodObject, unknown>;

function asResult(answer: unknown = "Done."): Record<string, unknown> {
  if (typeof answer === "string") return { text: answer };
  // Through JSON, so that every door gives the same, and a value that JSON lacks fails in this call.
  const value: unknown = JSON.parse(JSON.stringify(answer));
  return typeof value === "object" && value !== null && !Array.isArray(value) ? { ...value } : { value };
}

function renderPlainly(result: Record<string, unknown>): string {
  const { text, ...rest } = result;
  return typeof text === "string" && Object.keys(rest).length === 0 ? text : JSON.stringify(result);
}

/** What the compiler would say, for tools written in JavaScript. */
function flawIn({ description, access, input, output, run, plan }: AnyOwnTool): string | undefined {
  if (typeof description !== "string") return "it needs a description";
  if (access !== "read" && access !== "change") return 'access must be "read" or "change"';
  if (typeof (run ?? plan) !== "function" || (plan && (run || access !== "change")))
    return 'it needs either run, or access "change" and plan';
  for (const [io, schema] of [["input", input] as const, ["output", output] as const]) {
    if (schema === undefined) continue;
    if (!(schema instanceof z.ZodObject)) return `${io} must be a z.object({…}) of zod 4`;
    try {
      z.toJSONSchema(schema, { io });
    } catch (error) {
      // Found later, this would break the listing of every tool.
      return `${io}: ${messageOf(error)}`;
    }
  }
  return undefined;
}

function complete(own: AnyOwnTool): Tool {
  const { run, plan, input = z.object({}), output = z.object({}), render = renderPlainly, ...rest } = own;
  const common = { ...rest, input, output, render: render as Tool["render"] };
  if (run && own.access === "read")
    return { ...common, access: "read", run: async (args, context) => asResult(await run(args, context)) };

  const planRun = (args: Arguments, context: ToolContext): OwnPlan<unknown> => ({
    title: `Run ${own.name}`,
    preview: JSON.stringify(args, null, 2),
    apply: () => run?.(args, context),
  });
  return {
    ...common,
    access: "change",
    async plan(args, context) {
      const made = await (plan ?? planRun)(args, context);
      return { previewKind: "text", ...made, apply: async (running) => asResult(await made.apply(running)) };
    },
  };
}

/** Makes a tool of your own. The types of its arguments are inferred from `input`. */
export function defineOwnTool<
  Input extends z.ZodObject = z.ZodObject<Record<never, never>>,
  Output extends z.ZodType = z.ZodUnknown,
  Answer extends z.output<Output> = z.output<Output>,
>(tool: OwnTool<Input, Answer> & { readonly output?: Output }): Tool {
  const own = tool as unknown as AnyOwnTool;
  const flaw = typeof own.name === "string" ? flawIn(own) : "it needs a name";
  if (flaw) throw new UserError("invalid_input", `The tool ${own.name ?? "given"} is not valid: ${flaw}.`);
  return complete(own);
}
