import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { CHANGE_LIMITS } from "../../core/limits/changes.ts";
import { lines } from "../../core/text.ts";
import { SERVICE_ACTIONS, type Step } from "../../files/changes/changes.ts";
import type { Files } from "../../files/files.ts";
import { defineTool } from "../tool.ts";
import { renderSteps, stepResult } from "./change-result.ts";

const text = z.string().optional();

/** One flat object, since some clients refuse unions. */
const flatStep = z.strictObject({
  action: z.enum([
    "write",
    "edit",
    "move",
    "link",
    "delete",
    "mkdir",
    "permissions",
    ...SERVICE_ACTIONS,
    "command",
  ]),
  path: text,
  content: text,
  old_text: text,
  new_text: text,
  to: text,
  mode: text,
  owner: text,
  name: text,
  command: text,
  cwd: text,
});

type FlatStep = z.output<typeof flatStep>;
type Field = Exclude<keyof FlatStep, "action">;

/** Reads the fields that the step's action takes. Any other that is filled in would be lost, so it is refused. */
async function stepOf({ action, ...fields }: FlatStep, number: number, files: Files): Promise<Step> {
  const refuse = (problem: string): never => {
    throw new UserError("invalid_input", `Step ${number} (${action}) ${problem}.`);
  };
  const unread = new Set(Object.keys(fields) as Field[]);
  // Some models fill every field, and leave the unused ones empty.
  const optional = (field: Field): string | undefined => (unread.delete(field) && fields[field]) || undefined;
  const required = (field: Field): string => optional(field) ?? refuse(`needs ${field}`);
  const mayBeEmpty = (field: Field): string => optional(field) ?? fields[field] ?? refuse(`needs ${field}`);
  const access = (): { mode?: string; owner?: string } => ({
    mode: optional("mode"),
    owner: optional("owner"),
  });

  async function read(): Promise<Step> {
    if (action === "command") {
      const cwd = optional("cwd");
      return { action, command: required("command"), cwd: cwd && (await files.resolve(cwd)) };
    }
    const service = SERVICE_ACTIONS.find((known) => known === action);
    if (service) return { action: service, name: required("name") };
    const path = await files.resolve(required("path"));
    if (action === "write" && fields.path?.endsWith("/")) refuse("needs a file's name; mkdir makes a folder");
    if (action === "write") return { action, path, content: mayBeEmpty("content"), ...access() };
    if (action === "edit")
      return { action, path, oldText: required("old_text"), newText: mayBeEmpty("new_text") };
    if (action === "move") return { action, path, to: await files.resolve(required("to")) };
    if (action === "link") {
      const to = required("to");
      const resolved = await files.resolve(/^[/~]/.test(to) ? to : `${path}/../${to}`);
      return { action, path, to: /^[/~]/.test(to) ? resolved : to };
    }
    if (action === "delete") return { action, path };
    if (action === "permissions" && !fields.mode && !fields.owner) refuse("needs mode or owner");
    return { action: action === "mkdir" ? action : "permissions", path, ...access() };
  }

  const step = await read();
  const extra = [...unread].filter((field) => fields[field]);
  return extra.length > 0 ? refuse(`takes no ${extra.join(" or ")}`) : step;
}

export const applyChanges = defineTool({
  name: "apply_changes",
  description:
    "A whole fix under one approval; all is put back on failure. Steps: write(path,content,mode?,owner?), edit(path,old_text,new_text), move|link(path,to), delete(path), mkdir|permissions(path,mode,owner), start|stop|restart|reload|enable|disable(name), command(command,cwd?). verify: services, URLs or ports that must then work. confirm_seconds: revert unless the user keeps it.",
  access: "change",
  input: z.object({
    title: z.string().min(1),
    steps: z.array(flatStep).min(1).max(CHANGE_LIMITS.setSteps),
    verify: z.array(z.string()).max(CHANGE_LIMITS.verifiedTargets).optional(),
    confirm_seconds: z.number().int().min(0).max(CHANGE_LIMITS.maxConfirmSeconds).optional(),
  }),
  output: z.object({
    changeId: z.string().optional(),
    failure: z.string().optional(),
    steps: z.array(stepResult),
    notes: z.array(z.string()),
  }),
  unrecorded: ["content", "old_text", "new_text"],
  restoresMasksIn: ["content", "old_text", "new_text"],
  async plan({ title, steps: flat, verify = [], confirm_seconds: confirmSeconds }, context) {
    const steps: Step[] = [];
    for (const step of flat) steps.push(await stepOf(step, steps.length + 1, context.files));
    return context.changes.planSet({ title, steps, verify, confirmSeconds }, context);
  },
  failure: ({ failure }) => failure && `taken back, since ${failure}`,
  render({ changeId, failure, steps, notes }) {
    const undo = changeId
      ? `This is change ${changeId}; undo_change with that id reverses it.`
      : "There is nothing to undo.";
    const opening = failure ? `NOT APPLIED. It was taken back, since ${failure}.` : `Applied. ${undo}`;
    return lines(opening, renderSteps(steps), ...notes);
  },
});
