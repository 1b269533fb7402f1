import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { TRIAL_MARK } from "../core/installed-copy.ts";
import { INSTALL_LIMITS } from "../core/limits/install.ts";
import { entryPath } from "../core/package.ts";

const LOG = "trial.log";

/** The code cache holds only what has run, so these are what an assistant usually calls first. */
const CALLS = [
  { name: "get_memory_usage" },
  { name: "list_processes", arguments: { sort: "memory" } },
  { name: "get_file_content", arguments: { path: LOG } },
  { name: "search_files", arguments: { directory: ".", contains: "failed" } },
  { name: "query_logs", arguments: { source: LOG, since: "1h", level: "error" } },
  { name: "disk_usage", arguments: { path: "." } },
];

const REQUESTS = [
  {
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "trial", version: "1" } },
  },
  { method: "tools/list" },
  ...CALLS.map((params) => ({ method: "tools/call", params })),
];

/** One short MCP session with the built command, in a home of its own below `folder`. At its end the command saves its code cache. */
export async function trySession(folder: string): Promise<void> {
  const home = mkdtempSync(join(folder, "hostlamp-trial-"));
  writeFileSync(join(home, LOG), `${new Date().toISOString()} ERROR [trial] step 1 failed\n`);
  const inherited = Object.entries(process.env).filter(([name]) => !/^(HOSTLAMP|XDG)_/.test(name));
  const server = spawn(process.execPath, [entryPath("cli"), "mcp", "--root", home], {
    cwd: home,
    env: { ...Object.fromEntries(inherited), HOME: home, [TRIAL_MARK]: "1" },
    stdio: ["pipe", "pipe", "inherit"],
    timeout: INSTALL_LIMITS.startMs,
    killSignal: "SIGKILL",
  });
  const closed = once(server, "close");
  const replies = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  server.stdin.on("error", () => undefined);
  try {
    for (const [id, request] of REQUESTS.entries()) {
      server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...request })}\n`);
      const { value = "{}" } = await replies.next();
      if (!JSON.parse(value).result) throw new Error(`it did not answer ${request.method}.`);
    }
  } finally {
    server.stdin.end();
    await closed;
    rmSync(home, { recursive: true });
  }
}
