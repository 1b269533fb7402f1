/** Counts any number of names and keeps the first few in order, in constant memory. */
export interface Ranking {
  add(name: string): void;
  /** False for a name that can no longer be among the first. */
  mayKeep(name: string): boolean;
  total(): number;
  first(): string[];
}

export function createRanking(kept: number): Ranking {
  let names: string[] = [];
  let cutOff: string | undefined;
  let total = 0;

  const mayKeep = (name: string): boolean => cutOff === undefined || name < cutOff;

  function first(): string[] {
    names = names.sort().slice(0, kept);
    if (names.length === kept) cutOff = names.at(-1);
    return names;
  }

  return {
    add(name) {
      total++;
      if (!mayKeep(name)) return;
      // A copy, since a slice of a string keeps the whole of it alive.
      names.push(Buffer.from(name, "latin1").toString("latin1"));
      if (names.length > 2 * kept) first();
    },
    mayKeep,
    total: () => total,
    first,
  };
}
