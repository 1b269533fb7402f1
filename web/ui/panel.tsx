import "./panel.css";
import type { ReactNode } from "react";
import { visible } from "../lib/format.ts";

interface PanelProps {
  readonly title: string;
  /** Shown beside the title. */
  readonly aside?: ReactNode;
  readonly className?: string;
  readonly isBusy?: boolean;
  readonly children: ReactNode;
}

export function Panel({ title, aside, className = "", isBusy, children }: PanelProps): ReactNode {
  return (
    <section className={`card panel ${className}`} aria-label={title} aria-busy={isBusy}>
      <header className="card-head">
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

/** A name, and a faint line of those `facts` that are present. Either may come from a host. */
export function Named({ name, facts }: { name: string; facts: readonly (string | undefined)[] }): ReactNode {
  return (
    <p className="named">
      <b>{visible(name)}</b>
      <span className="faint">{visible(facts.filter(Boolean).join(" · "))}</span>
    </p>
  );
}
