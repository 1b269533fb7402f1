/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function sum<T>(items: Iterable<T>, amount: (item: T) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

/** Each distinct name with how often it occurs, the commonest first. */
export function tally(names: Iterable<string>): [string, number][] {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a);
}

/** The first few by a measure, largest first. Those that measure nothing are left out. */
export function top<T>(items: Iterable<T>, measure: (item: T) => number, howMany = 3): T[] {
  const measured: [item: T, amount: number][] = [];
  for (const item of items) {
    const amount = measure(item);
    if (amount > 0) measured.push([item, amount]);
  }
  return measured
    .sort((a, b) => b[1] - a[1])
    .slice(0, howMany)
    .map(([item]) => item);
}
