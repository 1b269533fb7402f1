import { ArrowRight, Play, Square } from "lucide-react";
import { type FormEvent, type ReactNode, useRef, useState } from "react";
import { isOpen } from "../../src/core/operation.ts";
import { visible } from "../lib/format.ts";
import type { ToolListing } from "../lib/server.ts";
import { OperationCard } from "../operations/card.tsx";
import { useOperation } from "../operations/use-operation.ts";
import { CopyButton, Segments } from "../ui/controls.tsx";
import { Output } from "../ui/elements.tsx";
import { Loaded, Problem, Spinner } from "../ui/states.tsx";
import { argumentsFrom, fieldsOf, nextPageOf } from "./arguments.ts";
import { FieldRow } from "./fields.tsx";
import { useToolRun } from "./use-tool-run.ts";

/** Under a long form, a card or a result would arrive out of sight. */
function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

interface Answered {
  readonly text: string;
  readonly result: unknown;
}

function Result({ answer, children }: { answer: Answered; children?: ReactNode }): ReactNode {
  const [format, setFormat] = useState<"Text" | "JSON">("Text");
  const text = format === "Text" ? answer.text : JSON.stringify(answer.result, null, 2);
  return (
    <section className="card result" aria-label="Result" ref={bringIntoView}>
      <header>
        <h3>Result</h3>
        {children}
        <Segments
          label="Format of the result"
          choices={["Text", "JSON"]}
          value={format}
          onChange={setFormat}
        />
        <CopyButton text={text} />
      </header>
      <Output key={text} text={text} />
    </section>
  );
}

export function ToolForm({ tool }: { tool: ToolListing }): ReactNode {
  const { state, start, stop } = useToolRun();
  const followed = useOperation(state.phase === "asked" ? state.id : undefined);
  /** The last reading. It stays while the next page loads, and so does the focus on Next. */
  const [page, setPage] = useState<Answered>();
  const form = useRef<HTMLFormElement>(null);
  const fields = fieldsOf(tool.parameters);
  const answer = followed.data?.answer;
  const isBusy = state.phase === "running" || (followed.data !== undefined && isOpen(followed.data));
  const next = page && nextPageOf(page.text, fields);
  const [hasPaged, setPaged] = useState(false);

  async function submit(event: FormEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    const ended = await start(tool.name, argumentsFrom(tool.name, fields, new FormData(event.currentTarget)));
    setPage(ended.phase === "done" ? { text: ended.reply.data, result: ended.reply.result } : undefined);
  }

  function turnPage(): void {
    if (!next || isBusy) return;
    for (const [name, value] of Object.entries(next)) {
      const control = form.current?.elements.namedItem(name);
      if (control instanceof HTMLInputElement) control.value = value;
    }
    setPaged(true);
    form.current?.requestSubmit();
  }

  return (
    <div className="tool-detail">
      <form ref={form} className="card tool-form" onSubmit={submit} aria-label={tool.name}>
        <header>
          <h2>{tool.name}</h2>
          <p>{visible(tool.description)}</p>
        </header>
        {fields.map((field) => (
          <FieldRow key={field.name} tool={tool.name} field={field} />
        ))}
        <footer>
          <button type="submit" className="button primary" aria-disabled={isBusy}>
            {state.phase === "running" ? <Spinner /> : <Play />} Run
          </button>
          {state.phase === "running" && (
            <button type="button" className="button" onClick={stop}>
              <Square /> Stop
            </button>
          )}
          <p className="faint" role="status">
            {state.phase === "stopped" && "Stopped."}
          </p>
        </footer>
      </form>
      {state.phase === "asked" && (
        <Loaded key={state.id} resource={followed}>
          {(operation) => (
            <div ref={bringIntoView}>
              <OperationCard operation={operation} hidesAnswer={answer?.status === "success"} />
            </div>
          )}
        </Loaded>
      )}
      {state.phase === "failed" && <Problem message={state.message} />}
      {answer?.status === "success" && <Result answer={answer} />}
      {page && (
        <Result answer={page}>
          {(next || hasPaged) && (
            <button type="button" className="button small" aria-disabled={!next || isBusy} onClick={turnPage}>
              Next <ArrowRight />
            </button>
          )}
        </Result>
      )}
    </div>
  );
}
