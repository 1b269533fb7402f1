import type { OutputPage } from "../../src/core/operation.ts";
import { formatBytes } from "../lib/format.ts";

export interface OutputRead {
  readonly text: string;
  readonly nextOffset: number;
  /** There is more before `text`. */
  readonly isCut: boolean;
}

/** Adds to `known` all that has been printed since, and keeps about the last `keptBytes`. A negative offset counts from the end. */
export async function readOn(
  readPage: (offset: number) => Promise<OutputPage>,
  known: OutputRead = { text: "", nextOffset: 0, isCut: false },
  keptBytes = Infinity,
): Promise<OutputRead> {
  let { text, nextOffset, isCut } = known;
  let page = await readPage(nextOffset);
  const { totalBytes } = page;
  if (totalBytes - nextOffset > keptBytes) {
    page = await readPage(-keptBytes);
    [text, nextOffset, isCut] = ["", page.offset, true];
  }
  while (page.nextOffset > nextOffset) {
    if (page.offset > nextOffset)
      text += `\n[${formatBytes(page.offset - nextOffset)} of output was not kept]\n`;
    text += page.text;
    nextOffset = page.nextOffset;
    if (nextOffset < totalBytes) page = await readPage(nextOffset);
  }
  return { text: text.slice(-keptBytes), nextOffset, isCut: isCut || text.length > keptBytes };
}
