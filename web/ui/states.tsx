import "./states.css";
import { CircleAlert, type LucideIcon } from "lucide-react";
import { Component, type ReactNode } from "react";
import { visible } from "../lib/format.ts";
import { isUnreachable } from "../lib/http.ts";
import type { Resource } from "../lib/use-resource.ts";

export function Empty(props: { icon: LucideIcon; title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <props.icon />
      </span>
      <p className="empty-title">{props.title}</p>
      {props.children && <p className="empty-text">{props.children}</p>}
    </div>
  );
}

export function Problem(props: { message: string; onRetry?(): void; children?: ReactNode }): ReactNode {
  return (
    <div className="problem" role="alert">
      <CircleAlert />
      <div className="problem-body">
        <p>{visible(props.message)}</p>
        {props.children}
      </div>
      {props.onRetry && (
        <button type="button" className="button small" onClick={props.onRetry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Skeleton(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

export function Spinner(): ReactNode {
  return <span className="spinner" aria-hidden />;
}

/** A resource's data, or its loading or error state. Data that could not be refreshed stays, under the error. */
export function Loaded<T>(props: { resource: Resource<T>; children(data: T): ReactNode }): ReactNode {
  const { data, error, reload } = props.resource;
  // The banner tells of a lost connection once, and loading resumes by itself.
  const failure = isUnreachable(error) ? undefined : error;
  return (
    <>
      {failure && <Problem message={failure.message} onRetry={reload} />}
      {data === undefined ? !failure && <Skeleton /> : props.children(data)}
    </>
  );
}

interface BarrierProps {
  readonly children: ReactNode;
  fallback(error: Error): ReactNode;
}

/** Keeps the rest of the page usable when its children cannot be drawn. */
export class CrashBarrier extends Component<BarrierProps, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    return this.state.error ? this.props.fallback(this.state.error) : this.props.children;
  }
}
