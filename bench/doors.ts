import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startContainer } from "../test/support/container.ts";
import { connectDoor, type HttpDoor } from "../test/support/wire-clients.ts";
import type { Bench, CallTool } from "./bench.ts";
import type { Door, Doors } from "./first-calls.ts";
import { type Hostlamp, serveHostlamp } from "./processes.ts";

/** No door asks a person, so that changes can be timed. */
const UNASKED = ["--approval", "client"];

/** Calls a tool with `hostlamp call`. */
export function callOnce({ folder }: Bench, hostlamp: Hostlamp, ...policy: string[]): CallTool {
  return async (tool, args = {}, signal) => {
    const {
      command,
      args: argv,
      env,
    } = hostlamp(["call", ...UNASKED, ...policy, tool, JSON.stringify(args)]);
    // A request for approval has an exit status of its own. Each answer is checked by its text.
    const { stdout, stderr } = await promisify(execFile)(command, argv, { cwd: folder, env, signal }).catch(
      (failed: { stdout: string; stderr: string }) => failed,
    );
    return stdout + stderr;
  };
}

export function toolDoors(bench: Bench, hostlamp: Hostlamp, ...policy: string[]): Doors<CallTool> {
  const over =
    (door: HttpDoor): Door<CallTool> =>
    async () => {
      const { url, token, stop } = await serveHostlamp(bench, hostlamp, ...UNASKED, ...policy);
      const { call, vanish } = await connectDoor(door, url, token);
      const client: CallTool = (tool, args, signal) => {
        signal?.addEventListener("abort", vanish);
        return call(tool, args);
      };
      return { client, stop };
    };
  return {
    async stdio() {
      const client = await bench.connectTo(hostlamp(["mcp", ...UNASKED, ...policy]));
      return { client, stop: client.stop };
    },
    HTTP: over("MCP 2026-07-28"),
    REST: over("REST"),
    CLI: async () => ({ client: callOnce(bench, hostlamp, ...policy) }),
  };
}

/** The container's processes and files, but our network, so that its server can be reached. */
export async function hostlampInContainer({ onEnd }: Bench): Promise<Hostlamp> {
  const container = await startContainer();
  onEnd(container.stop);
  return (argv, env = {}) => {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    // nsenter passes no signal on.
    const endingWithIt = ["setpriv", "--pdeathsig=TERM"];
    const { command, args } = container.commandLine([...variables, ...endingWithIt, "hostlamp", ...argv]);
    const joined = args.flatMap((arg) =>
      arg === "--all" ? ["--mount", "--pid", "--uts", "--ipc", "--cgroup"] : arg,
    );
    return { command, args: joined, env: { PATH: process.env.PATH ?? "" } };
  };
}
