import * as z from "zod";
import { defineTool } from "../tool.ts";
import { changeResult, renderChange } from "./change-result.ts";

export const writeFile = defineTool({
  name: "write_file",
  description:
    "Create a file, or replace ALL its content. append=true adds to the end instead. To change part of a file use edit_file.",
  access: "change",
  masksItself: true,
  input: z.object({
    path: z.string().refine((path) => /[^/]$/.test(path), "name a file; missing folders are made with it"),
    content: z.string(),
    append: z.boolean().optional(),
  }),
  output: changeResult,
  paths: ["path"],
  unrecorded: ["content"],
  restoresMasksIn: ["content"],
  plan: ({ path, content, append }, { changes, signal }) =>
    changes.plan({ action: append ? "append" : "write", path, content }, signal),
  render: renderChange,
});
