import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createAudit } from "../../src/access/audit.ts";
import { readAudit } from "../../src/access/audit-reader.ts";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { createState } from "../../src/state/state.ts";
import { testUser } from "../support/cli.ts";
import { exampleTools } from "../support/example-tools.ts";
import { testGateway } from "../support/gateway.ts";
import { http } from "../support/http.ts";
import { scratch } from "../support/scratch.ts";

test("a listener that throws is reported, and fails neither the record nor its call", async () => {
  const failure = new Error("the listener's own bug");
  const reported = [];
  const audit = createAudit(createState(scratch()), {
    onAudit() {
      throw failure;
    },
    onError: (error) => reported.push(error),
  });
  onTestFinished(audit.close);

  audit.recordDurably({ caller: "app", tool: "write_file", outcome: "started" });
  audit.record({ caller: "app", tool: "write_file", outcome: "success" });
  expect(reported).toEqual([failure, failure]);
  expect(await readAudit(audit, {}, 9)).toMatchObject([{ outcome: "success" }, { outcome: "started" }]);
});

test("a watch's rounds are recorded once an hour, and are not among the changes", async () => {
  const { gateway } = testGateway({ tools: exampleTools().tools });
  const round = { tool: "echo", args: { paths: [] }, caller: CLI_CALLER, routine: { muted: [] } };
  for (let n = 0; n < 3; n++) await gateway.invoke(round);
  const entries = await readAudit(gateway.audit, { outcome: "success" }, 9);
  // Two if the hour has just turned.
  expect([1, 2]).toContain(entries.length);
  expect(await readAudit(gateway.audit, { changes: true }, 9)).toEqual([]);
});

test("a long record is read from its end, across chunks, by filter", async () => {
  const { gateway } = testGateway({ tools: [] });
  for (let n = 0; n < 3000; n++)
    gateway.audit.record({
      caller: `token:t${n % 2}`,
      tool: `é${n}`,
      outcome: "success",
      message: "€".repeat(n === 1500 ? 90_000 : 40),
    });
  const entries = await readAudit(gateway.audit, { caller: "t0" }, 5000);
  expect(entries.map(({ tool }) => tool)).toEqual(Array.from({ length: 1500 }, (_, n) => `é${2998 - 2 * n}`));
});

test("one of 100,000 entries is found by its words, caller and date, and no page splits a millisecond", async () => {
  const { serve, token, home } = testUser();
  const dayMs = Date.parse("2027-01-02T00:00:00Z");
  const entry = (n: number) => ({
    format: 2,
    time: new Date(dayMs + Math.floor(n / 3) * 1000).toISOString(),
    caller: n % 2 ? "token:n8n" : "stdio:desk",
    tool: "get_file_content",
    arguments: { path: n === 777 ? '/srv/Küche/"Menü".txt' : `/var/log/${n}.log` },
    outcome: n % 5 ? "success" : "started",
  });
  mkdirSync(join(home, ".local/state/hostlamp"), { recursive: true });
  writeFileSync(
    join(home, ".local/state/hostlamp/audit.jsonl"),
    Array.from({ length: 100_000 }, (_, n) => `${JSON.stringify(entry(n))}\n`).join(""),
  );
  const [{ url }, owner] = await Promise.all([serve("--no-ui"), token("owner", "--scopes", "approve")]);
  const get = async (path: string, query = {}) =>
    (await http(`${url}/api/${path}?${new URLSearchParams(query)}`, { token: owner })).json;
  const paths = async (query: object) =>
    (await get("audit", query)).entries.map((found) => found.arguments.path);

  expect(await paths({ search: 'KÜCHE "menü"', caller: "n8n" })).toEqual([entry(777).arguments.path]);
  expect(await paths({ search: "küche", caller: "desk" })).toEqual([]);
  expect(await paths({ search: "outcome" })).toEqual([]);
  const window = { since: entry(3).time, before: entry(9).time };
  expect(await paths({ ...window, settled: true })).toEqual([8, 7, 6, 4, 3].map((n) => `/var/log/${n}.log`));
  expect(await paths({ ...window, limit: 1 })).toHaveLength(3);
  expect(await get("audit/callers")).toEqual({ callers: ["stdio:desk", "token:n8n"] });
});
