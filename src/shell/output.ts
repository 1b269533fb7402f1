import { createMasker, type Masker } from "../confine/masking/masking.ts";
import { characterStart, NEWLINE, nextCharacterStart } from "../core/bytes.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import { count, KIB } from "../core/units.ts";

/** Room for both streams. The rest of a page is for the status line, the notes and the marks of cuts. */
const OUTPUT_BYTES = CALL_LIMITS.pageBytes - 2 * KIB;

export interface Excerpt {
  readonly text: string;
  readonly droppedBytes: number;
}

/** Keeps the start and the end of a stream of any length, in constant memory. */
export class Capture {
  totalBytes = 0;
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);

  add(chunk: Buffer): void {
    this.totalBytes += chunk.length;
    const room = OUTPUT_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    const older = chunk.length < OUTPUT_BYTES ? [this.#tail] : [];
    this.#tail = Buffer.concat([...older, chunk.subarray(-OUTPUT_BYTES)]).subarray(-OUTPUT_BYTES);
  }

  keptText(): string {
    return `${this.#head}\n${this.#tail}`;
  }

  /** The room that all of it would take as text, up to a page. */
  textBytes(): number {
    return Math.min(OUTPUT_BYTES, Buffer.byteLength(this.#head.toString()));
  }

  /** Text of at most `maxBytes`, plus one line that marks the cut. Each part is masked with what lies beyond the cut in view. */
  excerpt(maxBytes: number, masker: Masker = createMasker()): Excerpt {
    // A byte that is not UTF-8 becomes three, so binary output needs a smaller share.
    for (let share = maxBytes; ; share = Math.floor(share / 2)) {
      const isWhole = this.totalBytes <= share;
      const head = isWhole ? this.#head : headOf(this.#head, Math.floor(share / 2));
      const tail = isWhole ? Buffer.alloc(0) : tailOf(this.#tail, Math.floor(share / 2));
      if (Buffer.byteLength(head.toString() + tail.toString()) > maxBytes) continue;
      const start = masker.window(this.#head, 0, head.length);
      const end = isWhole
        ? ""
        : masker.window(this.#tail, this.#tail.length - tail.length, this.#tail.length);
      const droppedBytes = this.totalBytes - head.length - tail.length;
      const cut = `${start.endsWith("\n") ? "" : "\n"}[… ${count(droppedBytes, "byte")} left out …]\n`;
      return { text: isWhole ? start : start + cut + end, droppedBytes };
    }
  }
}

/** Cuts at a line end if one is near, and never within a character. */
function headOf(bytes: Buffer, maxBytes: number): Buffer {
  const lineEnd = bytes.subarray(0, maxBytes).lastIndexOf(NEWLINE) + 1;
  return bytes.subarray(0, lineEnd > maxBytes / 2 ? lineEnd : characterStart(bytes, maxBytes));
}

function tailOf(bytes: Buffer, maxBytes: number): Buffer {
  const tail = bytes.subarray(bytes.length - maxBytes);
  const lineStart = tail.indexOf(NEWLINE) + 1;
  return tail.subarray(nextCharacterStart(tail, lineStart < maxBytes / 2 ? lineStart : 0));
}

/** Shares one page between the streams, so that a flood on one never hides the other. */
export function excerpts(
  stdout: Capture,
  stderr: Capture,
  masker?: Masker,
): [stdout: Excerpt, stderr: Excerpt] {
  const errorBytes = Math.max(OUTPUT_BYTES / 4, OUTPUT_BYTES - stdout.textBytes());
  return [
    stdout.excerpt(OUTPUT_BYTES - Math.min(errorBytes, stderr.textBytes()), masker),
    stderr.excerpt(errorBytes, masker),
  ];
}
