import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SECOND_MS } from "../../src/core/units.ts";
import type { Work } from "../bench.ts";
import { milliseconds } from "../compare.ts";
import { hostlampHere, serveHostlamp } from "../processes.ts";

const ENTRIES = 100_000;
const TARGET_MS = 200;

/** Each search is for the oldest entry, so the whole record is read, and is timed once. */
export const work: Work = async (bench) => {
  const timeOf = (n: number): string => new Date(Date.now() - (ENTRIES - n) * SECOND_MS).toISOString();
  const entries = Array.from({ length: ENTRIES }, (_, n) => ({
    format: 2,
    time: timeOf(n),
    caller: n === 0 ? "token:rare" : "stdio:client",
    tool: "get_file_content",
    arguments: { path: `/var/log/app/${n === 0 ? "needle" : n}.log`, limit: 200 },
    outcome: "success",
    durationMs: 1.2,
  }));
  const stateDir = join(bench.home, ".local/state/hostlamp");
  mkdirSync(stateDir, { recursive: true });
  writeFileSync(join(stateDir, "audit.jsonl"), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const hostlamp = hostlampHere(bench);
  const { url } = await serveHostlamp(bench, hostlamp);
  const { command, args, env } = hostlamp(["token", "create", "person", "--scopes", "approve"]);
  const token = execFileSync(command, args, { env, encoding: "utf8", stdio: "pipe" }).trim();
  const headers = { Authorization: `Bearer ${token}` };
  // The first use of fetch loads it, which is no cost of the server's.
  await fetch(`${url}/healthz`);

  console.log(`Activity, among ${ENTRIES} entries`);
  for (const query of ["search=needle", "caller=rare", `before=${entries[1]?.time}`]) {
    const startedAt = performance.now();
    const text = await (await fetch(`${url}/api/audit?settled=true&${query}`, { headers })).text();
    const ms = performance.now() - startedAt;
    if (!text.includes("needle")) throw new Error(`${query}: wrong answer: ${text.slice(0, 300)}`);
    console.log(
      `  ${query.split("=")[0]}: ${milliseconds(ms)}, target ${TARGET_MS} ms ${ms < TARGET_MS ? "met" : "MISSED"}`,
    );
  }
  console.log();
};
