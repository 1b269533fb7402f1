import { DIAGNOSIS_LIMITS } from "../../core/limits/diagnosis.ts";
import { oneLine, shorten } from "../../core/text.ts";

/** Text from the host as one short line. It is cut between words: half a credential would escape masking. */
export function tidy(text: string): string {
  const line = oneLine(text);
  const short = shorten(line, DIAGNOSIS_LIMITS.evidenceChars);
  return short === line ? line : short.replace(/(?<=^|[\s,{])[^\s,{]*…$/, "…");
}
