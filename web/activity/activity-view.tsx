import "./activity.css";
import { History } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";
import { useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { useToolRun } from "../tools/use-tool-run.ts";
import { Segments } from "../ui/controls.tsx";
import { Page } from "../ui/elements.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { loadChanges } from "./changes.ts";
import { Entries } from "./entries.tsx";
import { UndoDialog } from "./undo-dialog.tsx";

const PAGE_ENTRIES = 200;

const KINDS = {
  All: {},
  Changes: { changes: "true" },
  Refused: { outcome: "refused" },
  Failed: { outcome: "error" },
};

interface Query {
  readonly kind: keyof typeof KINDS;
  readonly tool: string;
  /** Where each older page that has been opened begins. */
  readonly pages: readonly string[];
}

/** Pages overlap by a millisecond, so that no entry of that millisecond falls between them. */
function justAfter(time: string): string {
  return new Date(Date.parse(time) + 1).toISOString();
}

function Filters({ query, onChange }: { query: Query; onChange(query: Query): void }): ReactNode {
  const { tools } = useWorkspace();
  return (
    <div className="filters">
      <Segments
        label="Kind of entry"
        choices={Object.keys(KINDS) as Query["kind"][]}
        value={query.kind}
        onChange={(kind) => onChange({ ...query, kind, pages: [] })}
      />
      <select
        className="input"
        aria-label="Tool"
        value={query.tool}
        onChange={(event) => onChange({ ...query, tool: event.target.value, pages: [] })}
      >
        <option value="">Every tool</option>
        {tools.data?.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </div>
  );
}

export function ActivityView(): ReactNode {
  const { server, tools } = useWorkspace();
  const [query, setQuery] = useState<Query>({ kind: "All", tool: "", pages: [] });
  const { kind, tool, pages } = query;
  const before = pages.at(-1);
  const load = useCallback(async () => {
    const search = {
      limit: String(PAGE_ENTRIES),
      ...KINDS[kind],
      ...(tool && { tool }),
      ...(before && { before }),
    };
    const entries = await server.audit(search);
    return { entries, changes: await loadChanges(server, entries) };
  }, [server, kind, tool, before]);
  // A filter may have to read the whole record, so it is run less often.
  const record = useResource(load, { everyMs: kind === "All" && !tool ? 2000 : 15_000 });
  const undo = useToolRun();
  const [isUndoing, setUndoing] = useState(false);
  const canUndo = tools.data?.some(({ name }) => name === "undo_change");
  const oldest = record.data?.entries[PAGE_ENTRIES - 1];

  function startUndo(args: object): void {
    setUndoing(true);
    void undo.start("undo_change", args).then(record.reload);
  }

  function turnTo(opened: readonly string[]): void {
    setQuery({ ...query, pages: opened });
    scrollTo(0, 0);
  }

  return (
    <Page
      title="Activity"
      lead="Every call, refusal and decision, from every client. File changes can be undone."
    >
      <Filters query={query} onChange={setQuery} />
      <Loaded resource={record}>
        {({ entries, changes }) =>
          entries.length > 0 ? (
            <Entries entries={entries} changes={changes} onUndo={canUndo ? startUndo : undefined} />
          ) : (
            <div className="card">
              <Empty
                icon={History}
                title={kind === "All" && !tool ? "Nothing has happened yet" : "Nothing matches"}
              >
                Calls appear here as they are made.
              </Empty>
            </div>
          )
        }
      </Loaded>
      {(before || oldest) && (
        <div className="filters">
          <button
            type="button"
            className="button"
            disabled={!before}
            onClick={() => turnTo(pages.slice(0, -1))}
          >
            Newer
          </button>
          <button
            type="button"
            className="button"
            disabled={!oldest}
            onClick={() => oldest && turnTo([...pages, justAfter(oldest.time)])}
          >
            Older
          </button>
        </div>
      )}
      {isUndoing && <UndoDialog run={undo} onClose={() => setUndoing(false)} />}
    </Page>
  );
}
