import type { AuditEntry } from "../../src/core/audit-entry.ts";

export const PAGE_ENTRIES = 200;

const KIND_FILTERS = {
  All: {},
  Changes: { changes: "true" },
  Refused: { outcome: "refused" },
  Failed: { failed: "true" },
};

export const KINDS = Object.keys(KIND_FILTERS) as Query["kind"][];

/** What Activity shows. All of it is in the page's address. */
export interface Query {
  readonly kind: keyof typeof KIND_FILTERS;
  readonly search: string;
  readonly caller: string;
  readonly tool: string;
  /** The first and the last day, as `2027-01-04`, on the browser's clock. */
  readonly from: string;
  readonly to: string;
  /** Where each older page that has been opened begins. */
  readonly pages: readonly string[];
}

const isMoment = (text: string): boolean => !Number.isNaN(Date.parse(text));

/** An address may have been typed or cut short, so what makes no sense is left out. */
export function queryIn(params: URLSearchParams): Query {
  const text = (name: string): string => params.get(name) ?? "";
  const day = (name: string): string =>
    /^\d{4}-\d\d-\d\d$/.test(text(name)) && isMoment(text(name)) ? text(name) : "";
  return {
    kind: KINDS.find((kind) => kind.toLowerCase() === text("kind").toLowerCase()) ?? "All",
    search: text("search"),
    caller: text("caller"),
    tool: text("tool"),
    from: day("from"),
    to: day("to"),
    pages: params.getAll("before").filter(isMoment),
  };
}

export function paramsOf({ kind, pages, ...texts }: Query): URLSearchParams {
  const given = Object.entries({ kind: kind === "All" ? "" : kind.toLowerCase(), ...texts });
  return new URLSearchParams([
    ...given.filter(([, value]) => value),
    ...pages.map((time) => ["before", time]),
  ]);
}

function midnight(day: string, daysLater = 0): string {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return date.toISOString();
}

/** The query in the words of `/api/audit`. */
export function auditFilterOf({
  kind,
  search,
  caller,
  tool,
  from,
  to,
  pages,
}: Query): Record<string, string> {
  const span = { since: from && midnight(from), before: pages.at(-1) ?? (to && midnight(to, 1)) };
  const given = Object.entries({ search: search.trim(), caller, tool, ...span }).filter(([, value]) => value);
  return {
    settled: "true",
    limit: String(PAGE_ENTRIES),
    ...KIND_FILTERS[kind],
    ...Object.fromEntries(given),
  };
}

/** The same test, for an operation that is still open and so not yet among the record's settled entries. */
export function admitsOpen(query: Query, entry: AuditEntry): boolean {
  const { search = "", caller = entry.caller, tool = entry.tool, since = "", before } = auditFilterOf(query);
  const text = JSON.stringify(entry).toLowerCase();
  return (
    (query.kind === "All" || query.kind === "Changes") &&
    query.pages.length === 0 &&
    caller === entry.caller &&
    tool === entry.tool &&
    entry.time >= since &&
    (!before || entry.time < before) &&
    search
      .toLowerCase()
      .split(/\s+/)
      .every((word) => text.includes(word))
  );
}
