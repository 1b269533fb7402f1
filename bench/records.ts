// What a hostlamp that has been in use for a while has stored.
import { randomUUID } from "node:crypto";
import { createChatStore } from "../src/agent/chat-store.ts";
import type { Turn } from "../src/agent/conversation.ts";
import { CALL_LIMITS } from "../src/core/limits/calls.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../src/core/units.ts";
import { createJournal } from "../src/state/journal.ts";
import type { State } from "../src/state/state.ts";
import { openStore } from "../src/watch/alerts/store.ts";
import { healthy, simulate } from "../test/history/simulation.ts";
import type { CallTool } from "./bench.ts";
import { NEEDLE } from "./inputs.ts";

const ago = (ms: number): string => new Date(Date.now() - ms).toISOString();

/** Coarser samples fill the tiers that a long history keeps just as fine ones do. */
export function makeHistory({ dir }: State, days: number): void {
  const nowMs = Date.now();
  const recordUntil = simulate(dir, healthy, nowMs - days * DAY_MS);
  recordUntil(nowMs - 15 * DAY_MS, 30 * MINUTE_MS);
  recordUntil(nowMs - 2 * DAY_MS, 5 * MINUTE_MS);
  recordUntil(nowMs, 10 * SECOND_MS);
}

/** An entry a second. Only the oldest has the needle and the caller `rare`. Gives the time of the next one. */
export function makeAudit(state: State, entries: number): string {
  const nowMs = Date.now();
  const timeOf = (n: number): string => new Date(nowMs - (entries - n) * SECOND_MS).toISOString();
  const journal = createJournal(state, "audit", {
    fileBytes: CALL_LIMITS.auditFileBytes,
    filesKept: CALL_LIMITS.auditFilesKept,
  });
  for (let n = 0; n < entries; n++) {
    journal.append({
      time: timeOf(n),
      caller: n === 0 ? "token:rare" : "stdio:client",
      tool: "get_file_content",
      arguments: { path: `/var/log/app/${n === 0 ? NEEDLE : n}.log`, limit: 200 },
      outcome: "success",
      durationMs: 1.2,
    });
  }
  journal.close();
  return timeOf(1);
}

/** Each has five turns, with a tool's full reply. Only the oldest has the needle. Gives the id of that one. */
export function makeChats(state: State, chats: number): string {
  const store = createChatStore(state);
  const output = "a line of what the tool found\n".repeat(130);
  const turnOf = (question: string): Turn => ({
    question,
    askedAt: ago(0),
    model: "any",
    status: "done",
    parts: [
      { type: "tool", id: "1", step: 0, name: "host_overview", args: {}, status: "done", output },
      { type: "text", text: "The disk is full of old logs. ".repeat(20) },
    ],
    usage: { inputTokens: 2000, outputTokens: 200 },
  });
  const ids = Array.from({ length: chats }, () => randomUUID());
  for (const [n, id] of ids.entries()) {
    const title = `Why is ${n === 0 ? NEEDLE : `disk ${n}`} full?`;
    const turns = Array.from({ length: 5 }, () => turnOf(title));
    store.save({ id, title, updatedAt: ago((chats - n) * HOUR_MS), isRunning: false, turns });
  }
  return String(ids[0]);
}

export function makePastAlerts(state: State, alerts: number): void {
  const store = openStore(state, console.error);
  store.records.past = Array.from({ length: alerts }, (_, n) => ({
    id: n.toString(16).padStart(8, "0"),
    finding: `service:shop${n}.service`,
    check: "services",
    severity: "critical",
    title: `shop${n}.service has failed`,
    evidence: ["exit status 1", "could not connect to the database"],
    raisedAt: ago((n + 2) * HOUR_MS),
    clearedAt: ago((n + 1) * HOUR_MS),
  }));
  store.save();
}

/** Whether they are made or left waiting depends on the server's `--approval`. */
export async function askForChanges(call: CallTool, name: string, changes: number): Promise<void> {
  for (let n = 0; n < changes; n++)
    await call("write_file", { path: `${name}/${n}.conf`, content: "on = 1\n" });
}
