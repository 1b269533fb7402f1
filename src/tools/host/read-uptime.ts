import * as z from "zod";
import { duration, localTime } from "../../core/units.ts";
import { readUptime as read } from "../../host/time.ts";
import { defineTool } from "../tool.ts";

export const readUptime = defineTool({
  name: "read_uptime",
  description: "How long the host has been running.",
  access: "read",
  input: z.object({}),
  output: z.object({ seconds: z.number(), bootedAt: z.string() }),
  run: (_, { host }) => read(host),
  render: ({ seconds, bootedAt }) =>
    `Up ${duration(seconds)} (${Math.floor(seconds)} seconds), since ${localTime(bootedAt)}.`,
});
