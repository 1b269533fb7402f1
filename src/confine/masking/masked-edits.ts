import { groupBy } from "../../core/collections.ts";
import { UserError } from "../../core/errors.ts";
import { MASK, oneLine } from "../../core/text.ts";
import { findCredentials, joinedWith } from "./find.ts";
import { createKnownFinder, type KnownValue } from "./known-values.ts";
import { hidden, type Span } from "./spans.ts";

export interface FileText {
  readonly path: string;
  /** The real text. Empty for a new file. */
  readonly content: string;
  readonly known: readonly KnownValue[];
}

/** A file as a model knows it. An edit is worked out on this text, so nothing that it answers depends on a credential. */
export interface MaskedView {
  readonly text: string;
  readonly isMasked: boolean;
  /** The real text for a revision of `text`. Refuses a mask that is not this file's, or whose value would then show. */
  restore(revised: string): string;
}

/** One mask in a text, with what tells it from the others. */
interface Place {
  readonly at: number;
  readonly lineNumber: number;
  /** From the most telling to the least: its line under its heading, its line, the name before it. */
  readonly clues: readonly string[];
}

const CLUE_CHARS = 200;
const refuse = (message: string): UserError => new UserError("invalid_input", message);

function placesIn(text: string): Place[] {
  const places: Place[] = [];
  let [offset, heading, previous] = [0, "", ""];
  for (const [index, line] of text.split("\n").entries()) {
    for (let at = line.indexOf(MASK); at >= 0; at = line.indexOf(MASK, at + 1)) {
      const before = line.slice(Math.max(0, at - CLUE_CHARS), at).trimStart();
      const whole = `${before}\n${line.slice(at, at + CLUE_CHARS).trimEnd()}`;
      const name = /([\w.-]+)\W*$/.exec(before)?.[1] ?? "";
      const clues = [
        `${heading}\n${previous}\n${whole}`,
        `${heading}\n${whole}`,
        `${previous}\n${whole}`,
        whole,
        `${heading}\n${name}`,
        name,
      ];
      places.push({ at: offset + at, lineNumber: index + 1, clues });
    }
    const short = line.slice(0, CLUE_CHARS).trim();
    if (/^\[.*\]$|[:{]$/.test(short) && !short.includes(MASK) && !/^(?:env\w*|auth|data):$/.test(short))
      heading = short;
    previous = short || previous;
    offset += line.length + 1;
  }
  return places;
}

/** For each new place, the old one that it stands for. Values play no part, or the answer would tell which are equal. */
function pairPlaces(old: readonly Place[], revised: readonly Place[]): Map<Place, Place> {
  const pairs = new Map<Place, Place>();
  const taken = new Set<Place>();
  const levels = old[0]?.clues.length ?? 0;
  // The last round has no clue: it pairs one renamed mask with the one that is left.
  for (let level = 0; level <= levels; level++) {
    const clue = (place: Place): string => place.clues[level] ?? "";
    const sources = groupBy(
      old.filter((place) => !taken.has(place)),
      clue,
    );
    for (const [key, places] of groupBy(
      revised.filter((place) => !pairs.has(place)),
      clue,
    )) {
      const candidates = sources.get(key) ?? [];
      if (candidates.length !== places.length || (level === levels && places.length > 1)) continue;
      for (const [index, place] of places.entries()) {
        pairs.set(place, candidates[index] as Place);
        taken.add(candidates[index] as Place);
      }
    }
  }
  // A second copy of a line that the file has once.
  const byLine = groupBy(old, (place) => place.clues[3] ?? "");
  for (const place of revised) {
    const [only, another] = byLine.get(place.clues[3] ?? "") ?? [];
    if (only && !another && !pairs.has(place)) pairs.set(place, only);
  }
  return pairs;
}

export function maskedView({ path, content, known }: FileText): MaskedView {
  const byForm = findCredentials(content, path);
  const spans = joinedWith(byForm, createKnownFinder(known)(content), content);
  const text = hidden(content, spans);

  /** Each kept value must be masked again, whole and alone, without help from what was learned from this very file. */
  function requireStillHidden(real: string, kept: readonly (Span & { lineNumber: number })[]): void {
    const own = new Set(byForm.map(({ start, end }) => content.slice(start, end)));
    const found = findCredentials(
      real,
      path,
      createKnownFinder(known.filter(({ value }) => !own.has(value))),
    );
    let next = 0;
    for (const { start, end, lineNumber } of kept) {
      while ((found[next]?.end ?? end) < end) next++;
      const cover = found[next];
      if (cover?.start === start && cover.end === end) continue;
      throw refuse(
        cover && cover.start <= start
          ? `This would join new text to the hidden value on line ${lineNumber}. To replace the value, put ${MASK} in old_text and the whole new value in new_text.`
          : `The hidden value on line ${lineNumber} would no longer be recognised as a credential. Keep it alone under a name that says what it is, or replace ${MASK} with a new value.`,
      );
    }
  }

  function restore(revised: string): string {
    if (!revised.includes(MASK)) return revised;
    if (spans.length === 0) {
      throw refuse(
        `${MASK} stands for a credential that was hidden from you, and ${oneLine(path)} holds none. A hidden value cannot be carried to another file: ask the user to put it there.`,
      );
    }
    const [old, places] = [placesIn(text), placesIn(revised)];
    const values = new Map(
      old.map((place, index) => [place, content.slice(spans[index]?.start, spans[index]?.end)]),
    );
    const pairs = pairPlaces(old, places);
    const kept: (Span & { lineNumber: number })[] = [];
    let [real, from] = ["", 0];
    for (const place of places) {
      const value = values.get(pairs.get(place) as Place);
      if (value === undefined) {
        throw refuse(
          `It is not clear which of this file's hidden values ${MASK} stands for on line ${place.lineNumber}. Keep the name before each mask as it is, or change one at a time with edit_file. A hidden value cannot come from another file.`,
        );
      }
      real += revised.slice(from, place.at);
      if (value !== MASK)
        kept.push({ start: real.length, end: real.length + value.length, lineNumber: place.lineNumber });
      real += value;
      from = place.at + MASK.length;
    }
    real += revised.slice(from);
    requireStillHidden(real, kept);
    return real;
  }

  return { text, isMasked: text !== content, restore };
}
