import { PRIORITY } from "../entry.ts";
import type { Peeled } from "./envelopes.ts";
import { guessedPriority, priorityOf, statedPriority } from "./levels.ts";
import { findRequest, mayHaveFailed, type Request, withStatus } from "./requests.ts";
import { isCrash } from "./traces.ts";

/** What the line inside the envelopes says of itself. */
export interface Reading {
  readonly priority: number;
  /** The level is named, filed or given by a status. Otherwise it is guessed from the words. */
  readonly isStated: boolean;
  /** The status of the request that it records. */
  readonly status: number | undefined;
  /** Its message, where that is a field or a request, and so has no header to drop. */
  readonly message: string | undefined;
}

/** On a line with a routine level, only a request that failed is news. Most lines are so spared the search. */
function requestIn(text: string, from: number, stated: number | undefined): Request | undefined {
  if (stated === undefined || stated < PRIORITY.notice) return findRequest(text, from);
  const request = mayHaveFailed(text, from) ? findRequest(text, from) : undefined;
  return request && request.status >= 400 ? request : undefined;
}

/** syslog and the journal file whatever a program prints under `info` or `notice`, so there the text counts. */
function overFiled(own: number | undefined, { text, from, record, envelope }: Peeled): number | undefined {
  const filed = envelope?.filed;
  if (filed === undefined) return own;
  if (filed === PRIORITY.info || filed === PRIORITY.notice)
    return own ?? (isCrash(text) ? PRIORITY.error : filed);
  // The kernel's error `INFO: task blocked` stays one. Only a whole record of its own overrules the filing.
  return record || from > 0 ? (own ?? filed) : filed;
}

/** Judges a line: by the level that it states, its request's status, its filing, and last by its words. */
export function readLine(peeled: Peeled): Reading {
  const { text, from, mark, record, envelope } = peeled;
  const body = record?.message ?? text;
  let named = record ? record.priority : priorityOf(mark);
  let request: Request | undefined;
  if (!record || named === undefined) {
    named ??= statedPriority(body, from);
    request = requestIn(body, from, named);
    if (request && !mark) named = statedPriority(body.slice(0, request.start), from);
  }
  const stated = overFiled(withStatus(named, request?.status), peeled);
  return {
    priority: stated ?? guessedPriority(record?.message ?? envelope?.rest ?? text.slice(from)),
    isStated: stated !== undefined,
    status: record?.outcome ?? request?.status,
    message: request && named === undefined ? request.summary : record?.message,
  };
}
