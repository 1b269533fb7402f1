import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { count, HOUR_MS } from "../src/core/units.ts";
import type { Bench, CallTool } from "./bench.ts";
import type { Job } from "./first-calls.ts";
import { LOG_START_MS, NEEDLE, PROTECTED_TEXT } from "./inputs.ts";

interface ToolJob extends Pick<Job<CallTool>, "right" | "prepare"> {
  readonly tool: string;
  /** Tells two jobs of one tool apart. */
  readonly note?: string;
  readonly args?: Record<string, unknown>;
  /** Its request and the confirmation are two calls, and both are timed. */
  readonly isConfirmed?: boolean;
}

function jobOf({ tool, note, args, isConfirmed, ...rest }: ToolJob): Job<CallTool> {
  return {
    ...rest,
    name: `\`${tool}\`${note ? `, ${note}` : ""}`,
    async run(call, signal) {
      const answer = await call(tool, args, signal);
      return isConfirmed ? call(tool, { ...args, confirmed: true }, signal) : answer;
    },
  };
}

interface Size {
  readonly files: number;
  readonly logMinutes: number;
  readonly linesPerMinute: number;
  readonly editedLines: number;
  readonly outputBytes: number;
}

export const SERVICE_JOBS: readonly Job<CallTool>[] = [
  { tool: "service_status", args: { name: "nginx" }, right: /^nginx\.service: / },
  { tool: "control_service", args: { name: "nginx", action: "start" }, right: /It stayed up/ },
].map(jobOf);

export async function processJobs({ onEnd }: Bench): Promise<Job<CallTool>[]> {
  const site = createServer((_, response) => response.end()).listen(0, "127.0.0.1");
  await once(site, "listening");
  onEnd(() => site.close().closeAllConnections());
  const target = `http://127.0.0.1:${(site.address() as AddressInfo).port}/`;
  return [
    { tool: "host_overview", right: /^(Status|No problems found)/ },
    { tool: "get_system_load", right: /oad average/ },
    { tool: "get_memory_usage", right: /emory: .* total/ },
    { tool: "memory_info", right: /node/ },
    { tool: "list_processes", note: "by CPU", right: /^[\d,]+ processes/ },
    { tool: "list_processes", note: "by memory", args: { sort: "memory" }, right: /node/ },
    { tool: "probe", args: { target }, right: /200/ },
    { tool: "query_history", note: "an hour", args: { since: "1h" }, right: /mysqld/ },
    { tool: "query_history", note: "a year", args: { since: "365d" }, right: /mysqld/ },
    { tool: "network_status", right: /127\.0\.0\.1/ },
  ].map(jobOf);
}

/** The changing tools touch nothing but `folder`. `callAside` reaches the same state from another process. */
export function fileJobs(folder: string, size: Size, callAside: CallTool): Job<CallTool>[] {
  const [directory, flat, log, path, guarded] = [
    "tree",
    "flat",
    "app.log",
    "edited.txt",
    "protected.txt",
  ].map((name) => join(folder, name)) as [string, string, string, string, string];
  const files = new RegExp(count(size.files, "file"));
  const hour = {
    since: new Date(LOG_START_MS + HOUR_MS).toISOString(),
    until: new Date(LOG_START_MS + 2 * HOUR_MS - 1).toISOString(),
  };
  const original = Array.from({ length: size.editedLines }, (_, line) => `setting_${line} = on\n`).join("");
  const restore = (): void => writeFileSync(path, original);
  const edit = { path, old_text: "setting_5 = on", new_text: "setting_5 = off" };
  const command = `yes | head -c ${size.outputBytes}; echo done`;
  return [
    { tool: "get_disk_space", right: /Mounted on/ },
    { tool: "read_uptime", right: /up /i },
    { tool: "query_packages", args: { name: "coreutils" }, right: /^coreutils \d/m },
    { tool: "recent_changes", right: /since/i },
    { tool: "disk_usage", args: { path: directory, depth: 1 }, right: files },
    {
      tool: "list_directory",
      args: { path: flat },
      right: new RegExp(count(size.files, "entry", "entries")),
    },
    { tool: "search_files", note: "by name", args: { directory, pattern: "*.py" }, right: /wanted\.py/ },
    { tool: "search_files", note: "by content", args: { directory, contains: NEEDLE }, right: /wanted\.py/ },
    {
      tool: "get_file_content",
      note: "tail",
      args: { path: log, tail: 5 },
      right: new RegExp(`query ${size.logMinutes - 1} failed`),
    },
    {
      tool: "query_logs",
      note: "one hour",
      args: { source: log, level: "error", ...hour },
      right: /: 60 entries/,
    },
    {
      tool: "query_logs",
      note: "a word in all of it",
      args: { source: log, match: "failed" },
      right: new RegExp(count(size.logMinutes, "entry", "entries")),
    },
    { tool: "verify_file_content", args: { path: guarded, guess: PROTECTED_TEXT }, right: /^Yes/ },
    // The pause lets the next launcher start, as it does between a model's calls.
    { tool: "run_readonly_command", args: { command }, prepare: () => sleep(200), right: /^done$/m },
    { tool: "execute_command", args: { command }, isConfirmed: true, right: /^done$/m },
    {
      tool: "write_file",
      args: { path, content: "added\n", append: true },
      prepare: restore,
      right: /^Changed .*edited\.txt: 1 line added, 0 lines removed/,
    },
    {
      tool: "edit_file",
      args: edit,
      prepare: restore,
      right: /^Changed .*edited\.txt: 1 line added, 1 line removed/,
    },
    {
      tool: "apply_changes",
      args: {
        title: "Edit",
        steps: [
          { action: "edit", ...edit },
          { action: "permissions", path, mode: "0640" },
        ],
      },
      prepare: restore,
      right: /^Applied/,
    },
    { tool: "operation_status", right: /operations? of yours|^Your latest/ },
    {
      tool: "undo_change",
      prepare() {
        restore();
        return callAside("edit_file", edit);
      },
      right: /^Undid .*edited\.txt is restored/,
    },
  ].map(jobOf);
}
