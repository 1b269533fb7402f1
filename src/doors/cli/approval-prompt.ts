import type { ApprovalRequest } from "../../core/plan.ts";
import { terminalSafe } from "../../core/text.ts";
import type { Style, Terminal } from "./terminal.ts";

const DIFF_STYLES: Record<string, Style> = { "+": "green", "-": "red", "@": "cyan" };

/** Prints a request whole. The bar before each line keeps a preview from passing for our own words. */
export function showRequest(terminal: Terminal, request: ApprovalRequest): void {
  const { paint, print } = terminal;
  print(`${paint("bold", terminalSafe(request.title))}`);
  print(paint("dim", terminalSafe(`${request.tool}, asked by ${request.caller}, request ${request.id}`)));
  for (const line of terminalSafe(request.preview).replace(/\n$/, "").split("\n")) {
    const style = request.previewKind === "diff" ? DIFF_STYLES[line.charAt(0)] : "yellow";
    print(`${paint("dim", "│")} ${style ? paint(style, line) : line}`);
  }
}

/** The person's yes or no, or `undefined` if they leave without giving one. */
export async function askDecision(signal: AbortSignal): Promise<boolean | undefined> {
  const { pickFrom } = await import("./menu.ts");
  // A menu that starts on Deny, not a y/n key: a stray keystroke must not approve.
  return pickFrom({
    message: "Allow this, once?",
    options: [
      { value: false, label: "Deny" },
      { value: true, label: "Approve" },
    ],
    signal,
  });
}
