import * as z from "zod";
import { defineTool } from "../tool.ts";

export const verifyFileContent = defineTool({
  name: "verify_file_content",
  description: "Check the user's guess at a protected file's content, without revealing it.",
  access: "read",
  input: z.object({ path: z.string(), guess: z.string() }),
  output: z.object({ isCorrect: z.boolean() }),
  paths: ["path"],
  unrecorded: ["guess"],
  run: async ({ path, guess }, { files }) => ({ isCorrect: await files.boundary.verify(path, guess) }),
  render: ({ isCorrect }) => (isCorrect ? "Yes, that is correct" : "No, that is not correct"),
});
