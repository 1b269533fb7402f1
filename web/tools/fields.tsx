import { ArrowDown, ArrowUp, Plus, Trash2 } from "lucide-react";
import { type ReactNode, useId, useRef, useState } from "react";
import type { JsonSchema } from "../../src/gateway/listed-tool.ts";
import { useWorkspace } from "../shell/workspace.ts";
import { IconButton } from "../ui/controls.tsx";
import { type Field, isListOf, itemFields } from "./arguments.ts";

const MANY_LINES = /^(content|command|\w+_text)$/;

interface FieldProps {
  readonly tool: string;
  readonly field: Field;
  /** What the field's name begins with, within an item of a list. */
  readonly prefix?: string;
}

function Control({
  field: { name, schema, isRequired },
  prefix = "",
  id,
}: Omit<FieldProps, "tool"> & { id: string }): ReactNode {
  const { remote } = useWorkspace().host;
  const common = { id, name: prefix + name, className: "input", "aria-describedby": `${id}-help` };
  const placeholder = schema.default === undefined ? undefined : String(schema.default);
  const typed = { ...common, placeholder, spellCheck: false, autoCapitalize: "off", autoComplete: "off" };
  if (common.name === "host") return <input {...typed} defaultValue={remote} />;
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
  if (isListOf("string", schema)) return <textarea {...typed} rows={2} placeholder="One on each line" />;
  return MANY_LINES.test(name) ? (
    <textarea {...typed} rows={3} />
  ) : (
    <input {...typed} required={isRequired} />
  );
}

interface ItemProps {
  readonly tool: string;
  readonly schema: JsonSchema;
  readonly prefix: string;
  readonly label: string;
  readonly children: ReactNode;
}

function Item({ tool, schema, prefix, label, children }: ItemProps): ReactNode {
  const [action, setAction] = useState("");
  return (
    <fieldset
      className="item"
      aria-label={label}
      onChange={({ target }) =>
        target instanceof HTMLSelectElement && target.name === `${prefix}action` && setAction(target.value)
      }
    >
      <header>
        <b>{label}</b>
        {children}
      </header>
      {itemFields(tool, schema, action).map((field) => (
        <FieldRow key={field.name} tool={tool} field={field} prefix={prefix} />
      ))}
    </fieldset>
  );
}

/** A list of objects, such as the steps of a set of changes. */
function ItemList({
  tool,
  field: { name, schema, isRequired },
  prefix = "",
  id,
}: FieldProps & { id: string }): ReactNode {
  const [keys, setKeys] = useState(isRequired ? [0] : []);
  const addButton = useRef<HTMLButtonElement>(null);
  const noun = name === "steps" ? "Step" : "Item";
  const mover = (from: number, to: number): (() => void) | undefined =>
    to in keys ? () => setKeys(keys.toSpliced(from, 1).toSpliced(to, 0, keys[from] as number)) : undefined;

  function remove(index: number): void {
    setKeys(keys.toSpliced(index, 1));
    addButton.current?.focus();
  }

  return (
    <div className="items" id={id}>
      {keys.map((key, index) => {
        const own = `${prefix}${name}.${key}.`;
        return (
          <Item key={key} tool={tool} schema={schema.items ?? {}} prefix={own} label={`${noun} ${index + 1}`}>
            <input type="hidden" name={prefix + name} value={own} />
            <IconButton label="Move up" icon={ArrowUp} onClick={mover(index, index - 1)} />
            <IconButton label="Move down" icon={ArrowDown} onClick={mover(index, index + 1)} />
            <IconButton label="Remove" icon={Trash2} onClick={() => remove(index)} />
          </Item>
        );
      })}
      <button
        ref={addButton}
        type="button"
        className="button small"
        onClick={() => setKeys([...keys, Math.max(-1, ...keys) + 1])}
      >
        <Plus /> Add {noun.toLowerCase()}
      </button>
    </div>
  );
}

export function FieldRow(props: FieldProps): ReactNode {
  const { name, schema, isRequired } = props.field;
  const id = useId();
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{name}</label>
        {isRequired && <small className="faint">required</small>}
      </div>
      <div>
        {isListOf("object", schema) ? <ItemList {...props} id={id} /> : <Control {...props} id={id} />}
        <p id={`${id}-help`}>{schema.description}</p>
      </div>
    </div>
  );
}
