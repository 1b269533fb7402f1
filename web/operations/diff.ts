export interface DiffRun {
  readonly kind: "header" | "hunk" | "added" | "removed" | "context";
  /** The number of its first line in the diff. */
  readonly start: number;
  readonly lines: string[];
}

const KINDS: Record<string, DiffRun["kind"]> = { "@": "hunk", "+": "added", "-": "removed" };

/** A unified diff as runs of like lines, so that a huge one is still few elements. Every line is kept. */
export function diffRuns(diff: string): DiffRun[] {
  const runs: DiffRun[] = [];
  // Within a hunk, `--- x` is a removed line, and must not pass for a header.
  let isInHunk = false;
  for (const [index, line] of diff.replace(/\n$/, "").split("\n").entries()) {
    isInHunk ||= line.startsWith("@@");
    const kind = !isInHunk && /^(---|\+\+\+) /.test(line) ? "header" : (KINDS[line.charAt(0)] ?? "context");
    const run = runs.at(-1);
    if (run?.kind === kind) run.lines.push(line);
    else runs.push({ kind, start: index, lines: [line] });
  }
  return runs;
}
