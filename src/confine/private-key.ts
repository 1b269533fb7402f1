import { readSync } from "node:fs";
import { FILE_LIMITS } from "../core/limits/files.ts";
import type { Pinned } from "./pin.ts";

const HEAD_BYTES = 64;
// How key files begin: PEM armour, what `openssl pkcs12` and `openssl x509 -text` print before it, and PuTTY's form.
const KEY_FILE_BEGINS = /^\ufeff?\s*(?:-----BEGIN |Bag Attributes|Certificate:\r?\n|PuTTY-User-Key-File-\d)/;
const PRIVATE_PART =
  /^\ufeff?[ \t]*(?:-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d)/m;

function head(fd: number, length: number): string {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.toString("utf8", 0, readSync(fd, buffer, 0, length, 0));
}

/** Whether the file is a private key, alone or with its certificates. A key quoted in another file is only masked. */
export function isPrivateKey({ fd, stats }: Pinned): boolean {
  // What the kernel makes up has no size, and may be used up by reading.
  if (stats.size === 0n) return false;
  return KEY_FILE_BEGINS.test(head(fd, HEAD_BYTES)) && PRIVATE_PART.test(head(fd, FILE_LIMITS.keyFileBytes));
}
