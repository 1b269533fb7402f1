import { captured, rowsOf, type Span } from "./spans.ts";

/** A row of base64, perhaps indented or quoted, or with what grep, diff, `cat -n` and `cat -A` add. */
const ENCODED_ROW =
  /^(?:.{0,200}(?:[:\t]|-\d+-))?(?:[<>#-]|\+(?= ))? {0,80}["']?([A-Za-z0-9+/]{1,128}={0,2})(?:\\n)?["']?(?:\^M)?[$,;\\ +]{0,3}$/d;
const PRIVATE = "(?:[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?|OpenVPN [\\w -]{1,30})-----";
const BEGINS_PRIVATE = new RegExp(`-----BEGIN ${PRIVATE}`);
const ENDS_PRIVATE = new RegExp(`-----END ${PRIVATE}`);
const ON_ONE_LINE = new RegExp(
  String.raw`-----BEGIN ${PRIVATE}(?:\\r|\\n| )*((?:[A-Za-z0-9+/=]|\\[rn/]| ){16,})`,
  "dg",
);
const MAY_HOLD_KEY = /PRIVATE KEY|OpenVPN|(?:^|[\s:-])[A-Za-z0-9+/]{64}/;

/** PEM wraps at 64 characters and OpenSSH at 70. Mixed case rules out a checksum, and few slashes a path. */
function isFullRow(body: string): boolean {
  const { length } = body.length % 2 === 1 ? body.replace(/^\+/, "") : body;
  return (length === 64 || length === 70) && /[a-z]/.test(body) && /(?:[A-Z][^A-Z]*){6}/.test(body);
}

/**
 * The body of each private key, row by row. A command may print only the middle of one,
 * so full rows count as well, unless a marker beside them names a certificate.
 */
export function findPrivateKeys(text: string): Span[] {
  if (!MAY_HOLD_KEY.test(text)) return [];
  const spans = captured(text, ON_ONE_LINE);
  let run: Span[] = [];
  let opening = "";

  function endRun(closing: string): void {
    const [isOpened, isClosed] = [BEGINS_PRIVATE.test(opening), ENDS_PRIVATE.test(closing)];
    const isPublic =
      !isOpened &&
      !isClosed &&
      /-----(?:BEGIN|END) /.test(opening.replace("-----END", "") + closing.replace("-----BEGIN", ""));
    let followsFullRow = false;
    for (const [index, row] of isPublic ? [] : run.entries()) {
      const isFull = isFullRow(text.slice(row.start, row.end));
      const isInKey = isOpened && (isClosed || followsFullRow || row.end - row.start >= 20);
      if (isFull || isInKey || (isClosed && index === run.length - 1)) spans.push(row);
      followsFullRow = isFull;
    }
    run = [];
    opening = closing;
  }

  for (const row of rowsOf(text)) {
    const body =
      row.text.length < 512 && !/(?:Proc-Type|DEK-Info|Version|Comment): /.test(row.text)
        ? ENCODED_ROW.exec(row.text)?.indices?.[1]
        : undefined;
    // An encrypted key, or PGP's, has headers and an empty row between its marker and its body.
    const isHeader =
      run.length === 0 && /^\s*(?:[\w-]+: [^-]|$)/.test(row.text) && opening.includes("-----BEGIN ");
    if (body) run.push({ start: row.start + body[0], end: row.start + body[1] });
    else if (!isHeader) endRun(row.text.slice(-512));
  }
  endRun("");
  return spans;
}
