import { Play, Square } from "lucide-react";
import { type FormEvent, type ReactNode, useId, useState } from "react";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { visible } from "../lib/format.ts";
import type { ToolListing, ToolSuccess } from "../lib/server.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { CopyButton, Segments } from "../ui/controls.tsx";
import { Output } from "../ui/elements.tsx";
import { Problem, Spinner } from "../ui/states.tsx";
import { argumentsFrom, type Field, fieldsOf } from "./arguments.ts";
import { useToolRun } from "./use-tool-run.ts";

const MANY_LINES = /^(content|command|\w+_text)$/;

function Control({ field: { name, schema, isRequired }, id }: { field: Field; id: string }): ReactNode {
  const { remote } = useWorkspace().host;
  const common = { id, name, className: "input", "aria-describedby": `${id}-help` };
  const placeholder = schema.default === undefined ? undefined : String(schema.default);
  const typed = { ...common, placeholder, spellCheck: false, autoCapitalize: "off", autoComplete: "off" };
  if (name === "host") return <input {...typed} defaultValue={remote} />;
  if (schema.type === "boolean") {
    return <input {...common} className="switch" type="checkbox" defaultChecked={schema.default === true} />;
  }
  if (schema.enum) {
    return (
      <select {...common} required={isRequired} defaultValue={placeholder}>
        {placeholder === undefined && <option value="">{isRequired ? "Choose…" : "Default"}</option>}
        {schema.enum.map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  if (schema.type === "integer" || schema.type === "number") {
    const { minimum, maximum } = schema as { minimum?: number; maximum?: number };
    const step = schema.type === "integer" ? 1 : "any";
    return <input {...typed} type="number" required={isRequired} min={minimum} max={maximum} step={step} />;
  }
  return MANY_LINES.test(name) ? (
    <textarea {...typed} rows={3} />
  ) : (
    <input {...typed} required={isRequired} />
  );
}

function FieldRow({ field }: { field: Field }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{field.name}</label>
        {field.isRequired && <small className="faint">required</small>}
      </div>
      <div>
        <Control field={field} id={id} />
        <p id={`${id}-help`}>{field.schema.description}</p>
      </div>
    </div>
  );
}

/** Under a long form, a result would arrive out of sight. */
function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

function Result({ reply }: { reply: ToolSuccess }): ReactNode {
  const [format, setFormat] = useState<"Text" | "JSON">("Text");
  const text = format === "Text" ? reply.data : JSON.stringify(reply.result, null, 2);
  return (
    <section className="card result" aria-label="Result" ref={bringIntoView}>
      <header>
        <h3>Result</h3>
        <Segments
          label="Format of the result"
          choices={["Text", "JSON"]}
          value={format}
          onChange={setFormat}
        />
        <CopyButton text={text} />
      </header>
      <Output text={text} />
    </section>
  );
}

export function ToolForm({ tool }: { tool: ToolListing }): ReactNode {
  const { state, isBusy, start, stop } = useToolRun();
  const fields = fieldsOf(tool.parameters);

  function submit(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    void start(tool.name, argumentsFrom(fields, new FormData(event.currentTarget)));
  }

  return (
    <div className="tool-detail">
      <form className="card tool-form" onSubmit={submit} aria-label={tool.name}>
        <header>
          <h2>{tool.name}</h2>
          <p>{visible(tool.description)}</p>
        </header>
        {fields.map((field) => (
          <FieldRow key={field.name} field={field} />
        ))}
        <footer>
          <button type="submit" className="button primary" disabled={isBusy}>
            {state.phase === "running" ? <Spinner /> : <Play />} Run
          </button>
          {state.phase === "running" && (
            <button type="button" className="button" onClick={stop}>
              <Square /> Stop
            </button>
          )}
          <p className="faint" role="status">
            {state.phase === "denied" && "Denied. Nothing was done."}
            {state.phase === "stopped" && "Stopped."}
          </p>
        </footer>
      </form>
      {state.phase === "asking" && <ApprovalCard key={state.request.id} request={state.request} />}
      {state.phase === "failed" && <Problem message={state.message} />}
      {state.phase === "done" && <Result reply={state.reply} />}
    </div>
  );
}
