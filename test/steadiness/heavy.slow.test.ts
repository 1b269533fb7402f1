import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { GIB, MIB } from "../../src/core/units.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { HTTP_DOORS } from "../support/wire-clients.ts";
import { type CappedServer, cappedServer, PATIENTLY, times } from "./server.ts";

const LOG_LINES = 20_000;
const FILES = 2000;

async function start() {
  const user = testUser();
  const server = await cappedServer(user, await user.token(), "--no-ui", "--approval", "client");
  return { server, at: (name: string) => join(user.cwd, name) };
}

/** The most that the server uses from now on. */
function watchPeaks(server: CappedServer) {
  const peaks = server.usage();
  const timer = setInterval(() => {
    for (const [figure, now] of Object.entries(server.usage())) peaks[figure] = Math.max(peaks[figure], now);
  }, 25);
  onTestFinished(() => clearInterval(timer));
  return peaks;
}

describe.skipIf(lacksProgram("prlimit", "mkfifo"))("the server", () => {
  test.each([
    ["search_files", { directory: "tree", contains: "needle" }, /^1 file found.*1: needle/s],
    ["search_files", { directory: "tree" }, /^2,000 files/],
    ["disk_usage", { path: "tree", depth: 1 }, /2,000 files/],
    ["list_directory", { path: "tree" }, /2,000 entries/],
    ["query_logs", { source: "app.log" }, /20,000 entries/],
    ["get_file_content", { path: "packed.gz", tail: 1 }, /item 19999 /],
    ["run_readonly_command", { command: "head -c 1M /dev/zero | tr '\\0' x; echo done" }, /xdone$/],
    ["host_overview", {}, /^(Status|No problems found)/],
    ["list_processes", {}, /^[\d,]+ processes/],
  ])("takes 100 calls of %s %j at once within bounds", async (tool, args, expected) => {
    const { server, at } = await start();
    const log = times(
      LOG_LINES,
      (line) => `2026-06-05T10:00:00Z INFO sold item ${line} to the next customer\n`,
    ).join("");
    writeFileSync(at("app.log"), log);
    writeFileSync(at("packed.gz"), gzipSync(log));
    mkdirSync(at("tree"));
    if (Object.values(args).includes("tree"))
      times(FILES, (file) => writeFileSync(at(`tree/${file}`), file ? "hay\n" : "needle\n"));
    const clients = await Promise.all(times(100, (index) => server.connect(HTTP_DOORS[index % 3])));
    const peaks = watchPeaks(server);

    for (const answer of await Promise.all(clients.map(({ call }) => call(tool, args))))
      expect(answer).toMatch(expected);
    expect(server.output.stderr).toBe("");
    expect(peaks.children).toBeLessThan(64);
    expect(peaks.threads).toBeLessThan(32);
    expect(peaks.descriptors).toBeLessThan(600);
    expect(peaks.peakMib).toBeLessThan(600);
  });

  test("ends the searches and log queries of clients that vanish", async () => {
    const { server, at } = await start();
    writeFileSync(at("endless.log"), "2026-06-05T10:00:00Z INFO a line\n".repeat(1000));
    truncateSync(at("endless.log"), 512 * GIB);
    await (await server.connect()).call("read_uptime");
    const idle = server.usage();
    const clients = await Promise.all(times(9, (index) => server.connect(HTTP_DOORS[index % 3])));
    const calls: [string, Record<string, unknown>][] = [
      ["query_logs", { source: "endless.log" }],
      ["get_file_content", { path: "endless.log", offset: 2000 }],
      ["run_readonly_command", { command: "cksum endless.log", timeout: 200 }],
    ];
    for (const [index, { call }] of clients.entries())
      call(...calls[Math.floor(index / 3)]).catch(() => undefined);
    await vi.waitUntil(() => server.usage().children >= 3, PATIENTLY);
    for (const client of clients) client.vanish();

    await vi.waitFor(() => expect(server.output.stdout.match(/endless\.log/g)).toHaveLength(9), PATIENTLY);
    await vi.waitFor(() => expect(server.usage().descriptors).toBeLessThan(idle.descriptors + 15), PATIENTLY);
    expect(server.output.stderr).toBe("");
  });

  test("gives every tool that takes a path a bounded answer for what is no ordinary file", async () => {
    const { server, at } = await start();
    execFileSync("mkfifo", [at("fifo")]);
    symlinkSync("loop", at("loop"));
    symlinkSync(".", at("itself"));
    symlinkSync("/dev/zero", at("zero"));
    const { call } = await server.connect();
    for (const path of [
      "fifo",
      "loop",
      "loop/below",
      "zero",
      "/dev/zero",
      "x".repeat(MIB),
      "a/".repeat(MIB),
    ]) {
      const calls = {
        get_file_content: { path },
        list_directory: { path },
        query_logs: { source: path.startsWith("/") ? path : `./${path}` },
        search_files: { directory: path, contains: "x" },
        verify_file_content: { path, guess: "x" },
        disk_usage: { path, depth: 1 },
        query_packages: { owns: path },
        run_readonly_command: { command: "true", cwd: path },
        // A change is tried only on this test's own files.
        ...(!path.includes("zero") && {
          edit_file: { path, old_text: "a", new_text: "b" },
          write_file: { path, content: "x" },
        }),
      };
      for (const [tool, args] of Object.entries(calls)) {
        const answer = await call(tool, args);
        expect.soft(answer.length, `${tool} ${path.slice(0, 20)}`).toBeLessThan(2 * CALL_LIMITS.replyBytes);
        expect.soft(answer.slice(0, 300)).not.toContain("unexpectedly");
      }
    }
    expect(await call("search_files", { directory: ".", contains: "x" })).toMatch(/^(No|0) /);
    expect(server.output.stderr.slice(0, 1000)).toBe("");
  });

  test("is not held by patterns that would take a backtracking matcher for ever", async () => {
    const { server, at } = await start();
    const bait = `${"a".repeat(200)}!`;
    writeFileSync(at(bait), `${bait}\n`);
    appendFileSync(at("app.log"), `2026-06-05T10:00:00Z INFO ${bait}\n`.repeat(100));
    const { call } = await server.connect();
    const expressions = ["(a+)+$", "(a|aa)+$", "(.*a){30}b", `${"a*".repeat(30)}b`, "((a{100}){100}){100}"];
    const globs = [`${"*a".repeat(30)}b`, "{a,b}".repeat(40), "+(+(a))b", `${"**/".repeat(40)}b`];
    for (const pattern of [...expressions, ...globs]) {
      const answers = [
        await call("search_files", { directory: ".", pattern }),
        await call("search_files", { directory: ".", contains: pattern }),
        await call("query_logs", { source: "./app.log", match: pattern }),
        await call("list_processes", { match: pattern }),
        await call("query_packages", { name: pattern }),
      ];
      for (const answer of answers) expect(answer).not.toContain("unexpectedly");
    }
    expect(server.output.stderr).toBe("");
  });
});
