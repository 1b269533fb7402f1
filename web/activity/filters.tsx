import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { hrefOf } from "../lib/route.ts";
import { useResource } from "../lib/use-resource.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { Segments } from "../ui/controls.tsx";
import { KINDS, paramsOf, type Query } from "./query.ts";

const TYPING_PAUSE_MS = 200;

export function hrefOfQuery(query: Query): string {
  return hrefOf("activity", undefined, paramsOf(query));
}

function SearchBox({ query }: { query: Query }): ReactNode {
  const [typed, setTyped] = useState<string>();
  const search = useEffectEvent((text: string) => {
    const href = hrefOfQuery({ ...query, search: text, pages: [] });
    // Back undoes a search as a whole, not letter by letter.
    if (query.search) location.replace(href);
    else location.assign(href);
  });
  useEffect(() => {
    if (typed === undefined) return;
    if (typed === query.search) return setTyped(undefined);
    const timer = setTimeout(() => search(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed, query.search]);
  return (
    <input
      className="input"
      type="search"
      aria-label="Search"
      placeholder="Command, path, error or id"
      spellCheck={false}
      autoCapitalize="off"
      value={typed ?? query.search}
      onChange={({ target }) => setTyped(target.value)}
    />
  );
}

interface PickerProps {
  readonly label: string;
  readonly choices?: readonly string[];
  readonly value: string;
  onChange(value: string): void;
}

function Picker({ label, choices = [], value, onChange }: PickerProps): ReactNode {
  // A kept address may name one that is no longer listed.
  const offered = [...new Set([...choices, value])].filter(Boolean).sort();
  return (
    <select
      className="input"
      aria-label={label}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    >
      <option value="">Every {label.toLowerCase()}</option>
      {offered.map((choice) => (
        <option key={choice} value={choice}>
          {choice}
        </option>
      ))}
    </select>
  );
}

function DayBox({ label, value, onChange }: Omit<PickerProps, "choices">): ReactNode {
  // The address answers a moment after the key, and a date box that is set back meanwhile loses what was typed.
  const [typed, setTyped] = useState(value);
  useEffect(() => setTyped(value), [value]);
  return (
    <label className="day-box">
      {label}
      <input
        className="input"
        type="date"
        max="9999-12-31"
        value={typed}
        onChange={({ target }) => {
          setTyped(target.value);
          onChange(target.value);
        }}
      />
    </label>
  );
}

export function Filters({ query }: { query: Query }): ReactNode {
  const { server, tools } = useWorkspace();
  const callers = useResource(server.callers, { everyMs: 30_000 });
  const set = (change: Partial<Query>): void =>
    location.assign(hrefOfQuery({ ...query, ...change, pages: [] }));
  return (
    <search className="activity-filters">
      <div>
        <SearchBox query={query} />
        <Segments
          label="Kind of entry"
          choices={KINDS}
          value={query.kind}
          onChange={(kind) => set({ kind })}
        />
      </div>
      <div>
        <Picker
          label="Caller"
          choices={callers.data}
          value={query.caller}
          onChange={(caller) => set({ caller })}
        />
        <Picker
          label="Tool"
          choices={tools.data?.map(({ name }) => name)}
          value={query.tool}
          onChange={(tool) => set({ tool })}
        />
        <DayBox label="From" value={query.from} onChange={(from) => set({ from })} />
        <DayBox label="To" value={query.to} onChange={(to) => set({ to })} />
      </div>
    </search>
  );
}
