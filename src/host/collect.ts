import { createPace } from "../core/turns.ts";

/** Maps with a synchronous `read`, dropping `undefined`, and gives other calls a turn every few milliseconds. */
export async function collect<Item, Result>(
  items: Iterable<Item>,
  read: (item: Item) => Result | undefined,
  signal?: AbortSignal,
): Promise<Result[]> {
  const results: Result[] = [];
  const pace = createPace(signal);
  for (const item of items) {
    const result = read(item);
    if (result !== undefined) results.push(result);
    const pause = pace();
    if (pause) await pause;
  }
  return results;
}
