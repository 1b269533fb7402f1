import type { Pace } from "../../core/turns.ts";
import { FORM_NAMES, type FormName, orderOf } from "./stamp-forms.ts";
import { Stamps, stampPattern } from "./stamps.ts";

export interface FormChoice {
  /** The form of most of a log's timestamps, unless they are fields of JSON or logfmt. */
  readonly form?: FormName;
  /** The order in which its dates are read, if they allow another. */
  readonly guessedOrder?: string;
}

interface Fit {
  readonly form: FormName;
  /** The lines in which the form is found. */
  readonly hits: number;
  /** The earliest column of its hour. A later stamp is more likely part of the message. */
  readonly hourAt: number;
}

/** Before a date, such words show that it is part of a sentence. */
const SENTENCE = /(?:^| )(?:at|on|since|until|from|to|is|of|was) /;

/** No other stamp has room before one whose hour comes this early. */
const FIRST_STAMP_COLUMNS = 16;

function fitOf(form: FormName, lines: readonly string[]): Fit {
  const pattern = stampPattern(form, "header");
  const heads = lines.flatMap((line) => pattern.exec(line)?.[0] ?? []).filter((head) => !SENTENCE.test(head));
  const hourAt = Math.min(...heads.map((head) => head.replace(/\d\d?:\d\d?:\d.*/, "").length));
  return { form, hits: heads.length, hourAt };
}

/** The forms that at least half the lines have, the best first. */
async function rankForms(lines: readonly string[], pace: Pace): Promise<Fit[]> {
  const fits: Fit[] = [];
  for (const form of FORM_NAMES) {
    const fit = fitOf(form, lines);
    if (fit.hits > 0 && fit.hits * 2 >= lines.length) fits.push(fit);
    const isUnbeatable = fit.hits === lines.length && fit.hourAt < FIRST_STAMP_COLUMNS && !orderOf(form);
    if (isUnbeatable) break;
    await pace();
  }
  return fits.sort((a, b) => b.hits - a.hits || a.hourAt - b.hourAt);
}

/** Of readings of a date that fit equally well, the likeliest ends when the file was last written. */
export async function chooseForm(
  lines: readonly string[],
  writtenMs: number,
  pace: Pace,
): Promise<FormChoice> {
  const fits = await rankForms(lines, pace);
  const [best] = fits;
  if (!best || !orderOf(best.form)) return { form: best?.form };
  const distanceOf = (form: FormName): number => {
    const stamps = new Stamps(form, writtenMs);
    return Math.abs(writtenMs - Math.max(...lines.map((line) => stamps.find(line)?.timeMs ?? 0)));
  };
  const rivals = fits.filter(({ hits, hourAt }) => hits === best.hits && hourAt === best.hourAt);
  const { form } = rivals.reduce((a, b) => (distanceOf(b.form) < distanceOf(a.form) ? b : a));
  return { form, guessedOrder: rivals.length > 1 ? orderOf(form) : undefined };
}
