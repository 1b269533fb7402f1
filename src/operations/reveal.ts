import { escapeCharacter } from "../core/text.ts";

// Controls, invisible and reordering characters, and every blank that only looks like a space.
const HIDDEN = /[^\P{Cc}\n\t]|[\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}\u2800]|[^\P{Zs} ]/gu;

/**
 * Text as a person must see it to approve it: nothing is cut, and nothing can hide.
 * Padding could push the end of a command out of sight, so long runs of blanks are counted instead.
 */
export function reveal(text: string): string {
  return text
    .replace(/[⟦⟧]/g, escapeCharacter)
    .replace(HIDDEN, (character) => `⟦${escapeCharacter(character)}⟧`)
    .replace(/[ \t\n]{4,}/g, countBlanks);
}

function countBlanks(run: string): string {
  const lineBreaks = run.split("\n").length - 1;
  if (lineBreaks > 3)
    return `\n⟦${lineBreaks - 1} blank lines⟧\n${countBlanks(run.slice(run.lastIndexOf("\n") + 1))}`;
  return run.replace(/[ \t]+/g, (blanks) =>
    blanks.replaceAll("\t", "    ").length > 24 ? ` ⟦${blanks.length} blanks⟧ ` : blanks,
  );
}
