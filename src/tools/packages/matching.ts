import { matchesGlob } from "../../core/paths.ts";
import type { PackageRow } from "./report.ts";

/** Any part of a name, or with `*` the whole of it, in either case. An exact match comes first. */
export function matching(packages: readonly PackageRow[], typed: string): PackageRow[] {
  const wanted = typed.trim().toLowerCase();
  const fits = (name: string, architecture?: string): boolean =>
    wanted.includes("*")
      ? matchesGlob(name, wanted)
      : name.includes(wanted) || wanted === `${name}:${architecture}` || wanted === `${name}.${architecture}`;
  const rank = (name: string): number => (name === wanted ? 0 : name.startsWith(wanted) ? 1 : 2);
  return packages
    .filter(({ name, architecture }) => fits(name.toLowerCase(), architecture))
    .sort((a, b) => rank(a.name.toLowerCase()) - rank(b.name.toLowerCase()));
}
