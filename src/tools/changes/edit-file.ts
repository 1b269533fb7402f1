import * as z from "zod";
import { defineTool } from "../tool.ts";
import { changeResult, renderChange } from "./change-result.ts";

export const editFile = defineTool({
  name: "edit_file",
  description: "Change part of a file: replace old_text, which must occur exactly once, with new_text.",
  access: "change",
  masksItself: true,
  input: z.object({ path: z.string(), old_text: z.string(), new_text: z.string() }),
  output: changeResult,
  paths: ["path"],
  unrecorded: ["old_text", "new_text"],
  restoresMasksIn: ["old_text", "new_text"],
  plan: ({ path, old_text: oldText, new_text: newText }, { changes, signal }) =>
    changes.plan({ action: "edit", path, oldText, newText }, signal),
  render: renderChange,
});
