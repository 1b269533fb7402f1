import type {
  OutcomePart,
  Part,
  Problem,
  ToolPart,
  ToolStatus,
  TurnEvent,
} from "../../../agent/conversation.ts";
import { lines, oneLine, shorten, shortLine, terminalSafe } from "../../../core/text.ts";
import { count } from "../../../core/units.ts";
import type { Terminal } from "../terminal.ts";

const LINE_CHARS = 160;
const APPROVED_OUTPUT_LINES = 20;
/** Starts each line of hostlamp's own record. It never reaches the terminal from a model or a tool. */
const RECORD_BAR = "┃";

const withoutBar = (text: string): string => text.replaceAll(RECORD_BAR, "|");

export function describeProblem({ paint }: Terminal, { message, fix, command }: Problem): string {
  return lines(
    paint("red", terminalSafe(message)),
    terminalSafe(fix),
    command && `  ${paint("bold", oneLine(command))}`,
  );
}

function describeCall({ name, args }: ToolPart): string {
  const given = Object.entries(args).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
  return shortLine([name, ...given].join(" "), LINE_CHARS);
}

/** The first line of a result. Whoever approved a call, such as a dictated command, wants to see more of it. */
function summarise({ output = "", approval }: ToolPart): string {
  const all = output.trim().split(/\r?\n/);
  const shown = all.slice(0, approval ? APPROVED_OUTPUT_LINES : 1);
  const rest = all.length > shown.length ? ` (+${count(all.length - shown.length, "line")})` : "";
  return shown.map((line) => terminalSafe(shorten(line, LINE_CHARS))).join("\n  ") + rest;
}

function describeEnding(step: ToolPart): string | undefined {
  const summary = summarise(step);
  const endings: Partial<Record<ToolStatus, string>> = {
    done: summary,
    failed: `Failed: ${summary}`,
    denied: "Denied.",
    proposed: "Proposed.",
    unapproved: "Not approved, so not done.",
    stopped: summary || "Not finished.",
  };
  return endings[step.status];
}

/** A model's text cannot have the bar, nor any colour. */
function describeOutcome({ paint }: Terminal, { isDone, text }: OutcomePart): string {
  const colour = isDone ? "green" : "yellow";
  const rows = [paint([colour, "inverse"], " hostlamp's record "), ...terminalSafe(text).split("\n")];
  return rows.map((row) => `${paint(colour, RECORD_BAR)} ${row}`).join("\n");
}

/** Shows a turn as it streams: the answer on standard output, and all else on standard error. */
export function createTurnView(terminal: Terminal, showsAnswer = true): (event: TurnEvent) => void {
  const { stdout, stderr } = process;
  const { paint } = terminal;
  const parts: Part[] = [];
  /** The stream whose last line is unfinished. */
  let open: NodeJS.WriteStream | undefined;
  let hasStatus = false;

  /** A line that the next output replaces. */
  function setStatus(text?: string): void {
    if (hasStatus) stderr.write("\r\x1b[K");
    hasStatus = text !== undefined && terminal.isInteractive && stderr.isTTY;
    if (hasStatus) stderr.write(paint("dim", shorten(oneLine(text ?? ""), (stderr.columns || 80) - 1)));
  }

  function endLine(): void {
    setStatus();
    open?.write("\n");
    open = undefined;
  }

  function say(line: string): void {
    endLine();
    terminal.warn(withoutBar(line));
  }

  function stream(type: Part["type"] | undefined, text: string): void {
    // Reasoning is for someone who is watching, and would only clutter a script's log.
    if (type === "text" ? !showsAnswer : !stderr.isTTY) return;
    const target = type === "text" ? stdout : stderr;
    setStatus();
    const safe = terminalSafe(target.isTTY ? withoutBar(text) : text);
    target.write(type === "text" ? safe : paint("dim", safe));
    open = text.endsWith("\n") ? undefined : target;
  }

  function showEvidence(step: ToolPart): void {
    const isLive = step.status === "running";
    const summary = summarise(step);
    const label = step.status === "done" ? "Checked the host" : "The host was not checked";
    if (!isLive) say(paint("dim", `› ${label}${summary && `: ${summary}`}`));
    setStatus(isLive ? "checking the host…" : "thinking…");
  }

  function showStep(step: ToolPart, isNew: boolean): void {
    if (isNew) say(`${paint("cyan", "›")} ${describeCall(step)}`);
    const ending = describeEnding(step);
    if (ending !== undefined) say(paint(step.status === "done" ? "dim" : "yellow", `  ${ending}`));
    if (step.status === "waiting") setStatus();
    else setStatus(ending === undefined ? `  ${step.progress ?? "running…"}` : "thinking…");
  }

  setStatus("thinking…");
  return (event) => {
    if (event.type === "end")
      return event.status === "stopped" ? say(paint("yellow", "Stopped.")) : endLine();
    if (event.type === "delta") return stream(parts[event.index]?.type, event.text);
    const { index, part } = event;
    const isNew = !parts[index];
    parts[index] = part;
    if (part.type === "tool")
      return part.isEvidence && part.name === "host_overview" ? showEvidence(part) : showStep(part, isNew);
    if (part.type === "error") return say(describeProblem(terminal, part.problem));
    if (part.type === "notice") return say(paint("yellow", terminalSafe(part.text)));
    endLine();
    if (part.type === "outcome") return terminal.warn(describeOutcome(terminal, part));
    if (isNew) stream(part.type, part.text);
  };
}
