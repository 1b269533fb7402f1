import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { hasPackageDatabase } from "../../host/packages/manager.ts";
import { defineTool } from "../tool.ts";
import { packagesSchema, renderPackages } from "./report.ts";

export const queryPackages = defineTool({
  name: "query_packages",
  description:
    "Installed packages and versions by name, the package that owns a file or command, or pending upgrades.",
  access: "read",
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    name: z.string().max(200).optional(),
    owns: z.string().max(FILE_LIMITS.pathChars).optional(),
    upgradable: z.boolean().optional(),
  }),
  output: packagesSchema,
  unavailable: ({ host }) =>
    hasPackageDatabase(host) ? undefined : "this host has no database of dpkg, rpm, pacman or apk",
  run: async (args, context) => (await import("./query.ts")).queryPackages(args, context),
  render: renderPackages,
});
