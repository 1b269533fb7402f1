import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Chart } from "../../src/core/chart.ts";
import { readTier, TIERS, type Tier } from "../../src/history/store.ts";
import { gauge } from "../../src/watch/metrics.ts";
import { type TestUser, testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { lacksProgram } from "../support/needs.ts";
import { stop } from "../support/processes.ts";
import { scratch, standIns } from "../support/scratch.ts";

const PATIENTLY = { timeout: 60_000, interval: 300 };

const watcher = (homeFiles = {}) => testUser({ homeFiles, env: { HOSTLAMP_WATCH_INTERVAL: "1" } });
const stateOf = ({ home }: TestUser) => join(home, ".local/state/hostlamp");
const samplesOf = (user: TestUser) => readTier(stateOf(user), TIERS[0] as Tier, 0, Date.now());
const get = (url: string, token: string) => fetch(url, { headers: { Authorization: `Bearer ${token}` } });
const chartAt = async (url: string, token: string) => (await (await get(url, token)).json()) as Chart;

function start(program: string, ...args: string[]) {
  const child = spawn(program, args, { stdio: "ignore" });
  onTestFinished(() => stop(child));
  return child;
}

test("one of two servers records, the other takes over after kill -9, and no command line is stored", async () => {
  const user = watcher();
  const hog =
    'process.title = "hoarder"; const kept = []; setInterval(() => kept.length < 100 && kept.push(Buffer.alloc(2e6, 1)), 500)';
  start(process.execPath, "-e", hog);
  start(
    process.execPath,
    "-e",
    hog.replace('process.title = "hoarder";', ""),
    "--",
    "--password=canary-4711",
  );
  const first = await user.serve("--no-ui");
  await vi.waitUntil(() => samplesOf(user).length > 0, PATIENTLY);
  const second = await user.serve("--no-ui");
  await vi.waitUntil(() => samplesOf(user).length > 6, PATIENTLY);
  first.child.kill("SIGKILL");
  await once(first.child, "exit");
  const killedMs = Date.now();
  await vi.waitUntil(() => samplesOf(user).some(({ start }) => start > killedMs), PATIENTLY);
  await vi.waitFor(async () => {
    const { stdout } = await user.run("call", "query_history", '{"about": "hoarder"}');
    expect(stdout).toMatch(/The memory of hoarder .*grows by/);
    expect(stdout).not.toContain("Nothing records");
  }, PATIENTLY);
  await second.stop();

  const samples = samplesOf(user);
  expect(samples.filter(({ start }, index) => start < (samples[index - 1]?.end ?? 0))).toEqual([]);
  const folder = join(stateOf(user), "history/samples");
  for (const name of readdirSync(folder))
    expect(readFileSync(join(folder, name), "utf8")).not.toContain("canary");
  expect((await user.run("call", "query_history")).stdout).toContain("Nothing records");
}, 180_000);

test("charts come from this host and from others, and one that is older or does not record says so", async () => {
  const [recording, idle] = [watcher(), testUser()];
  await recording.serve("--no-ui");
  // It renames the resource on the way in, which is how a version without it sees the request.
  const older = `sed -u s,host://history,host://unknown, | (${idle.remoteCommand} mcp) #`;
  const hosts = Object.entries({ web: recording.remoteCommand, idle: idle.remoteCommand, old: older });
  const settings = hosts.map(
    ([name, command]) => `[[hosts]]\nname = "${name}"\ncommand = ${JSON.stringify(command)}\n`,
  );
  const user = watcher({ ".config/hostlamp/config.toml": settings.join("") });
  user.env.PATH = `${standIns({ ssh: 'for last; do :; done; exec sh -c "$last"' })}:${user.env.PATH}`;
  const { url } = await user.serve("--no-ui", "--no-watch");
  const token = await user.token();
  const chartOf = (query: string) => chartAt(`${url}/api/history?${query}`, token);

  await vi.waitFor(async () => {
    const { state, points } = await chartOf("host=web&since=1h&points=60");
    expect([state, points.length, points[0]?.figures]).toEqual(["recording", 60, undefined]);
    expect(points.at(-1)?.figures?.memory?.culprits?.[0]?.use).toMatch(/iB$/);
  }, PATIENTLY);
  expect(await chartOf("since=365d&points=99999")).toMatchObject({
    state: "stopped",
    points: { length: 720 },
  });
  expect(await chartOf("host=idle")).toMatchObject({
    state: "stopped",
    note: expect.stringContaining("On idle:"),
  });
  expect(await chartOf("host=old")).toMatchObject({
    state: "unsupported",
    note: expect.stringContaining("Upgrade"),
  });
  expect((await get(`${url}/api/history?points=many`, token)).status).toBe(400);
  const limited = await user.token("uptime", "--scopes", "read", "--tools", "read_uptime");
  for (const path of ["/api/history", "/metrics"]) {
    expect((await fetch(url + path)).status).toBe(401);
    expect((await get(url + path, limited)).status).toBe(403);
  }
  expect(await (await get(`${url}/metrics`, token)).text()).toMatch(
    /^hostlamp_watching 0$.*^hostlamp_cpu_busy_ratio /ms,
  );
}, 120_000);

test.skipIf(lacksProgram("prometheus", "promtool"))(
  "Prometheus scrapes the figures and findings, and promtool accepts them",
  async () => {
    const [port, closedPort] = [await freePort(), await freePort()];
    const user = watcher({ ".config/hostlamp/config.toml": `probes = ["127.0.0.1:${closedPort}"]\n` });
    const { url } = await user.serve("--no-ui");
    const token = await user.token("prometheus", "--scopes", "read");
    const folder = scratch();
    const job = {
      job_name: "hostlamp",
      authorization: { credentials: token },
      static_configs: [{ targets: [new URL(url).host] }],
    };
    writeFileSync(
      join(folder, "config.yml"),
      JSON.stringify({ global: { scrape_interval: "2s" }, scrape_configs: [job] }),
    );
    start(
      "prometheus",
      `--config.file=${folder}/config.yml`,
      `--storage.tsdb.path=${folder}/data`,
      `--web.listen-address=127.0.0.1:${port}`,
    );

    const query = `hostlamp_finding{id=~".*${closedPort}"} and on() sum(hostlamp_owner_memory_bytes) > 1e7 and on() hostlamp_memory_used_ratio < 1`;
    await vi.waitFor(async () => {
      const answer = await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`);
      expect(await answer.json()).toMatchObject({ data: { result: [{ metric: { muted: "false" } }] } });
    }, PATIENTLY);
    const odd = gauge("odd", "Host text.", [
      [{ owner: 'a"} 1\n\\b\té' }, 1],
      [{ owner: "twice" }, 1],
      [{ owner: "twice" }, 1],
    ]);
    const input = (await (await get(`${url}/metrics`, token)).text()) + odd;
    expect(spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" })).toMatchObject({
      status: 0,
      stderr: "",
    });
  },
  120_000,
);
