import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { GIB, MINUTE_MS } from "../src/core/units.ts";
import { createState, type State } from "../src/state/state.ts";
import { type Launch, launchOf, type ServerName } from "./servers.ts";

/** Calls a tool and gives its text. */
export type CallTool = (
  tool: string,
  args?: Record<string, unknown>,
  signal?: AbortSignal,
) => Promise<string>;

/** A server on stdio. */
export interface Server extends CallTool {
  /** Puts a new process in its place, which has listed its tools and done nothing else. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** What a piece of work is given. All that it makes through this is removed when the work ends. */
export interface Bench {
  /** An empty folder for fixtures, and the servers' starting folder. */
  readonly folder: string;
  /** The servers' HOME. */
  readonly home: string;
  /** Their PATH and HOME. */
  readonly env: Record<"PATH" | "HOME", string>;
  /** hostlamp's state folder there. */
  readonly state: State;
  /** Starts a server on stdio. hostlamp runs with its guard and audit on, as always. */
  connect(name: ServerName, ...flags: string[]): Promise<Server>;
  /** Starts any other server on stdio. */
  connectTo(launch: Launch): Promise<Server>;
  /** Runs a native program and gives its output. */
  native(program: string, ...args: string[]): Promise<string>;
  onEnd(cleanUp: () => unknown): void;
}

export type Work = (bench: Bench) => Promise<void>;

async function interruption(signal: AbortSignal): Promise<never> {
  const [name] = await Promise.race(
    ["SIGINT", "SIGTERM", "SIGHUP"].map((name) => once(process, name, { signal })),
  );
  throw new Error(`The benchmark was stopped by ${name}.`);
}

export async function runWork(work: Work): Promise<void> {
  const cleanUps: (() => unknown)[] = [];
  const scratch = (): string => {
    const made = realpathSync(mkdtempSync(join(tmpdir(), "hostlamp-bench-")));
    // Quicker than Node's own removal, which counts over millions of files.
    cleanUps.push(() => execFileSync("rm", ["-rf", made]));
    return made;
  };
  const [folder, home, standIns] = [scratch(), scratch(), scratch()];
  // An overview would otherwise ask this machine's own container engines, and Podman writes to its store when asked.
  for (const engine of ["docker", "podman"])
    writeFileSync(join(standIns, engine), "#!/bin/sh\n", { mode: 0o755 });
  const env = { PATH: `${standIns}:${process.env.PATH}`, HOME: home };

  async function connectTo(launch: Launch): Promise<Server> {
    let client: Client;
    async function start(): Promise<void> {
      client = new Client({ name: "bench", version: "1" });
      await client.connect(
        new StdioClientTransport({ ...launch, cwd: folder, stderr: "ignore", maxBufferSize: GIB }),
      );
      await client.listTools();
    }
    const call: CallTool = async (name, args = {}, signal) => {
      const { content } = await client.callTool(
        { name, arguments: args },
        { signal, timeout: 5 * MINUTE_MS },
      );
      return content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
    };
    const stop = (): Promise<void> => client.close();
    cleanUps.push(stop);
    await start();
    return Object.assign(call, { stop, restart: () => stop().then(start) });
  }

  function connect(name: ServerName, ...flags: string[]): Promise<Server> {
    const launch = launchOf(name, { env, folder });
    return connectTo({ ...launch, args: [...launch.args, ...flags] });
  }

  const ended = new AbortController();
  try {
    const working = work({
      folder,
      home,
      env,
      state: createState(join(home, ".local/state/hostlamp")),
      connect,
      connectTo,
      native: async (program, ...args) =>
        (await promisify(execFile)(program, args, { maxBuffer: GIB })).stdout,
      onEnd: (cleanUp) => cleanUps.push(cleanUp),
    });
    await Promise.race([working, interruption(ended.signal)]);
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
    ended.abort();
  }
}
