import { hash } from "node:crypto";
import { type Proposal, previewText, proposalIn } from "../core/plan.ts";
import { escapeCharacter, oneLine } from "../core/text.ts";
import { count } from "../core/units.ts";

// Controls, invisible and reordering characters, and every blank that only looks like a space.
const HIDDEN = /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

// They make another path or, after a backslash, another command. A lone one is a diff's mark on an empty line.
const BLANKS_AT_END = /(?<=\S)[ \t]+$/gm;

/**
 * Text as a person must see it to approve it: nothing is cut, and nothing can hide.
 * Padding could push the end of a command out of sight, so long runs of blanks are counted instead.
 */
export function reveal(text: string): string {
  return text
    .replace(/[⟦⟧]/g, escapeCharacter)
    .replace(HIDDEN, (character) => `⟦${escapeCharacter(character)}⟧`)
    .replace(/[ \t\n]{4,}/g, countBlanks)
    .replace(BLANKS_AT_END, (blanks) => `⟦${count(blanks.length, "blank")}⟧`);
}

function revealPart<Part extends Pick<Proposal, "title" | "preview">>(part: Part): Part {
  return { ...part, title: oneLine(reveal(part.title)), preview: reveal(part.preview) };
}

/** What the person is shown of a plan. */
export function presentable(plan: Proposal): Proposal {
  const { steps, confinement } = plan;
  return revealPart({
    ...proposalIn(plan),
    steps: steps?.map(revealPart),
    confinement: confinement && reveal(confinement),
  });
}

/** Tells whether two questions show the same thing. */
export function digestOfShown(shown: Proposal): string {
  return hash("sha256", JSON.stringify([shown.title, previewText(shown)]));
}

function countBlanks(run: string): string {
  const lineBreaks = run.split("\n").length - 1;
  if (lineBreaks > 3)
    return `\n⟦${lineBreaks - 1} blank lines⟧\n${countBlanks(run.slice(run.lastIndexOf("\n") + 1))}`;
  return run.replace(/[ \t]+/g, (blanks) =>
    blanks.replaceAll("\t", "    ").length > 24 ? ` ⟦${blanks.length} blanks⟧ ` : blanks,
  );
}
