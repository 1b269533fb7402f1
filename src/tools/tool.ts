import type * as z from "zod";
import type { Masking } from "../confine/masking/masking.ts";
import type { Routine } from "../core/alert.ts";
import type { Answer, Followed, Operation } from "../core/operation.ts";
import type { Plan } from "../core/plan.ts";
import type { Programs } from "../core/programs.ts";
import type { Mutes } from "../diagnosis/mutes.ts";
import type { Changes } from "../files/changes/changes.ts";
import type { Files } from "../files/files.ts";
import type { Host } from "../host/host.ts";
import type { Shell } from "../shell/shell.ts";

/** All that a tool may use. */
export interface Services {
  readonly host: Host;
  readonly files: Files;
  readonly masking: Masking;
  readonly changes: Changes;
  readonly programs: Programs;
  readonly shell: Shell;
  readonly mutes: Pick<Mutes, "list">;
}

/** What a tool may know of operations. */
export interface OperationsView {
  /** One of the caller's, after waiting for its end. Without an offset, the output is its last part. */
  followOperation(
    id: string,
    options: { readonly waitMs: number; readonly offset?: number; readonly signal: AbortSignal },
  ): Promise<Required<Followed> & { readonly answer?: Answer }>;
  /** The caller's, newest first. */
  ownOperations(): Promise<Operation[]>;
  /** The latest that ran on this host, whoever asked. */
  lastOperation(): Operation | undefined;
  /** Those that ran on this host since then, whoever asked, newest first. */
  recentOperations(sinceMs: number): Operation[];
}

export interface ToolContext extends Services, OperationsView {
  /** Whether this server and this caller's token allow the tool of that name. */
  mayUse(tool: string): boolean;
  /** Aborted when the caller cancels or leaves. */
  readonly signal: AbortSignal;
  /** The caller showed no token, so it may be an account from which other people's processes are hidden. */
  readonly isTokenless?: boolean;
  /** The caller is another host's watch, which asks the same every round. */
  readonly routine?: Routine;
  /** Tells a waiting caller what long work is doing. Cheap: the door limits how often it is sent. */
  progress(message: string): void;
}

type OrPlan<Result> = Result | Plan<Result>;

type Argument<Input extends z.ZodObject> = keyof z.output<Input> & string;

interface ToolBase<Input extends z.ZodObject, Output extends z.ZodObject> {
  readonly name: string;
  /** For the model. Limits and defaults belong here too: some model servers drop them from the schema. */
  readonly description: string;
  readonly input: Input;
  readonly output: Output;
  /** Arguments that name a file or folder. They arrive absolute, and inside the allowed roots. */
  readonly paths?: readonly Argument<Input>[];
  /** A path on a mount that does not answer is refused, unless saying so is this tool's answer. */
  readonly reportsDeadMounts?: boolean;
  /** Arguments kept out of the audit record, such as a file's content. A name counts at any depth. */
  readonly unrecorded?: readonly string[];
  /** It gives only figures and names, or masks what it quotes, so its result need not wait for the host's credential files. */
  readonly masksItself?: boolean;
  /** This hostlamp has the answer for every host, so a call that names one is not passed on. */
  readonly answersHere?: boolean;
  /** Why the tool cannot work on this host, if so. Asked before the first listing, so it must be quick. */
  unavailable?(services: Services): string | undefined | Promise<string | undefined>;
  /** Why an operation's result counts as failed, in a few words, such as "exit status 3". */
  failure?(result: z.output<Output>): string | undefined;
  /** The result as short text for a model. Credentials in it are masked already. */
  render(result: z.output<Output>): string;
}

export interface ReadTool<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject>
  extends ToolBase<Input, Output> {
  readonly access: "read";
  /** How many calls of it run at once, for a tool that starts programs or works long. Further ones wait their turn. */
  readonly atOnce?: number;
  /** How bad a result is, from 0 to 1. It puts the worst of several hosts first. */
  concern?(result: z.output<Output>): number;
  /** Adds what only this hostlamp knows to another host's result. Gives the same object if that is nothing. */
  amendRemote?(result: z.output<Output>, host: string, services: Services): z.output<Output>;
  /** It gives a plan for a look that could carry data out, and the person is then asked as for a change. */
  run(
    args: z.output<Input>,
    context: ToolContext,
  ): OrPlan<z.output<Output>> | Promise<OrPlan<z.output<Output>>>;
}

export interface ChangeTool<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodObject = z.ZodObject>
  extends ToolBase<Input, Output> {
  /** A person approves each call. */
  readonly access: "change";
  /** Arguments, at any depth, in which the tool puts masked values back. A mask in any other is refused. */
  readonly restoresMasksIn?: readonly string[];
  /** Changes nothing. It refuses what could not be done anyway, so that nobody is asked in vain. */
  plan(args: z.output<Input>, context: ToolContext): Plan<z.output<Output>> | Promise<Plan<z.output<Output>>>;
}

export type Tool = ReadTool | ChangeTool;

/** Infers the types of a tool's functions from its schemas. */
export function defineTool<Input extends z.ZodObject, Output extends z.ZodObject>(
  tool: ReadTool<Input, Output> | ChangeTool<Input, Output>,
): Tool {
  return tool as unknown as Tool;
}
