import type { Pace } from "../../core/turns.ts";
import { type HeaderStep, learnHeader } from "./header.ts";
import { parseRecord } from "./records.ts";
import { FORM_NAMES, type FormName, orderOf } from "./stamp-forms.ts";
import { Stamps, stampPattern } from "./stamps.ts";
import { isTraceLine } from "./traces.ts";

interface FormChoice {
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

/** A stamp whose hour is within this many columns is the line's first: another would not fit before it. */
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

/** Where day and month could be swapped, picks the order that puts the last entry nearest to the file's last change. */
async function chooseForm(lines: readonly string[], writtenMs: number, pace: Pace): Promise<FormChoice> {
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

/** How the lines of one file are written. */
export interface Layout extends FormChoice {
  /** When the file was last written. */
  readonly writtenMs: number;
  readonly hasTimes: boolean;
  /** Some lines are JSON or logfmt. */
  readonly hasRecords: boolean;
  readonly header: readonly HeaderStep[];
}

const FILTERED_SAMPLES = 600;
const STAMP_SAMPLES = 48;
const HEADER_SAMPLES = 300;
const HEADER_CHARS = 400;

/** Indented text, or markup: the inside of an entry, which says nothing about how entries begin. */
const INNER_LINE = /^\s+[^\s\d[]|^[<}]\D*$/;

function spread<Item>(items: readonly Item[], most: number): readonly Item[] {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, index) => items[Math.floor((index * items.length) / most)] as Item);
}

/** The time of a line, if it has one. */
export function timeOfLine(line: string, stamps: Stamps): number | undefined {
  return (parseRecord(line, stamps) ?? stamps.find(line))?.timeMs;
}

/** Works out a file's layout from lines taken all over it. */
export async function learnLayout(sample: readonly string[], writtenMs: number, pace: Pace): Promise<Layout> {
  const written = spread(sample, FILTERED_SAMPLES).filter((line) => line.trim() !== "" && !isTraceLine(line));
  const openings = written.filter((line) => !INNER_LINE.test(line));
  const lines = spread(openings.length > 0 ? openings : written, HEADER_SAMPLES);
  const plain = new Stamps(undefined, writtenMs);
  const texts = lines.filter((line) => !line.startsWith('{"') && !parseRecord(line, plain));
  const choice = await chooseForm(spread(texts, STAMP_SAMPLES), writtenMs, pace);
  const stamps = new Stamps(choice.form, writtenMs);
  const rests = texts.flatMap((line) => {
    const end = choice.form ? stamps.find(line)?.end : 0;
    return end === undefined ? [] : line.slice(end, end + HEADER_CHARS);
  });
  await pace();
  return {
    ...choice,
    writtenMs,
    hasTimes: lines.some((line) => timeOfLine(line, stamps) !== undefined),
    hasRecords: texts.length < lines.length,
    header: learnHeader(rests, choice.form !== undefined),
  };
}
