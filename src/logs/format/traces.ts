import { shorten } from "../../core/text.ts";

const FRAME =
  /^\s+(?:at \S+ ?[(:]|at .*:\d+\)?$|File "|\.\.\. \d+ (?:more|common)|Suppressed: |from \S+:\d|\S+\.go:\d|\d+\. \S+\(\) \/|---> |thrown in \/)|^\S+\.rb:\d+:in [`'][^']*'$/;
const LINK =
  /^(?:Caused by:|During handling of the above|The above exception was|\[?Stack ?(?:back)?trace[:\]]|#\d+ +[/{0[]|goroutine \d+ \[|created by |\[signal SIG|--- End of |Call Trace:)/i;
const EXCEPTION =
  /^(?:[\w$]+\.){0,20}[\w$]*(?:Exception|Error|Throwable|Interrupt|Exit)\b(?::|$| \[| \(\w+\):)/;
const QUALIFIED_CLASS = /^(?:[a-z]\w*\.){2,20}[A-Z][\w$]*(?:: |$)/;
const CRASH =
  /^(?:Traceback \(most recent|Exception in thread |Unhandled exception|panic: |thread '.*' panicked)/;
const GO_CALL = /^[\w./*()[\]-]+\([^()]*\)$/;
/** A frame of Python's, or the source line below it. */
const PYTHON_FRAME = /^ {2}(?: {2} *\S|File ")/;
/** The exception that ends a traceback, which can have any name but a level's. */
const PYTHON_ENDING = /^(?![A-Z]+:)(?:[\w.]{0,200}[A-Z]\w{0,99}|\w+\.\w*(?:error|timeout))(?::|$)/;

export function opensTraceback(line: string): boolean {
  return line.startsWith("Traceback (most recent call last)");
}

/** Whether a line, whatever its text, is surely part of a stack trace. */
export function isTraceLine(line: string): boolean {
  return FRAME.test(line) || LINK.test(line) || opensTraceback(line);
}

/** Whether an unindented line is part of a trace that has begun. */
export function continuesTrace(line: string, lastLine: string): boolean {
  return GO_CALL.test(line) || (PYTHON_FRAME.test(lastLine) && PYTHON_ENDING.test(line));
}

/** `TypeError: x is not a function` */
export function namesException(line: string): boolean {
  return EXCEPTION.test(line);
}

/** `org.example.Shop$Closed: no sale` */
export function namesClass(line: string): boolean {
  return QUALIFIED_CLASS.test(line);
}

/** Whether a line is how a runtime begins to report an exception that nothing caught. */
export function isCrash(line: string): boolean {
  return CRASH.test(line) || namesException(line);
}

/** The line of a trace that names its cause: the last that names an exception, or else the last that is no frame. */
export function causeOf(trace: readonly string[]): string | undefined {
  const names = (line: string, index: number): boolean =>
    /^(?:Caused by:|DETAIL:| ---> )/.test(line) ||
    namesException(line) ||
    (PYTHON_FRAME.test(trace[index - 1] ?? "") && PYTHON_ENDING.test(line));
  return trace.findLast(names) ?? trace.findLast((line) => /^[^\s(#].*\w/.test(line));
}

/** An entry in at most `maxChars`. Frames go first, and the cause is kept. */
export function abridge(entry: string, maxChars: number): string {
  if (entry.length <= maxChars) return entry;
  const cause = causeOf(entry.split("\n").slice(1));
  if (cause === undefined || entry.lastIndexOf(cause) + cause.length < maxChars)
    return shorten(entry, maxChars);
  const ending = `\n${shorten(cause, Math.floor(maxChars / 3))}`;
  return shorten(entry, maxChars - ending.length) + ending;
}
