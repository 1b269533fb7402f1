import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import type { ConfigInput } from "../../src/config/config.ts";
import { HOUR_MS } from "../../src/core/units.ts";
import { serviceLogs } from "../../src/diagnosis/checks/service-logs.ts";
import { survey } from "../../src/diagnosis/survey.ts";
import { createInvestigator } from "../../src/doors/upstream/investigator.ts";
import { remoteExecutor } from "../../src/gateway/remote-executor.ts";
import { hostOverview } from "../../src/tools/overview/host-overview.ts";
import { findingMarks, mute, readReport, unmute } from "../../src/watch/alerts/report.ts";
import { machine } from "../diagnosis/machine.ts";
import { freePort } from "../support/free-port.ts";
import { type Script, startModelServer } from "../support/model-server.ts";
import { scratch, textAt, writeTree } from "../support/scratch.ts";
import { meminfo, soon, startReceiver, watchQuickly } from "./support.ts";

async function watched(config: ConfigInput = {}, programs: Record<string, string> = {}) {
  const [hook, monitor] = [await startReceiver(), await startReceiver()];
  const host = machine({}, programs, {
    notify: `${hook.url}/s3cret-path`,
    heartbeat: monitor.url,
    ...config,
  });
  return {
    ...host,
    hook,
    sent: () => hook.at("/s3cret-path"),
    setShort: (isShort: boolean) => writeTree(host.root, meminfo(isShort ? 100_000 : 6_000_000)),
    async rounds(howMany: number) {
      const wanted = monitor.taken.length + howMany;
      await soon(() => monitor.taken.length >= wanted);
    },
  };
}

test("a finding is sent with its link, not again after a restart, and when it has cleared meanwhile", async () => {
  const { gateway, sent, setShort, rounds } = await watched();
  setShort(true);
  const first = watchQuickly(gateway);
  await soon(() => sent().length);
  const raised = {
    event: "raised",
    host: hostname(),
    severity: "critical",
    title: "Memory is nearly used up: 97.7 MiB available of 7.6 GiB",
    evidence: [],
    url: "https://lamp.test/#/health?finding=memory%3Ashort",
  };
  expect(sent()).toEqual([raised]);
  await first.close();

  const second = watchQuickly(gateway);
  await rounds(5);
  await second.close();
  setShort(false);
  watchQuickly(gateway);
  await soon(() => sent().length > 1);
  expect(sent()).toEqual([
    raised,
    { ...raised, event: "cleared", evidence: [expect.stringContaining("It was raised at")] },
  ]);
  expect(findingMarks(gateway.state, undefined, 0, Date.now()).map(({ text }) => text)).toEqual([
    raised.title,
    `Cleared: ${raised.title}`,
  ]);
  expect(() => textAt(gateway.state.dir, "audit.jsonl")).toThrow(/ENOENT/);
});

test("while no sign changes, most rounds start no program", async () => {
  const log = join(scratch({ runs: "" }), "runs");
  const { gateway, rounds } = await watched({}, { dmesg: `echo >>${log}`, journalctl: `echo >>${log}` });
  const runs = () => readFileSync(log).length;
  watchQuickly(gateway);
  await rounds(2);
  const twoLooks = runs();
  await rounds(25);
  expect(runs()).toBeGreaterThan(twoLooks);
  expect(runs() - twoLooks).toBeLessThanOrEqual(twoLooks * 2);
});

test("a finding in a log does not clear while the journal gives no answer", async () => {
  const { gateway } = machine({}, { journalctl: 'case "$*" in *PRIORITY=6*) echo broken >&2; exit 1; esac' });
  const sources = { ...gateway.services, signal: new AbortController().signal, progress: () => undefined };
  expect((await survey(sources, "", [serviceLogs])).unchecked).toEqual([
    { check: "service logs", reason: "the journal gave no answer" },
  ]);
});

test("a failed delivery is shown without its URL, and is retried, also after a restart", async () => {
  const { gateway, hook, sent, setShort } = await watched();
  hook.answer.status = 503;
  setShort(true);
  const first = watchQuickly(gateway);
  await soon(() => hook.answer.refused > 2);
  await first.close();
  const error = "HTTP 503: the service is in trouble";
  expect(readReport(gateway).failures).toMatchObject([{ channel: "webhook", error, isRetried: true }]);
  expect(first.errors).toEqual([expect.stringContaining(`An alert did not reach webhook: ${error}.`)]);
  expect(textAt(gateway.state.dir, "alerts/present.json")).not.toContain("s3cret");

  hook.answer.status = 200;
  watchQuickly(gateway);
  await soon(() => readReport(gateway).failures.length === 0);
  expect(sent()).toMatchObject([{ event: "raised" }]);
});

test("a message that is refused for good is given up, and holds up no other", async () => {
  const { gateway, hook, sent, setShort } = await watched();
  hook.answer.status = 400;
  setShort(true);
  watchQuickly(gateway);
  await soon(() => readReport(gateway).failures.length);
  hook.answer.status = 200;
  setShort(false);
  await soon(() => sent().length);
  expect(sent()).toMatchObject([{ event: "cleared" }]);
  expect(readReport(gateway).failures).toMatchObject([{ isRetried: false }]);
});

test("failing probes are findings, and a storm of them is one message", async () => {
  const ports = await Promise.all(Array.from({ length: 5 }, freePort));
  const { gateway, sent, rounds } = await watched({ probes: ports.map((port) => `127.0.0.1:${port}`) });
  watchQuickly(gateway);
  await soon(() => sent().length);
  await rounds(3);
  expect(sent()).toMatchObject([{ event: "raised", title: "5 problems", url: "https://lamp.test/#/alerts" }]);
  for (const port of ports) expect(sent()[0].evidence.join("\n")).toContain(`127.0.0.1:${port}`);
});

test("the overview sets a muted finding apart, until the mute ends", async () => {
  const { gateway, succeeds, setShort } = await watched();
  setShort(true);
  const subject = { finding: "memory:short" };
  await mute(gateway, CLI_CALLER, subject, HOUR_MS);
  const { result, text } = await succeeds("host_overview");
  expect(result).toMatchObject({ status: "healthy", findings: [], muted: [{ id: "memory:short" }] });
  expect(text).toMatch(/besides 1 muted.*Muted by the user, and not counted:\n {2}Memory is nearly used up/s);
  await unmute(gateway, CLI_CALLER, subject);
  expect((await succeeds("host_overview")).result.status).toBe("critical");
  await mute(gateway, CLI_CALLER, subject, -1);
  expect((await succeeds("host_overview")).result.status).toBe("critical");
});

test("a mute here sets a finding apart in another host's overview, and only in that host's", async () => {
  const there = await watched();
  there.setShort(true);
  const { text, result } = await there.succeeds("host_overview");
  const call = async () => ({ text, structuredContent: result });
  const { gateway } = machine({}, {}, { hosts: [{ name: "web1" }] });
  await mute(gateway, CLI_CALLER, { finding: "memory:short", host: "WEB1" });
  const overviewOf = (host: string) =>
    remoteExecutor(hostOverview, host, { reach: async () => ({ call }) } as never).start(
      {},
      gateway.services as never,
    );
  expect(await overviewOf("web1")).toMatchObject({ text: expect.stringContaining("besides 1 muted") });
  expect(await overviewOf("web2")).toMatchObject({ text });
});

test("on a full disk alerts are sent once from memory, and stored when there is room", async () => {
  const { gateway, sent, setShort, rounds } = await watched();
  const state = { ...gateway.state, write: vi.fn(gateway.state.write) };
  state.write.mockImplementation(() => {
    throw new Error("ENOSPC");
  });
  setShort(true);
  const { errors } = watchQuickly({ ...gateway, state });
  await rounds(6);
  expect([sent().length, errors]).toEqual([1, ["Error: ENOSPC"]]);
  state.write.mockImplementation(gateway.state.write);
  await soon(() => readReport(gateway).open.length);
});

test("a mute of a cause does not hide its effects", async () => {
  const stall = "full avg10=50 avg60=50 avg300=0 total=0\nsome avg10=50 avg60=50 avg300=0 total=0\n";
  const { gateway, succeeds } = machine({ ...meminfo(100_000), "proc/pressure/memory": stall });
  const findings = async () => (await succeeds("host_overview")).result.findings;
  expect(await findings()).toMatchObject([{ id: "memory:short", covers: ["pressure:memory"] }]);
  await mute(gateway, CLI_CALLER, { finding: "memory:short" });
  expect(await findings()).toMatchObject([{ id: "pressure:memory" }]);
});

test("a waiting approval is announced once, without what it would write", async () => {
  const { gateway, sent, asks, rounds } = await watched();
  const { id, title } = await asks("write_file", { path: "notes", content: "for no channel's eyes" });
  const first = watchQuickly(gateway);
  await soon(() => sent().length);
  await first.close();
  watchQuickly(gateway);
  await rounds(3);
  expect(sent()).toMatchObject([{ event: "approval", title, url: `https://lamp.test/#/approvals/${id}` }]);
  expect(JSON.stringify(sent())).not.toContain("eyes");
});

async function proposing(script: Script[]) {
  const model = await startModelServer(script);
  onTestFinished(model.close);
  const host = await watched({ ollamaHost: model.url, approval: "client" });
  host.setShort(true);
  const start = () => watchQuickly(host.gateway, { investigate: createInvestigator(host.gateway) });
  return { ...host, model, start };
}

const writes = (path: string) => ({ calls: [{ name: "write_file", args: { path, content: "x" } }] });

test("an investigation leaves one request for a person, which outlasts a restart and ends when the finding clears", async () => {
  const script = [writes("first"), writes("second"), { text: "A cache is too large." }];
  const { gateway, cwd, model, start, sent, setShort, rounds } = await proposing(script);
  const first = start();
  await soon(() => sent().length > 1);
  await first.close();
  const [alert] = readReport(gateway).open;
  expect(sent()[1]).toMatchObject({ event: "approval", url: `https://lamp.test/#/chat/${alert?.chat}` });
  expect(sent()[1].evidence).toContain("The agent says: A cache is too large.");
  expect(JSON.stringify(model.requests[0]?.messages)).toContain("Memory is nearly used up");
  expect(model.requests[2]?.messages.at(-1)?.content).toContain("You have made your one request");

  start();
  await rounds(3);
  const waiting = await gateway.operations.waiting();
  expect(waiting).toMatchObject([{ id: alert?.operation, caller: "watch" }]);
  expect(Date.parse(waiting[0]?.expiresAt ?? "") - Date.now()).toBeGreaterThan(23 * HOUR_MS);

  setShort(false);
  await soon(async () => (await gateway.operations.waiting()).length === 0 && sent().length > 2);
  expect((await gateway.operations.find(alert?.operation ?? ""))?.state).toBe("void");
  expect(() => textAt(cwd, "first")).toThrow(/ENOENT/);
  expect([sent().map(({ event }) => event), model.requests.length]).toEqual([
    ["raised", "approval", "cleared"],
    3,
  ]);
});

test("an investigation's one request is its change, and not a probe before or after it", async () => {
  // A URL's path is sent only with a yes.
  const probes = { calls: [{ name: "probe", args: { target: `${(await startReceiver()).url}/reset?all` } }] };
  const { gateway, root, model, start, sent } = await proposing([
    probes,
    writes("fix"),
    probes,
    { text: "Done." },
  ]);
  writeTree(root, { "proc/net/tcp": readFileSync("/proc/net/tcp", "utf8") });
  start();
  await soon(() => sent().length > 1);
  expect(await gateway.operations.waiting()).toMatchObject([
    { id: readReport(gateway).open[0]?.operation, tool: "write_file" },
  ]);
  expect(model.requests[1]?.messages.at(-1)?.content).toContain("Nobody is at hand");
});

test("an investigation is stopped when its finding clears", async () => {
  const { model, start, setShort } = await proposing([{ hang: true }]);
  start();
  await soon(() => model.requests.length);
  expect(model.requests[0]?.isClosed).toBe(false);
  setShort(false);
  await soon(() => model.requests[0]?.isClosed);
});

test("no more investigations start in a day than the limit", async () => {
  const ports = await Promise.all(Array.from({ length: 12 }, freePort));
  const { gateway, rounds } = await watched({ probes: ports.map(String) });
  let started = 0;
  watchQuickly(gateway, { investigate: async () => `number ${++started}` });
  await soon(() => started >= 10);
  await rounds(4);
  expect([readReport(gateway).open.length, started]).toEqual([12, 10]);
});

test("the records of format 2 open, and their waiting message is sent", async () => {
  const { gateway, sent } = await watched();
  cpSync(join(import.meta.dirname, "fixtures/format-2"), gateway.state.dir, { recursive: true });
  expect(readReport(gateway)).toMatchObject({
    open: [{ finding: "memory:short", severity: "critical", chat: expect.any(String), isMuted: false }],
    past: [{ finding: "service:shop.service", host: "web1", clearedAt: "2025-01-03T09:12:00.000Z" }],
    mutes: [{ finding: "reboot:pending" }],
    failures: [{ channel: "webhook", isRetried: true }],
  });
  watchQuickly(gateway);
  await soon(() => sent().length > 1);
  expect(sent()).toMatchObject([
    { event: "raised", evidence: [expect.stringMatching(/^Sent late/), "6.9 GiB: java"] },
    { event: "cleared" },
  ]);
});

test("a damaged record is reported and left as it is, and alerts go on", async () => {
  const { gateway, sent, setShort } = await watched();
  const path = gateway.state.prepare("alerts/present.json");
  writeFileSync(path, "{");
  setShort(true);
  const { errors } = watchQuickly(gateway);
  await soon(() => sent().length);
  expect([errors, textAt(path)]).toEqual([[expect.stringContaining("is damaged")], "{"]);
});
