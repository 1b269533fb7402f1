import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { bytes, KIB, SECOND_MS } from "../../src/core/units.ts";
import type { Work } from "../bench.ts";
import { type Contender, compare, median } from "../compare.ts";
import { launchOf, type ServerName } from "../servers.ts";

const INITIALIZE = {
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: { name: "bench", version: "1" },
};

export const work: Work = async (bench) => {
  const sizes = new Map<ServerName, { resident: number[]; listing: string }>();

  function contender(name: ServerName, target?: number): Contender {
    const { command, args, env } = launchOf(name, bench);
    const size = { resident: [] as number[], listing: "" };
    sizes.set(name, size);

    let running: ChildProcess;

    async function run(): Promise<string> {
      const server = spawn(command, args, { env, cwd: bench.folder, stdio: ["pipe", "pipe", "ignore"] });
      running = server;
      const send = (message: object): boolean =>
        server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
      send({ id: 1, method: "initialize", params: INITIALIZE });
      for await (const line of createInterface({ input: server.stdout })) {
        const { id, result } = JSON.parse(line);
        if (id === 1) {
          send({ method: "notifications/initialized" });
          send({ id: 2, method: "tools/list" });
        }
        if (id !== 2) continue;
        size.listing = JSON.stringify(result);
        break;
      }
      return size.listing;
    }

    async function tidy(): Promise<void> {
      size.resident.push(
        Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${running.pid}/status`, "utf8"))?.[1]) * KIB,
      );
      // As a client would end it. Killed outright, no server could save what its next start reads.
      running.kill("SIGTERM");
      const timer = setTimeout(() => running.kill("SIGKILL"), SECOND_MS);
      await once(running, "exit");
      clearTimeout(timer);
    }
    return { name, target, run, tidy, isRight: (listing) => JSON.parse(listing).tools.length > 10 };
  }

  await compare({
    work: "start to the first tools/list",
    rounds: 15,
    ours: contender("hostlamp"),
    rivals: [contender("filesystem", 2), contender("commander", 5)],
  });
  for (const [name, { resident, listing }] of sizes) {
    const tools = JSON.parse(listing).tools.length;
    console.log(
      `  ${name}: ${bytes(median(resident))} resident; ${tools} tools in ${Buffer.byteLength(listing)} bytes`,
    );
  }
  console.log();
};
