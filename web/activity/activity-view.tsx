import "./activity.css";
import { History } from "lucide-react";
import { Fragment, type ReactNode, useCallback, useEffect, useMemo } from "react";
import { groupBy } from "../../src/core/collections.ts";
import { formatDay } from "../lib/format.ts";
import { hrefOf, useRoute } from "../lib/route.ts";
import { useResource } from "../lib/use-resource.ts";
import { stageOf } from "../operations/use-operation.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Page } from "../ui/elements.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { EntryRow } from "./entry-row.tsx";
import { Filters, hrefOfQuery } from "./filters.tsx";
import { PAGE_ENTRIES, paramsOf, type Query, queryIn } from "./query.ts";
import { type Entry, loadRecord, type RecordPage, rowsOf } from "./record.ts";

interface EntriesProps {
  readonly page: RecordPage;
  readonly query: Query;
  onChange(): void;
}

/** The record, by day. What is still open comes first. */
function Entries({ page: { open, settled, changes }, query, onChange }: EntriesProps): ReactNode {
  const { info } = useWorkspace();
  const rows = rowsOf([...open, ...settled], info.data?.caller);
  const days = groupBy(rows, ([entry]) => formatDay(entry.open ? Date.now() : entry.time));
  const seen = new Map<string, number>();
  // An operation keeps its row when it ends. Other entries have no id, and two may share a millisecond.
  function keyOf({ time, operation = time }: Entry): string {
    seen.set(operation, (seen.get(operation) ?? 0) + 1);
    return `${operation} ${seen.get(operation)}`;
  }

  if (rows.length === 0) {
    return (
      <div className="card">
        {paramsOf(query).size > 0 ? (
          <Empty icon={History} title="Nothing matches">
            <a className="text-button" href={hrefOf("activity")}>
              Show everything
            </a>
          </Empty>
        ) : (
          <Empty icon={History} title="Nothing has happened yet">
            Calls appear here as they are made.
          </Empty>
        )}
      </div>
    );
  }
  return [...days].map(([day, rowsOfDay]) => (
    <Fragment key={day}>
      <h2 className="eyebrow">{day}</h2>
      <ol className="card entries">
        {rowsOfDay.map((row) => (
          <EntryRow
            key={keyOf(row.at(-1) ?? row[0])}
            row={row}
            change={changes.find(({ id }) => id === row[0].change)}
            startsOpen={
              row[0].open?.state === "running" || [row[0].operation, row[0].change].includes(query.search)
            }
            onChange={onChange}
          />
        ))}
      </ol>
    </Fragment>
  ));
}

function PageButton({ label, query }: { label: string; query: Query | undefined }): ReactNode {
  function turn(): void {
    if (!query) return;
    location.assign(hrefOfQuery(query));
    scrollTo(0, 0);
  }
  return (
    <button type="button" className="button" aria-disabled={!query} onClick={turn}>
      {label}
    </button>
  );
}

export function ActivityView(): ReactNode {
  const { server, operations } = useWorkspace();
  const { params } = useRoute();
  const query = useMemo(() => queryIn(new URLSearchParams(params)), [params]);
  const load = useCallback(() => loadRecord(server, query), [server, query]);
  // A filter may have to read the whole record, so it is run less often.
  const record = useResource(load, { everyMs: params ? 15_000 : 2000 });
  const stages = operations.data?.map((operation) => operation.id + stageOf(operation)).join();
  // biome-ignore lint/correctness/useExhaustiveDependencies: an operation that moves on changes the record
  useEffect(record.reload, [stages]);
  const oldest = record.data?.settled.slice(PAGE_ENTRIES - 1).at(-1);
  const newer = query.pages.length > 0 ? { ...query, pages: query.pages.slice(0, -1) } : undefined;

  return (
    <Page title="Activity" lead="What every client has read, asked for and changed, and how it ended.">
      <Filters query={query} />
      <Loaded resource={record}>
        {(page) => <Entries page={page} query={query} onChange={record.reload} />}
      </Loaded>
      {(newer || oldest) && (
        <div className="filters">
          <PageButton label="Newer" query={newer} />
          <PageButton label="Older" query={oldest && { ...query, pages: [...query.pages, oldest.time] }} />
        </div>
      )}
    </Page>
  );
}
