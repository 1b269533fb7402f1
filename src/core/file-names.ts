import { isUtf8 } from "node:buffer";
import { oneLine } from "./text.ts";

// Only what `showName` writes: systemd's unit names hold a literal `\x2d`, which must stay as it is.
const ESCAPE = /(\\x(?:[0189a-f][0-9a-f]|7f)|\\u\{[0-9a-f]{2,4}\}|\\[nrt])/i;
const NAMED: Record<string, string> = { "\\n": "\n", "\\r": "\r", "\\t": "\t" };

/** A name's bytes as text. In a name that is not UTF-8, each byte above 127 becomes `\xNN`. */
export function decodeName(name: Buffer): string {
  if (isUtf8(name)) return name.toString();
  const escapeBytes = (part: string): string => {
    const bytes = Buffer.from(part, "latin1");
    if (isUtf8(bytes)) return bytes.toString();
    return part.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
  };
  return name.toString("latin1").split("/").map(escapeBytes).join("/");
}

/** Text as a raw name, which has one character for each byte, since names need not be UTF-8. */
export function rawName(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Like `decodeName`, for a raw name. */
export function decodeRawName(raw: string): string {
  return /[\x80-\xff]/.test(raw) ? decodeName(Buffer.from(raw, "latin1")) : raw;
}

/** The path of a raw name below a folder, in a form that node:fs takes. */
export function rawPath(folder: string, raw: string): Buffer {
  return Buffer.from(`${rawName(folder)}/${raw}`, "latin1");
}

/** A name on one line, in a form that can be passed back as a path. */
export function showName(name: Buffer): string {
  return oneLine(decodeName(name));
}

/** The bytes that `showName` was given. */
export function nameBytes(shown: string): Buffer {
  const parts = shown.split(ESCAPE).map((part, index) => {
    if (index % 2 === 0) return Buffer.from(part);
    if (/^\\x/i.test(part)) return Buffer.from(part.slice(2), "hex");
    if (/^\\u/i.test(part)) return Buffer.from(String.fromCodePoint(Number.parseInt(part.slice(3), 16)));
    return Buffer.from(NAMED[part] ?? part);
  });
  return Buffer.concat(parts);
}

/** The ways to store text that looks the same: `ü` is one character on Linux, and often two in what came from a Mac. */
export function spellingsOf(text: string): string[] {
  return [...new Set([text, text.normalize("NFC"), text.normalize("NFD")])];
}

/** An absolute path with each of its names spelt as it is stored. A name that exists as typed, or not at all, stays. */
export function asStored(path: string, exists: (path: string) => boolean): string {
  if (spellingsOf(path).length === 1) return path;
  return path.split("/").reduce((folder, name) => {
    const paths = spellingsOf(name).map((spelling) => `${folder}/${spelling}`);
    return (paths.length > 1 && paths.find(exists)) || `${folder}/${name}`;
  });
}
