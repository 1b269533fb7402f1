import { HOST_LIMITS } from "../core/limits/host.ts";
import { shorten } from "../core/text.ts";

/** The blank-separated words of a line. */
export function words(line: string): string[] {
  return line.match(/\S+/g) ?? [];
}

/** The words of each line that has any. */
export function rows(text: string): string[][] {
  return text
    .split("\n")
    .map(words)
    .filter((row) => row.length > 0);
}

/** A counter as the kernel prints it. Anything else counts as 0. */
export function counter(word: string | undefined): number {
  const value = Number(word);
  return Number.isFinite(value) && value > 0 ? value : 0;
}

export type Counters = ReadonlyMap<string, number>;

/** Lines of `name value` or `Name: value kB`, as in meminfo, vmstat and memory.stat. Sizes come back in bytes. */
export function parseCounters(text: string): Counters {
  const counters = new Map<string, number>();
  for (const [, name = "", digits, unit] of text.matchAll(/^([^\s:]+):?[ \t]+(\d{1,20})( kB)?$/gm)) {
    counters.set(name, Number(digits) * (unit ? 1024 : 1));
  }
  return counters;
}

/** `part` of `whole` from 0 to 100, to one decimal. */
export function percent(part: number, whole: number): number {
  return whole > 0 ? Math.round(Math.min(1, Math.max(0, part / whole)) * 1000) / 10 : 0;
}

/** The fields of each line that is not empty. */
export function rowsOf(text: string, separator: string | RegExp): string[][] {
  return text
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split(separator));
}

export function shortPath(path: string): string {
  return shorten(path, HOST_LIMITS.pathChars);
}
