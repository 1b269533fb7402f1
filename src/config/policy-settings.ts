import * as z from "zod";
import { messageOf } from "../core/errors.ts";
import { parseTarget } from "../core/probe-target.ts";
import { oneOf, pathList, type Setting, toggle, wholeNumber, wordList } from "./setting.ts";

function checkTargets(targets: string[], context: z.RefinementCtx): void {
  try {
    targets.forEach(parseTarget);
  } catch (error) {
    context.addIssue(messageOf(error).replace(/\.$/, ""));
  }
}

/** What tools may do. Every command that runs tools takes these. */
export const POLICY_SETTINGS = {
  readOnly: {
    schema: toggle.default(false),
    flag: "--read-only",
    help: "offer no tool that changes anything",
  },
  tools: {
    schema: wordList.optional(),
    flag: "--tools <list>",
    isList: true,
    help: "offer only these tools, separated by commas",
  },
  root: {
    schema: pathList.default([]),
    flag: "--root <dir>",
    isPath: true,
    isList: true,
    help: "keep file access inside this folder (repeatable)",
  },
  protect: {
    schema: pathList.default([]),
    flag: "--protect <path>",
    isPath: true,
    isList: true,
    help: "keep this file or folder from every tool and command (repeatable)",
  },
  approval: {
    schema: oneOf(["human", "client"]).default("human"),
    flag: "--approval <mode>",
    help: "who approves changes: human, or client if it asks before every call itself",
  },
  preApproved: {
    schema: z
      .array(
        z.strictObject({ token: z.string(), tool: z.string(), arguments: z.record(z.string(), z.unknown()) }),
      )
      .default([]),
    env: [],
    help: "calls that one token may make unasked, each with its exact arguments",
  },
  probes: {
    schema: wordList.superRefine(checkTargets).default([]),
    isList: true,
    help: "URLs, ports and names that may be probed without asking",
  },
  toolModules: {
    schema: pathList.default([]),
    isPath: true,
    isList: true,
    help: "JavaScript modules that export tools of your own",
  },
  sudo: { schema: toggle.default(false), help: "run service actions through `sudo -n`" },
  hintCommand: {
    schema: z.string().optional(),
    help: "how hints spell the hostlamp command, such as `docker compose exec mcp-server hostlamp`",
  },
} as const satisfies Record<string, Setting>;

/** How shell commands are confined. */
export const SHELL_SETTINGS = {
  protection: {
    schema: oneOf(["auto", "namespace", "landlock", "user"]).default("auto"),
    help: "how protected files are closed to approved commands: auto, namespace, landlock or user",
  },
  commandUser: {
    schema: z.string().min(1).optional(),
    help: "the account that runs approved commands where files are protected and the kernel cannot close them",
  },
  landlockAbi: {
    schema: wholeNumber.optional(),
    help: "use no Landlock feature newer than this version, as on an older kernel; 0 for none at all",
  },
} as const satisfies Record<string, Setting>;
