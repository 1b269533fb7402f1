import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { CLI, testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";

/** Servers that have each run a command, with a supply of watches and a row of shares that are this test's alone. */
function withWatches(supply: number, script: string) {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`f${index}/keep`, ""]));
  const { cwd, env } = testUser({ files });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "t", version: "1" } };
  const request = (id: number, method: string, params: object) =>
    JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const command = { name: "run_readonly_command", arguments: { command: "cat f*/.p*; echo ran" } };
  const prelude = `
    mount -t tmpfs tmpfs /mnt; echo ${supply} >/mnt/supply; mount --bind /mnt/supply /proc/sys/fs/inotify/max_user_watches
    ask() { echo "$CALL"; until [ $(grep -c ran /mnt/out$1) -ge $2 ]; do sleep 0.1; done; }
    watches() { cat /proc/$1/fdinfo/* 2>/dev/null | grep -c '^inotify wd' || true; }
    server() {
      mkfifo /mnt/in$1; : >/mnt/out$1
      "$NODE" "$CLI" mcp --root . </mnt/in$1 >/mnt/out$1 &
      exec {input}>/mnt/in$1
      echo "$HELLO" >&$input; ask $1 1 >&$input
    }`;
  const namespaces = "--user --map-root-user --net --mount --pid --fork --kill-child --mount-proc".split(" ");
  const { stdout, stderr } = spawnSync("unshare", [...namespaces, "bash", "-ec", `${prelude}\n${script}`], {
    cwd,
    env: {
      ...env,
      NODE: process.execPath,
      CLI,
      HELLO: request(1, "initialize", hello),
      CALL: request(2, "tools/call", command),
    },
    encoding: "utf8",
    timeout: 60_000,
    killSignal: "SIGKILL",
  });
  expect(stdout, stderr).not.toBe("");
  return stdout.trim().split("\n");
}

const isLacking = lacksRoot() || lacksProgram("unshare");

it.skipIf(isLacking)("any number of servers hold less than a quarter of the account's watches", () => {
  const held = withWatches(2048, "for n in 1 2 3 4; do server $n; watches $!; done").map(Number);
  expect(held).toEqual([240, 120, 60, 30]);
});

it.skipIf(isLacking)(
  "a server gives its watches back when the account runs out, and still finds secrets",
  () => {
    const [held, reply] = withWatches(
      8192,
      `echo 100 >/proc/sys/user/max_inotify_watches; server 1
    echo db:5432:shop:shop:hunter2 >f7/.pgpass; ask 1 2 >&$input; watches $!; tail -n 1 /mnt/out1`,
    );
    expect(held).toBe("0");
    expect(reply).toContain("f7/.pgpass: Permission denied");
  },
);
