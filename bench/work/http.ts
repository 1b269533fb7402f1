import { readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { packagePath } from "../../src/core/package.ts";
import { table } from "../../src/core/text.ts";
import { GIB, SECOND_MS } from "../../src/core/units.ts";
import { connectDoor, type HttpDoor, type WireClient } from "../../test/support/wire-clients.ts";
import type { Work } from "../bench.ts";
import { median, verdict } from "../compare.ts";
import { type HttpServer, launchHere, serveHostlamp, serveHttp } from "../processes.ts";
import { peerPython, QUIET_FASTMCP } from "../servers.ts";

const CONNECTIONS = 16;
const ROUNDS = 7;
const ROUND_MS = 500;
// V8 needs several thousand calls to optimise, and a server runs for days.
const WARM_UP_MS = 4000;
const TICK_MICROSECONDS = 10_000;

interface Round {
  readonly callsPerSecond: number;
  /** CPU time for each call. The client's shows that the load is not what is measured. */
  readonly serverMicroseconds: number;
  readonly clientMicroseconds: number;
}

interface Entrant {
  readonly name: string;
  readonly server: HttpServer;
}

/** Each server rounds in its own way. */
function hasTotalMemory(answer: string): boolean {
  const gib = /(?:Mem:|[Mm]emory:) +([\d.]+) ?Gi/.exec(answer)?.[1];
  return Math.abs(Number(gib) - totalmem() / GIB) <= 1;
}

const CHECKS = Object.entries({
  get_memory_usage: hasTotalMemory,
  get_disk_space: (answer: string): boolean => /^\/ .*\d|\d% +\/( |$)/m.test(answer),
});

/** The CPU time of a process and of the children that it has waited for. */
function cpuMicroseconds(pid: number): number {
  const ticks = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 15) ?? [];
  return ticks.reduce((sum, count) => sum + Number(count), 0) * TICK_MICROSECONDS;
}

/** Every client calls the two tools in turn, for `ms`. */
async function runRound(
  { name, server }: Entrant,
  clients: readonly WireClient[],
  ms: number,
): Promise<Round> {
  const [startedAt, serverBefore, ownBefore] = [
    performance.now(),
    cpuMicroseconds(server.pid),
    cpuMicroseconds(process.pid),
  ];
  let calls = 0;
  async function keepCalling({ call }: WireClient): Promise<void> {
    for (; performance.now() - startedAt < ms; calls += CHECKS.length) {
      for (const [tool, isRight] of CHECKS) {
        const answer = await call(tool);
        if (!isRight(answer)) throw new Error(`${tool}: wrong answer from ${name}:\n${answer}`);
      }
    }
  }
  await Promise.all(clients.map(keepCalling));
  return {
    callsPerSecond: (calls * SECOND_MS) / (performance.now() - startedAt),
    serverMicroseconds: (cpuMicroseconds(server.pid) - serverBefore) / calls,
    clientMicroseconds: (cpuMicroseconds(process.pid) - ownBefore) / calls,
  };
}

async function race(door: HttpDoor, entrants: readonly Entrant[]): Promise<void> {
  const lanes = [];
  for (const entrant of entrants) {
    const { url, token } = entrant.server;
    const clients = await Promise.all(
      Array.from({ length: CONNECTIONS }, () => connectDoor(door, url, token)),
    );
    await runRound(entrant, clients, WARM_UP_MS);
    lanes.push({ entrant, clients, rounds: [] as Round[] });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const { entrant, clients, rounds } of lanes) rounds.push(await runRound(entrant, clients, ROUND_MS));
  }
  await Promise.all(lanes.flatMap(({ clients }) => clients.map((client) => client.leave())));

  const typical = (rounds: readonly Round[], figure: keyof Round): number =>
    Math.round(median(rounds.map((round) => round[figure])));
  const ours = typical(lanes[0]?.rounds ?? [], "callsPerSecond");
  const rows = lanes.map(({ entrant: { name }, rounds }, lane) => [
    "",
    name.padEnd(28),
    `${typical(rounds, "callsPerSecond")} calls/s`.padStart(14),
    `CPU ${typical(rounds, "serverMicroseconds")} µs a call, client ${typical(rounds, "clientMicroseconds")} µs`,
    lane > 0 ? verdict(ours / typical(rounds, "callsPerSecond")) : "",
  ]);
  console.log(`memory and disk figures over ${door}, ${CONNECTIONS} connections\n${table(rows)}\n`);
}

export const work: Work = async (bench) => {
  const python = peerPython("http");
  const peer = (script: string, ...args: string[]): Promise<HttpServer> =>
    serveHttp(bench, (port) =>
      launchHere(bench, [python, packagePath(`bench/peers/${script}`), ...args, port], QUIET_FASTMCP),
    );
  const [hostlamp, sdk, fastMcp, httpServer] = await Promise.all([
    serveHostlamp(bench),
    peer("mcp_peer.py", "sdk"),
    peer("mcp_peer.py", "fastmcp"),
    peer("rest_peer.py"),
  ]);
  const ours = { name: "hostlamp", server: hostlamp };
  const frameworks = [
    { name: "Python SDK", server: sdk },
    { name: "FastMCP", server: fastMcp },
  ];
  await race("MCP 2026-07-28", [ours, ...frameworks]);
  await race("MCP 2025-11-25", [ours, ...frameworks]);
  await race("REST", [ours, { name: "http.server, free and df", server: httpServer }]);
};
