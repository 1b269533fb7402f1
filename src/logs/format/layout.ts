import type { Pace } from "../../core/turns.ts";
import { chooseForm, type FormChoice } from "./form-choice.ts";
import { type HeaderStep, learnHeader } from "./header.ts";
import { parseRecord } from "./records.ts";
import { Stamps } from "./stamps.ts";
import { isTraceLine } from "./traces.ts";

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
