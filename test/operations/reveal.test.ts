import fc from "fast-check";
import { expect, test } from "vitest";
import { reveal } from "../../src/operations/reveal.ts";

test.each([
  [`ls${" ".repeat(500)}; rm x`, "ls ⟦500 blanks⟧ ; rm x"],
  [`ls${"\n".repeat(80)}rm x`, "ls\n⟦79 blank lines⟧\nrm x"],
  [`ls${"\n \t".repeat(80)}rm x`, "ls\n⟦79 blank lines⟧\n \trm x"],
  ["rm x\rls\x1b[2K", "rm x⟦\\r⟧ls⟦\\x1b⟧[2K"],
  ["a\u202eb\u200bc\u00a0d\u3164", "a⟦\\u{202e}⟧b⟦\\u{200b}⟧c⟦\\u{a0}⟧d⟦\\u{3164}⟧"],
  ["⟦5 blanks⟧", "\\u{27e6}5 blanks\\u{27e7}"],
  ["if x:\n\n        naïve 日本", "if x:\n\n        naïve 日本"],
])("shows %j as %j", (text, shown) => {
  expect(reveal(text)).toBe(shown);
});

test("every visible character survives, in order, and no padding does", () => {
  const piece = fc.constantFrom("Q", "Z", ";", " ".repeat(20), "\t\t", "\n\n", "\r", "\u202e", "\0");
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 40 }), (text) => {
      const shown = reveal(text);
      expect(shown.replace(/[^QZ;]/g, "")).toBe(text.replace(/[^QZ;]/g, ""));
      expect(shown).not.toMatch(/[ \t]{26}|(\n[ \t]*){4}|[\r\u202e]/);
    }),
  );
});
