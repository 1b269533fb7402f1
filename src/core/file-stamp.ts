import { type BigIntStats, statSync } from "node:fs";
import { unlessFailing } from "./errors.ts";

/** Differs once the file has been written or replaced. */
export function stampOf({ dev, ino, size, ctimeNs }: BigIntStats): string {
  return `${dev}:${ino}:${size}:${ctimeNs}`;
}

/** Also differs once it has been made or removed. */
export function fileStamp(path: string): string {
  const stats = unlessFailing(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats ? stampOf(stats) : "";
}
