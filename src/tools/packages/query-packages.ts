import * as z from "zod";
import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { FILE_LIMITS } from "../../core/limits/files.ts";
import { fitting, lines, oneLine, shorten } from "../../core/text.ts";
import { hasPackageDatabase } from "../../host/packages/manager.ts";
import { defineTool } from "../tool.ts";

const row = z.object({
  name: z.string(),
  version: z.string(),
  manager: z.string(),
  architecture: z.string().optional(),
  summary: z.string().optional(),
  /** An unfinished installation, such as `half-configured`. */
  problem: z.string().optional(),
  isHeld: z.boolean().optional(),
  /** With `upgradable`. */
  available: z.string().optional(),
  isSecurity: z.boolean().optional(),
});

const packagesSchema = z.object({
  /** The answer in a sentence. */
  answer: z.string(),
  packages: z.array(row),
  /** Counts the packages that were left out for size too. */
  total: z.number(),
  notes: z.array(z.string()),
});

type PackageRow = z.output<typeof row>;
type Packages = z.output<typeof packagesSchema>;

const SUMMARY_CHARS = 70;

function renderPackage(one: PackageRow): string {
  const { name, version, architecture, available, summary } = one;
  const remarks = [
    architecture,
    one.problem?.toUpperCase(),
    one.isHeld && "held",
    one.isSecurity && "security",
  ].filter(Boolean);
  const head = `${name} ${version}${available ? ` -> ${available}` : ""}${remarks.length > 0 ? ` (${remarks.join(", ")})` : ""}`;
  return oneLine(summary && !available ? `${head}: ${shorten(summary, SUMMARY_CHARS)}` : head);
}

function renderPackages({ answer, packages, total, notes }: Packages): string {
  return lines(
    answer,
    ...packages.map(renderPackage),
    total > packages.length &&
      `${total - packages.length} more not shown. Narrow it with name, such as "lib*ssl*".`,
    ...notes,
  );
}

export const queryPackages = defineTool({
  name: "query_packages",
  description:
    "Installed packages and versions by name, the package that owns a file or command, or pending upgrades.",
  access: "read",
  masksItself: true,
  atOnce: CALL_LIMITS.heavyCallsAtOnce,
  input: z.object({
    name: z.string().max(200).optional(),
    owns: z.string().max(FILE_LIMITS.pathChars).optional(),
    upgradable: z.boolean().optional(),
  }),
  output: packagesSchema,
  unavailable: ({ host }) =>
    hasPackageDatabase(host) ? undefined : "this host has no database of dpkg, rpm, pacman or apk",
  async run(question, context) {
    const { queryPackages } = await import("../../host/packages/query.ts");
    const { packages, ...rest } = await queryPackages(question, context);
    return {
      ...rest,
      packages: fitting(packages, DIAGNOSIS_LIMITS.listsBytes, renderPackage),
      total: packages.length,
    };
  },
  render: renderPackages,
});
