import * as z from "zod";
import { defineTool } from "../tool.ts";
import { changeResult, renderChange } from "./change-result.ts";

export const undoChange = defineTool({
  name: "undo_change",
  description: "Undo a change to files, or a whole apply_changes: the last one, or the one with this id.",
  access: "change",
  input: z.object({ id: z.string().optional() }),
  output: changeResult,
  plan: ({ id }, context) => context.changes.planUndo(id, context),
  render: renderChange,
});
