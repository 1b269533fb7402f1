import { fstatSync, ftruncateSync, readSync, writeSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { commonEnd, commonStart } from "./bytes.ts";
import { withoutOpeners } from "./syscalls.ts";
import type { ExistingTarget } from "./target.ts";

/** What a file holds from `start` on. */
export function readFrom(fd: number, start: number): Buffer {
  const rest = Buffer.alloc(Math.max(0, fstatSync(fd).size - start));
  return rest.subarray(0, rest.length && readSync(fd, rest, 0, rest.length, start));
}

/**
 * Turns the target into a file that holds `wanted`, in the same inode. What others append meanwhile stays at its end.
 * It grows first, so that a full disk stops it before any old byte is gone.
 */
export async function rewrite(
  handle: FileHandle,
  { content: present, file }: ExistingTarget,
  wanted: Buffer,
): Promise<void> {
  const { fd } = handle;
  const shared = Math.min(present.length, wanted.length);
  const resize = (): void =>
    withoutOpeners(fd, file.fd, () => {
      const end = Buffer.concat([wanted.subarray(shared), readFrom(fd, present.length)]);
      for (let at = 0; at < end.length; ) at += writeSync(fd, end, at, end.length - at, shared + at);
      if (wanted.length < present.length) ftruncateSync(fd, shared + end.length);
    });

  if (wanted.length > shared) {
    resize();
    // A network filesystem reports a full disk only now.
    await handle.datasync();
  }
  const end = shared - commonEnd(present.subarray(0, shared), wanted.subarray(0, shared));
  for (let at = commonStart(present, wanted); at < end; )
    at += (await handle.write(wanted, at, end - at, at)).bytesWritten;
  if (present.length > shared) resize();
  await handle.sync();
}

/** Whether an interrupted `rewrite` between the two, in either direction, could have left `found`. */
export function isHalfWritten(found: Buffer, before: Buffer, after: Buffer): boolean {
  const shared = Math.min(before.length, after.length);
  if (found.length < shared || found.length > Math.max(before.length, after.length)) return false;
  for (let at = 0; at < found.length; at++) {
    // After a power cut, what the file grew by may read as zeros.
    if (found[at] !== before[at] && found[at] !== after[at] && (at < shared || found[at] !== 0)) return false;
  }
  return true;
}
