import { groupBy } from "../core/collections.ts";
import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";
import { fitting } from "../core/text.ts";
import { type About, relevance } from "./about.ts";
import type { Fault } from "./check.ts";
import { tidy } from "./evidence.ts";
import type { Finding } from "./report.ts";

export interface CheckedFault extends Fault {
  readonly check: string;
}

type Identified = CheckedFault & { readonly id: string };

/** Digits within a name or a path, as in `md1` or `/mnt/2`, are part of the subject. */
const FIGURE = /(?<![\w/@.:-])\d[\d.,]*(?:[dhms]\b| [KMGT]?i?B\b)?/g;

/** A check that knows that its fault was asked about counts for more than a word that happens to match. */
const ASKED_WEIGHT = 4;

/** The id of a fault that has none of its own. */
export function identify({ check, title }: Pick<Finding, "check" | "title">): string {
  return `${check}:${title.replace(FIGURE, "N")}`;
}

function identified(fault: CheckedFault): Identified {
  return { ...fault, id: fault.id ?? identify(fault) };
}

/** The id at the end of a fault's chain of causes. Faults that blame each other end at the first of them. */
function rootOf(fault: Identified, byId: ReadonlyMap<string, readonly Identified[]>): string {
  const chain = [fault.id];
  for (;;) {
    const id = chain.at(-1) ?? "";
    const causes = byId.get(id)?.flatMap(({ causedBy = [] }) => causedBy);
    const cause = causes?.find((other) => other !== id && byId.has(other));
    if (cause === undefined) return id;
    if (chain.includes(cause)) return chain.slice(chain.indexOf(cause)).sort()[0] ?? id;
    chain.push(cause);
  }
}

/** The cause leads. Its own evidence comes first, but leaves room for a line or two on each effect. */
function folded(id: string, faults: readonly Identified[]): Finding {
  const lead = faults.find((fault) => fault.id === id) as Identified;
  const others = faults.filter((fault) => fault !== lead && fault.title !== lead.title);
  const share = Math.max(
    1,
    Math.floor((DIAGNOSIS_LIMITS.evidenceLines - lead.evidence.length) / others.length),
  );
  const effects = others.flatMap(({ title, evidence }) => [
    `Also: ${title}`,
    ...evidence.filter((line) => !lead.evidence.includes(line)).slice(0, share),
  ]);
  const own = new Set(lead.evidence.slice(0, DIAGNOSIS_LIMITS.evidenceLines));
  const evidence = [...new Set([...own, ...effects])];
  const covers = [...new Set(faults.flatMap((fault) => (fault.id === id ? [] : tidy(fault.id))))];
  return {
    id: tidy(id),
    ...(covers.length > 0 && { covers }),
    ...(effects.length > 0 && { effectsFrom: own.size }),
    ...(lead.failedUnit && { failedUnit: tidy(lead.failedUnit) }),
    severity: faults.some(({ severity }) => severity === "critical") ? "critical" : "warning",
    check: lead.check,
    title: tidy(lead.title),
    evidence: fitting(evidence.map(tidy), DIAGNOSIS_LIMITS.evidenceBytes, String),
    next: lead.next,
    isAsked: faults.some(({ isAsked }) => isAsked),
  };
}

/** One finding for each cause: first those that bear on the question, then the worst. */
export function assemble(faults: readonly CheckedFault[], about: About): Finding[] {
  const all = faults.map(identified);
  const byId = groupBy(all, ({ id }) => id);
  const ranked = [...groupBy(all, (fault) => rootOf(fault, byId))].map(([id, group]) => {
    const finding = folded(id, group);
    const { check, title, evidence, isAsked, severity } = finding;
    const score = (isAsked ? ASKED_WEIGHT : 0) + relevance(about, [check, title, ...evidence].join(" "));
    return {
      finding: { ...finding, isAsked: score > 0 || undefined },
      score,
      worst: Number(severity === "critical"),
    };
  });
  return ranked
    .sort((a, b) => Math.sign(b.score) - Math.sign(a.score) || b.worst - a.worst || b.score - a.score)
    .map(({ finding }) => finding);
}
