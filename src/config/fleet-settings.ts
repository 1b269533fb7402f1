import * as z from "zod";
import { type Setting, wordList } from "./setting.ts";

const hostEntry = z.strictObject({
  /** An ssh alias or host name, unless `address` gives one. */
  name: z.string(),
  address: z.string().optional(),
  command: z.string().optional(),
  groups: wordList.default([]),
});

export const FLEET_SETTINGS = {
  hosts: {
    schema: z
      .preprocess(
        (value: string | readonly (string | z.input<typeof hostEntry>)[]) =>
          [value]
            .flat()
            .flatMap((entry) =>
              typeof entry === "string" ? wordList.parse(entry).map((name) => ({ name })) : entry,
            ),
        z.array(hostEntry),
      )
      .default([]),
    flag: "--hosts <list>",
    isList: true,
    help: "other hosts that tools may name, as ssh knows them",
  },
  inventory: {
    schema: z.string().optional(),
    flag: "--inventory <file>",
    isPath: true,
    help: "take further hosts and groups from this Ansible inventory",
  },
  remoteCommand: {
    schema: z.string().default("hostlamp"),
    help: "the shell command that is hostlamp on those hosts",
  },
  sshConfig: {
    schema: z.string().optional(),
    isPath: true,
    help: "an ssh configuration to use in place of ~/.ssh/config",
  },
} as const satisfies Record<string, Setting>;
