import { isUtf8 } from "node:buffer";
import { NEWLINE } from "../../core/bytes.ts";
import { UserError } from "../../core/errors.ts";
import { escapeRegExp } from "../../core/text.ts";
import { commonEnd, commonStart, lineAt, unwrap } from "./bytes.ts";

const RETURN = 0x0d;
const CRLF = Buffer.from("\r\n");
const MATCHES_NAMED = 10;

const withEnds = (text: string, end: string): string => text.replace(/\r?\n/g, end);
const withoutMark = (text: string): string => text.replace(/^\ufeff/, "");

/** How the line at `offset` ends or, if it has no end, the line before it. */
function lineEndAt(body: Buffer, offset: number): string | undefined {
  const next = body.indexOf(NEWLINE, offset);
  const feed = next < 0 ? body.lastIndexOf(NEWLINE) : next;
  if (feed < 0) return undefined;
  return body[feed - 1] === RETURN ? "\r\n" : "\n";
}

function inStyleAt(body: Buffer, offset: number, text: string): string {
  const end = lineEndAt(body, offset);
  return end ? withEnds(text, end) : text;
}

/** A reader is shown U+FFFD for a byte that is not UTF-8. Writing that back would destroy the byte. */
function refuseLostBytes(body: Buffer, text: string): void {
  if (!text.includes("\ufffd") || isUtf8(body)) return;
  throw new UserError(
    "invalid_input",
    "The file has bytes that are not UTF-8, and the new text has \ufffd in their place, which would destroy them. Use edit_file on the text around them.",
  );
}

/** For a file with mixed line ends or odd bytes: lines that read the same as before keep their very bytes. */
function reuseLines(body: Buffer, text: string, lineEnd: string | undefined): Buffer {
  const lines = text.split(/(?<=\n)/);
  const alike = new Map(lines.map((line) => [withEnds(line, "\n"), { raw: [] as Buffer[], used: 0 }]));
  for (let start = 0, end = 0; start < body.length; start = end) {
    end = body.indexOf(NEWLINE, start) + 1 || body.length;
    alike.get(withEnds(body.toString("utf8", start, end), "\n"))?.raw.push(body.subarray(start, end));
  }
  const encode = (line: string): Buffer => {
    const old = alike.get(withEnds(line, "\n"));
    const reused = old?.raw[old.used++];
    if (!reused) refuseLostBytes(body, line);
    return reused ?? Buffer.from(lineEnd ? withEnds(line, lineEnd) : line);
  };
  return Buffer.concat(lines.map(encode));
}

export function overwritten(content: Buffer, text: string): Buffer {
  const { body, wrap } = unwrap(content);
  const given = body === content ? text : withoutMark(text);
  // A model writes LF without thinking, but CRLF only on purpose.
  const lineEnd = body.includes(CRLF) ? lineEndAt(body, 0) : undefined;
  const isMixed = lineEnd !== undefined && /(?<!\r)\n/.test(body.toString("latin1"));
  if (isMixed || !isUtf8(body)) return wrap(reuseLines(body, given, lineEnd));
  return wrap(Buffer.from(lineEnd ? withEnds(given, lineEnd) : given));
}

export function appended(content: Buffer, text: string): Buffer {
  const { body, wrap } = unwrap(content);
  return wrap(Buffer.concat([body, Buffer.from(inStyleAt(body, body.length, text))]));
}

function withoutReturns(body: Buffer): Buffer {
  if (!body.includes(CRLF)) return body;
  const plain = Buffer.allocUnsafe(body.length);
  let length = 0;
  for (let at = 0; at < body.length; at++) {
    if (body[at] !== RETURN || body[at + 1] !== NEWLINE) plain[length++] = body[at] as number;
  }
  return plain.subarray(0, length);
}

/** Where `length` bytes of `withoutReturns(body)`, counted from `from`, end in `body`. */
function advance(body: Buffer, from: number, length: number): number {
  let at = from;
  for (let left = length; left > 0; left--) at += body[at] === RETURN && body[at + 1] === NEWLINE ? 2 : 1;
  return at;
}

function onlyMatch(plain: Buffer, sought: Buffer): number {
  const matches: number[] = [];
  for (let at = plain.indexOf(sought); at >= 0 && matches.length <= MATCHES_NAMED; ) {
    matches.push(at);
    at = plain.indexOf(sought, at + 1);
  }
  const [first] = matches;
  if (first === undefined)
    throw new UserError("invalid_input", `old_text was not found. ${whyNotFound(plain, sought.toString())}`);
  if (matches.length === 1) return first;
  let line = 1;
  const places = matches.slice(0, MATCHES_NAMED).map((at, index) => {
    const previous = matches[index - 1] ?? 0;
    line += lineAt(plain.subarray(previous), at - previous) - 1;
    return `line ${line}`;
  });
  throw new UserError(
    "invalid_input",
    `old_text is ambiguous: it matches at ${places.join(", ")}${matches.length > MATCHES_NAMED ? " and further on" : ""}. Include the line before or after the one that you mean.`,
  );
}

/** Replaces the one match of `oldText`, whichever line ends the file and the texts have. */
export function edited(content: Buffer, oldText: string, newText: string): Buffer {
  const { body, wrap } = unwrap(content);
  const plain = withoutReturns(body);
  const prepare = (given: string): Buffer => {
    const text = withEnds(body === content ? given : withoutMark(given), "\n");
    // A line copied from a CRLF file may come with half of its end.
    return Buffer.from(plain === body ? text : text.replace(/\r$/, ""));
  };
  const [sought, wanted] = [prepare(oldText), prepare(newText)];
  if (sought.length === 0)
    throw new UserError("invalid_input", "old_text is empty. To add to a file, use write_file with append.");
  refuseLostBytes(body, oldText.includes("\ufffd") ? "" : newText);
  const match = onlyMatch(plain, sought);

  // What both texts share at either end stays untouched, and so do mixed line ends in it.
  const head = commonStart(sought, wanted);
  const tail = commonEnd(sought.subarray(head), wanted.subarray(head));
  const start = advance(body, 0, match + head);
  const end = advance(body, start, sought.length - head - tail);
  const middle = inStyleAt(body, start, wanted.toString("latin1", head, wanted.length - tail));
  return wrap(Buffer.concat([body.subarray(0, start), Buffer.from(middle, "latin1"), body.subarray(end)]));
}

const COMPARED_CHARS = 200;

/** Models retype tabs and aligned columns as single spaces. */
function withOtherBlanks(plain: Buffer, line: string): string | undefined {
  const words = Buffer.from(line)
    .toString("latin1")
    .split(/[ \t]+/);
  if (words.length < 2 || line.length > COMPARED_CHARS) return undefined;
  const pattern = words.map(escapeRegExp).join("[ \\t]{1,100}");
  const match = new RegExp(pattern).exec(plain.toString("latin1"));
  if (!match) return undefined;
  const text = JSON.stringify(Buffer.from(match[0], "latin1").toString());
  // On a line of its own, since the audit keeps an error's first line.
  return `Line ${lineAt(plain, match.index)} has other tabs or spaces. Copy them exactly:\n${text}`;
}

/** What to tell a caller whose `oldText` is nowhere in the file. */
function whyNotFound(plain: Buffer, oldText: string): string {
  if (oldText.includes("\ufffd") || (!isUtf8(plain) && /\P{ASCII}/u.test(oldText)))
    return "The file has bytes that are not UTF-8: match only the text beside them.";
  const firstLine = oldText.trim().split("\n", 1)[0]?.trim() ?? "";
  const near = firstLine ? plain.indexOf(firstLine) : -1;
  const advice = "Read the file with get_file_content and copy the text exactly, blanks included.";
  if (near < 0) return withOtherBlanks(plain, firstLine) ?? advice;
  return `Its first line is at line ${lineAt(plain, near)}, but the rest differs. ${advice}`;
}
