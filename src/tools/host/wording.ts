import { CALL_LIMITS } from "../../core/limits/calls.ts";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import { oneLine, table } from "../../core/text.ts";
import type { Services } from "../tool.ts";

export type Row = readonly (string | number)[];

/** A title over indented columns, or nothing if there are no rows. */
export function section(title: string, rows: readonly Row[]): string | undefined {
  return rows.length > 0 ? `${title}:\n${table(rows.map((row) => ["", ...row]))}` : undefined;
}

export function programLabel(name: string, processes: number, pid: number): string {
  return `${oneLine(name)} (${processes > 1 ? `${processes} processes, among them ` : ""}pid ${pid})`;
}

export function needsLinux({ host }: Services): string | undefined {
  return host.platform === "linux" ? undefined : "It reads Linux's /proc.";
}

/** Leaves room in a reply for a heading and notes. */
const TABLE_BYTES = CALL_LIMITS.replyBytes - 700;

/** The leading items whose table fits a reply. Unlike lines, rows grow with the widest cell of each column. */
export function fittingRows<Item>(
  items: readonly Item[],
  render: (items: readonly Item[]) => string,
  maxBytes = TABLE_BYTES,
): Item[] {
  let kept = items.slice(0, HOST_LIMITS.rowsAtMost);
  for (
    let size = Buffer.byteLength(render(kept));
    size > maxBytes && kept.length > 1;
    size = Buffer.byteLength(render(kept))
  ) {
    kept = kept.slice(0, size > 2 * maxBytes ? Math.ceil(kept.length / 2) : -1);
  }
  return kept;
}
