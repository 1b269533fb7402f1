import type { OperationDetail } from "../../core/operation.ts";
import type { Proposal } from "../../core/plan.ts";
import { terminalSafe } from "../../core/text.ts";
import type { Style, Terminal } from "./terminal.ts";

export interface Decision {
  readonly order: "approve" | "deny";
  readonly unconfined?: boolean;
}

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

const TAB_COLUMNS = 4;

/** Rows that the terminal will not wrap again. Any character from U+1100 on may be a wide one. */
function rowsOf(line: string, columns: number): string[] {
  const rows = [""];
  let used = 0;
  for (const character of line.replaceAll("\t", " ".repeat(TAB_COLUMNS))) {
    const width = character < "\u1100" ? 1 : 2;
    if (used + width > columns) {
      rows.push("");
      used = 0;
    }
    rows[rows.length - 1] += character;
    used += width;
  }
  return rows;
}

/** The bar keeps a preview from passing for our own words, and the arrow a wrapped line from passing for two. */
function showPreview(
  { paint, print }: Terminal,
  { preview, previewKind }: Pick<Proposal, "preview" | "previewKind">,
): void {
  const { isTTY, columns } = process.stdout;
  for (const line of preview ? terminalSafe(preview).replace(/\n$/, "").split("\n") : []) {
    const style = previewKind === "diff" ? DIFF_STYLES[line.charAt(0)] : "yellow";
    const rows = isTTY ? rowsOf(line, Math.max(20, columns - 3)) : [line];
    for (const [index, row] of rows.entries())
      print(`${paint("dim", index > 0 ? "│↳" : "│ ")}${style ? paint(style, row) : row}`);
  }
}

/** Prints what an operation would do, whole. */
export function showRequest(terminal: Terminal, request: OperationDetail): void {
  const { paint, print } = terminal;
  const { steps = [], confinement, confirmSeconds, unconfined } = request;
  print(paint("bold", terminalSafe(request.title)));
  print(paint("dim", terminalSafe(`${request.tool}, asked by ${request.caller}, request ${request.id}`)));
  showPreview(terminal, request);
  for (const [index, step] of steps.entries()) {
    print(
      `${index + 1}. ${terminalSafe(step.title)}${step.isIrreversible ? paint("red", " (cannot be undone)") : ""}`,
    );
    showPreview(terminal, step);
  }
  if (confinement)
    print(
      unconfined
        ? "Its confinement was lifted."
        : `${paint("bold", "Confined:")} ${terminalSafe(confinement)}`,
    );
  if (confirmSeconds !== undefined) print(`It is taken back after ${confirmSeconds} s, unless you keep it.`);
}

/** The person's yes or no, or `undefined` if they leave without giving one. */
export async function askDecision(
  { confinement }: Proposal,
  signal: AbortSignal,
): Promise<Decision | undefined> {
  const { pickFrom } = await import("./menu.ts");
  for (let unconfined = false; ; unconfined = !unconfined) {
    const toggle = unconfined
      ? "Confine it again"
      : "Lift the confinement first, so that it can read protected files";
    // A menu that starts on Deny, not a y/n key: a stray keystroke must not approve.
    const picked: Decision["order"] | "toggle" | undefined = await pickFrom({
      message: unconfined
        ? "Allow this, once, UNCONFINED? Whoever asked will see what it prints."
        : "Allow this, once?",
      options: [
        { value: "deny" as const, label: "Deny" },
        { value: "approve" as const, label: "Approve" },
        ...(confinement ? [{ value: "toggle" as const, label: toggle }] : []),
      ],
      signal,
    });
    if (picked !== "toggle") return picked && { order: picked, unconfined };
  }
}
