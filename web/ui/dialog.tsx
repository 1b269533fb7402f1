import "./dialog.css";
import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { IconButton } from "./controls.tsx";

/** Open for as long as it is drawn. */
export function Dialog(props: { title: string; onClose(): void; children: ReactNode }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      className="card dialog"
      aria-label={props.title}
      closedby="any"
      onClose={({ target }) => target === dialog.current && props.onClose()}
    >
      <header>
        <h2>{props.title}</h2>
        <IconButton label="Close" icon={X} onClick={() => dialog.current?.close()} />
      </header>
      {props.children}
    </dialog>
  );
}
