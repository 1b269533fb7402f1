import { groupBy, sum } from "../../core/collections.ts";
import type { Pace } from "../../core/turns.ts";
import { isIntroduced, isProse, variability } from "./evidence.ts";
import { keyOf, type Shape, type Shapes, withWildcards } from "./shape.ts";
import { isWord, type Token, WILDCARD } from "./tokens.ts";

const LONGEST_NAME_WORDS = 4;
const MOST_ROUNDS = 4;
const DEEPEST_SPLIT = 200;

interface Merging {
  readonly shapes: Shapes;
  /** Words that filled a variable somewhere in this log, and so need less proof elsewhere. */
  readonly knownValues: Set<string>;
  readonly pace: Pace;
}

/** A range of a shape's tokens that may be a value. */
interface Filling {
  readonly shape: Shape;
  readonly tokens: readonly Token[];
  readonly start: number;
  readonly end: number;
}

function addTo<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

function byKeyAt(place: number, shapes: readonly Shape[]): Map<string, Shape[]> {
  return groupBy(shapes, ({ tokens }) => tokens[place]?.key ?? "");
}

function countWords(tokens: readonly Token[]): number {
  return sum(tokens, ({ key }) => Number(isWord(key)));
}

/** Where a value that begins at `start` could end: after one token, or after a name of several words. */
function possibleEnds(tokens: readonly Token[], start: number): number[] {
  const first = tokens[start]?.key;
  if (!isWord(first)) return first === WILDCARD ? [start + 1] : [];
  const isCapitalised = (key = ""): boolean => /^\p{Lu}\p{Ll}/u.test(key);
  const isName = (key = ""): boolean => {
    if (isCapitalised(first) && isCapitalised(key)) return start > 0 || !isProse(key);
    return isWord(key) && !isProse(key) && isIntroduced(tokens, start);
  };
  const ends = [start + 1];
  const canGoOn = (): boolean => ends.length < LONGEST_NAME_WORDS && isName(tokens[start + ends.length]?.key);
  while (isName(first) && canGoOn()) ends.push(start + ends.length + 1);
  return ends;
}

/** Whether its shape has been neither absorbed nor changed since the filling was found. */
function isCurrent({ shape, tokens }: Filling): boolean {
  return shape.count > 0 && shape.tokens === tokens;
}

function fillerOf({ tokens, start, end }: Filling): string {
  return keyOf(tokens.slice(start, end));
}

/** Merges shapes that differ only in what follows their first `start` tokens, up to a shared ending. */
async function mergeFillings(alike: readonly Shape[], start: number, merging: Merging): Promise<void> {
  const { shapes, knownValues, pace } = merging;
  const byEnding = new Map<string, Filling[]>();
  for (const shape of alike) {
    const { tokens } = shape;
    for (const end of possibleEnds(tokens, start))
      addTo(byEnding, keyOf(tokens.slice(end)), { shape, tokens, start, end });
    await pace();
  }
  for (const candidates of byEnding.values()) {
    const fillings = candidates.filter(isCurrent);
    if (fillings.length < 2) continue;
    const { tokens, end } = fillings[0] as Filling;
    const fillers = new Set(fillings.map(fillerOf));
    const sharedWords = countWords(tokens.toSpliced(start, end - start));
    const score = variability({ tokens, start, end, fillers, sharedWords }, knownValues);
    if (score < 1) continue;
    if (fillers.size >= 3) for (const filler of fillers) knownValues.add(filler);
    for (const filling of fillings) {
      shapes.generalise(filling.shape, [[start, filling.end]]);
      await pace();
    }
  }
}

/** Walks the tree of shared beginnings. Wherever it branches, the branches may be values of one variable. */
async function mergeAtOnePlace(alike: readonly Shape[], start: number, merging: Merging): Promise<void> {
  const branch = (): Map<string, Shape[]> =>
    byKeyAt(
      start,
      alike.filter(({ tokens, count }) => start < tokens.length && count > 0),
    );
  let branches = branch();
  if (branches.size > 1) {
    await mergeFillings([...branches.values()].flat(), start, merging);
    branches = branch();
  }
  for (const next of branches.values()) if (next.length > 1) await mergeAtOnePlace(next, start + 1, merging);
}

/**
 * Finds statements in which several variables change together, so that no two shapes differ in just one.
 * Shapes of one length are split on their commonest constant until only variables tell them apart.
 */
async function mergeAtSeveralPlaces(alike: readonly Shape[], depth: number, merging: Merging): Promise<void> {
  if (alike.length < 3 || depth > DEEPEST_SPLIT) return;
  const { tokens } = alike[0] as Shape;
  const varying: { start: number; byKey: Map<string, Shape[]> }[] = [];
  for (const start of tokens.keys()) {
    const byKey = byKeyAt(start, alike);
    if (byKey.size > 1) varying.push({ start, byKey });
    await merging.pace();
  }
  const places = new Set(varying.map(({ start }) => start));
  const sharedWords = countWords(tokens.filter((_, index) => !places.has(index)));
  const constants = varying.filter(({ start, byKey }) => {
    if (sharedWords < varying.length + 1) return true;
    const slot = { tokens, start, end: start + 1, fillers: new Set(byKey.keys()), sharedWords };
    const isInPhrase = places.has(start - 1) || places.has(start + 1);
    return variability(slot, merging.knownValues) < (isInPhrase ? 2 : 1);
  });
  if (constants.length === 0) {
    const ranges = varying.map(({ start }) => [start, start + 1] as const);
    for (const shape of alike) {
      merging.shapes.generalise(shape, ranges);
      await merging.pace();
    }
    return;
  }
  const columns = constants.map(({ byKey }) => [...byKey.values()].sort((a, b) => b.length - a.length));
  const largest = (parts: Shape[][]): number => parts[0]?.length ?? 0;
  const parts = columns.reduce((best, column) => (largest(column) > largest(best) ? column : best));
  if (largest(parts) < 3) return;
  // The small parts stay together: what is a constant for the large ones may be a variable for them.
  const large = parts.filter((part) => part.length * 2 >= largest(parts));
  for (const part of [...large, parts.slice(large.length).flat()]) {
    await mergeAtSeveralPlaces(part, depth + 1, merging);
  }
}

/** A word beside a value would have been joined to it had it been masked, so its twin is shorter by more than the word. */
async function mergeBesideValues({ shapes, knownValues, pace }: Merging): Promise<void> {
  const byTwin = new Map<string, Filling[]>();
  for (const shape of shapes.all()) {
    const { tokens } = shape;
    for (const [start, { key }] of tokens.entries()) {
      const isNearValue = tokens
        .slice(Math.max(0, start - 2), start + 3)
        .some((near) => near.key === WILDCARD);
      if (!isNearValue || !isWord(key) || isProse(key)) continue;
      for (const end of possibleEnds(tokens, start)) {
        const twin = keyOf(withWildcards(tokens, [[start, end]]));
        if (shapes.byKey.has(twin)) addTo(byTwin, twin, { shape, tokens, start, end });
      }
      await pace();
    }
  }
  for (const fillings of byTwin.values()) {
    const fillers = new Set([WILDCARD, ...fillings.map(fillerOf)]);
    for (const filling of fillings) {
      if (!isCurrent(filling)) continue;
      const { shape, tokens, start, end } = filling;
      const slot = { tokens, start, end, fillers, sharedWords: countWords(tokens) - (end - start) };
      if (variability(slot, knownValues) > 1) shapes.generalise(shape, [[start, end]]);
    }
    await pace();
  }
}

/** The second pass, over distinct shapes: it finds the variables that only comparison reveals. */
export async function mergeShapes(shapes: Shapes, pace: Pace): Promise<void> {
  const merging = { shapes, knownValues: new Set<string>(), pace };
  for (let round = 0, before = 0; round < MOST_ROUNDS && shapes.byKey.size !== before; round++) {
    before = shapes.byKey.size;
    await mergeAtOnePlace(shapes.all(), 0, merging);
    await mergeBesideValues(merging);
    const byLength = groupBy(shapes.all(), ({ tokens }) => tokens.length);
    for (const alike of byLength.values()) await mergeAtSeveralPlaces(alike, 0, merging);
  }
}
