import { Check, Copy, type LucideIcon, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Resource } from "../lib/use-resource.ts";
import { Spinner } from "./states.tsx";

/** Without `onClick` it is disabled, and keeps the focus. */
export function IconButton(props: { label: string; icon: LucideIcon; onClick?(): void }): ReactNode {
  const { label, onClick } = props;
  return (
    <button
      type="button"
      className="icon-button"
      aria-label={label}
      title={label}
      aria-disabled={!onClick}
      onClick={onClick}
    >
      <props.icon />
    </button>
  );
}

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  // The clipboard is closed to a page on plain HTTP, unless it is on loopback.
  if (!isSecureContext) return null;
  async function copy(): Promise<void> {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return <IconButton label={label} icon={isCopied ? Check : Copy} onClick={copy} />;
}

/** A command to paste into a terminal. */
export function Command({ text }: { text: string }): ReactNode {
  return (
    <div className="command">
      <code>{text}</code>
      <CopyButton text={text} label="Copy the command" />
    </div>
  );
}

export function RefreshButton({ resources }: { resources: readonly Resource<unknown>[] }): ReactNode {
  const isLoading = resources.some((resource) => resource.isLoading);
  function refresh(): void {
    if (!isLoading) for (const resource of resources) resource.reload();
  }
  return (
    <button
      type="button"
      className="button small"
      aria-label="Refresh"
      aria-disabled={isLoading}
      onClick={refresh}
    >
      {isLoading ? <Spinner /> : <RefreshCw />} <span>Refresh</span>
    </button>
  );
}

interface SegmentsProps<Choice extends string> {
  readonly label: string;
  readonly choices: readonly Choice[];
  readonly value: Choice;
  onChange(choice: NoInfer<Choice>): void;
}

export function Segments<Choice extends string>(props: SegmentsProps<Choice>): ReactNode {
  return (
    <fieldset className="segments" aria-label={props.label}>
      {props.choices.map((choice) => (
        <button
          key={choice}
          type="button"
          aria-pressed={choice === props.value}
          onClick={() => props.onChange(choice)}
        >
          {choice}
        </button>
      ))}
    </fieldset>
  );
}
