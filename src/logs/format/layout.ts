import type { Pace } from "../../core/turns.ts";
import { type Peeled, peel, withoutName } from "./envelopes.ts";
import { type HeaderStep, learnHeader } from "./header.ts";
import type { Mixture } from "./levels.ts";
import { fieldsOf } from "./records.ts";
import { FORM_NAMES, type FormName, orderOf } from "./stamp-forms.ts";
import { Stamps } from "./stamps.ts";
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

/** A stamp whose hour is within this many columns is the line's first: another would not fit before it. */
const FIRST_STAMP_COLUMNS = 16;

/** Where entries have many lines, few lines have a time. It must then have next to nothing before it. */
const SHORT_HEAD = /^(?:\S+ +){0,4}\S*$/;

function fitOf(form: FormName, lines: readonly string[], isSparse: boolean): Fit {
  const stamps = new Stamps(form, Date.now());
  const heads = lines.flatMap((line) => {
    const stamp = stamps.inUsualForm(line);
    return stamp ? line.slice(0, stamp.end).replace(/^(.*\D|)\d\d?:\d\d?:\d.*/, "$1") : [];
  });
  const fitting = isSparse ? heads.filter((head) => SHORT_HEAD.test(head)) : heads;
  return { form, hits: fitting.length, hourAt: Math.min(...fitting.map((head) => head.length)) };
}

/** The forms that enough of the lines have, the best first. */
async function rankForms(lines: readonly string[], isSparse: boolean, pace: Pace): Promise<Fit[]> {
  const fits: Fit[] = [];
  const enough = isSparse ? Math.max(2, lines.length / 50) : Math.max(1, lines.length / 2);
  for (const form of FORM_NAMES) {
    const fit = fitOf(form, lines, isSparse);
    if (fit.hits >= enough && !(isSparse && form === "clockOnly")) fits.push(fit);
    const isUnbeatable = fit.hits === lines.length && fit.hourAt < FIRST_STAMP_COLUMNS && !orderOf(form);
    if (isUnbeatable) break;
    await pace();
  }
  return fits.sort((a, b) => b.hits - a.hits || a.hourAt - b.hourAt);
}

/** Where day and month could be swapped, picks the order that puts the last entry nearest to the file's last change. */
async function chooseForm(lines: readonly string[], writtenMs: number, pace: Pace): Promise<FormChoice> {
  if (lines.length === 0) return {};
  const dense = await rankForms(spread(lines, STAMP_SAMPLES), false, pace);
  const fits = dense.length > 0 ? dense : await rankForms(lines, true, pace);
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
export interface Layout extends FormChoice, Mixture {
  /** When the file was last written. */
  readonly writtenMs: number;
  readonly hasTimes: boolean;
  /** The header follows a timestamp. Otherwise it begins the line. */
  readonly isHeaderStamped: boolean;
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

/** The part of a line in which its log's header may be found, if it is a line of the usual kind. */
export function headedText({ text, from, envelope }: Peeled, isHeaderStamped: boolean): string | undefined {
  if (envelope?.rest !== undefined) return isHeaderStamped ? envelope.rest : undefined;
  return from > 0 === isHeaderStamped ? text.slice(from) : undefined;
}

/** Works out a file's layout from lines taken all over it. */
export async function learnLayout(sample: readonly string[], writtenMs: number, pace: Pace): Promise<Layout> {
  const written = spread(sample, FILTERED_SAMPLES).filter((line) => line.trim() !== "" && !isTraceLine(line));
  const openings = written.filter((line) => !INNER_LINE.test(line));
  const stored = spread(openings.length > 0 ? openings : written, HEADER_SAMPLES);
  const texts = stored.map(withoutName).filter((line) => !line.startsWith('{"') && !fieldsOf(line));
  const choice = await chooseForm(texts, writtenMs, pace);
  const stamps = new Stamps(choice.form, writtenMs);
  const lines = stored.map((line) => peel(line, stamps));
  const printed = lines.filter(({ record, text }) => !record && !isTraceLine(text));
  const stamped = printed.filter((line) => headedText(line, true) !== undefined);
  const hasEnvelopes = lines.some(({ envelope }) => envelope);
  const isHeaderStamped = hasEnvelopes ? stamped.length * 2 >= printed.length : choice.form !== undefined;
  const rests = printed.flatMap((line) => headedText(line, isHeaderStamped)?.slice(0, HEADER_CHARS) ?? []);
  await pace();
  return {
    ...choice,
    writtenMs,
    hasTimes: lines.some(({ timeMs }) => timeMs !== undefined),
    hasRecords: texts.length < stored.length || lines.some(({ record }) => record),
    hasEnvelopes,
    isHeaderStamped,
    header: learnHeader(rests, isHeaderStamped),
  };
}
