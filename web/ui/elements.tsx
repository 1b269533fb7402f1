import type { ReactNode } from "react";
import { visible } from "../lib/format.ts";

interface PageProps {
  readonly title: string;
  readonly lead: ReactNode;
  readonly children?: ReactNode;
}

export function Page({ title, lead, children }: PageProps): ReactNode {
  return (
    <div className="page">
      <header className="page-head">
        <h1>{title}</h1>
        <p>{lead}</p>
      </header>
      {children}
    </div>
  );
}

/** What a tool printed. */
export function Output({ text }: { text: string }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a box that scrolls must be reachable by keyboard
    <pre className="output" tabIndex={0}>
      {visible(text)}
    </pre>
  );
}

export type Tone = "good" | "warn" | "bad" | "accent" | "plain";

export function Badge({ tone = "plain", children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

export function Meter({ percent, tone = "plain" }: { percent: number; tone?: Tone }): ReactNode {
  return (
    <span className="meter" data-tone={tone} aria-hidden>
      <span style={{ width: `${Math.min(percent, 100)}%` }} />
    </span>
  );
}
