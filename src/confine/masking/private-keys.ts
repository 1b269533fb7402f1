import { MASK } from "../../core/text.ts";

/** A line of base64, perhaps indented, or after the `file:12:` of grep or the number of `cat -n`. */
const ENCODED_ROW = /^((?:.{0,200}[:\t])? *)([A-Za-z0-9+/]{1,76}={0,2})(\r?)$/;
const ON_ONE_LINE =
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\r|\\n| )+)(?:[A-Za-z0-9+/=]|\\[rn/]| ){40,}/g;
const MAY_HOLD_KEY = /PRIVATE KEY|(?:^|[\s:])[A-Za-z0-9+/]{64}/;

/** PEM wraps at 64 characters and OpenSSH at 70. Mixed case rules out a checksum, and few slashes a path. */
function isFullRow(body: string): boolean {
  return (
    (body.length === 64 || body.length === 70) &&
    /[a-z]/.test(body) &&
    /[A-Z].*[A-Z].*[A-Z].*[A-Z].*[A-Z].*[A-Z]/.test(body)
  );
}

/**
 * Masks the body of each private key, line for line. A page or a search may show only the middle of one,
 * so rows that no visible marker calls a certificate are masked as well.
 */
export function maskPrivateKeys(text: string): string {
  if (!MAY_HOLD_KEY.test(text)) return text;
  const rows = text.replace(ON_ONE_LINE, `$1${MASK}`).split("\n");
  const bodies = rows.map((row) => ENCODED_ROW.exec(row)?.[2]);
  for (let start = 0, end = 0; start < rows.length; start = end + 1) {
    for (end = start; bodies[end] !== undefined; ) end++;
    const markers = `${rows[start - 1] ?? ""}\n${rows[end] ?? ""}`;
    const isPrivate = /-----(BEGIN|END) [A-Z ]*PRIVATE KEY/.test(markers);
    if (!isPrivate && /-----(BEGIN|END) /.test(markers)) continue;
    for (let at = start; at < end; at++) {
      const isLastRow = at === end - 1 && /\n *-----END [A-Z ]*PRIVATE KEY/.test(markers);
      const endsFullRows = isPrivate && isFullRow(bodies[at - 1] ?? "");
      if (isFullRow(bodies[at] ?? "") || isLastRow || endsFullRows)
        rows[at] = (rows[at] ?? "").replace(ENCODED_ROW, `$1${MASK}$3`);
    }
  }
  return rows.join("\n");
}
