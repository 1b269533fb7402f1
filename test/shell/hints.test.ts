import fc from "fast-check";
import { expect, it } from "vitest";
import type { CommandResult } from "../../src/shell/command.ts";
import { sandboxHint, simpleCommands } from "../../src/shell/hints.ts";
import { freePort } from "../support/free-port.ts";
import { userAs } from "../support/plain-user.ts";

const VIEW = { abi: 6, roots: [], canaries: [], closed: { paths: ["/etc/shadow"] } };
const programs = { which: (name: string) => (name === "exim4" ? "/usr/sbin/exim4" : `/usr/bin/${name}`) };
const hint = (command: string, result: Partial<CommandResult> = {}) =>
  sandboxHint(command, { exitCode: 0, stdout: "", stderr: "", ...result } as CommandResult, VIEW, programs);

it.each([
  "sudo -n /usr/sbin/service --status-all",
  "for s in a b; do LANG=C timeout 5 systemctl is-active $s; done",
  'echo "state: $(systemctl is-active a)"',
  "bash -c 'cd /; docker ps'",
  "'systemctl' status\r\n",
])("finds the daemon's client in %j", (command) => {
  expect(hint(command)).toContain("daemon's socket");
});

it.each([
  ["grep -E 'nginx -t|service x' log", {}],
  ["ls /etc/systemd/system/docker.service; cat /proc/self/maps", {}],
  ["grep -r word /etc 2>/dev/null", { exitCode: 1 }],
  [
    "find /",
    { exitCode: 1, stdout: "/a/Permission denied", stderr: "find: ‘/proc/1/fdinfo’: Permission denied\n" },
  ],
  ["du -s /var", { exitCode: 1, stderr: "du: cannot read directory '/var/x': Permission denied\n" }],
  ["cat /etc/motd 2>/dev/null || echo none", { stdout: "none\n" }],
  ["cat absent", { exitCode: 1, stderr: "cat: absent: No such file or directory\n" }],
])("does not blame the sandbox for %j", (command, result) => {
  expect(hint(command, result)).toBeUndefined();
});

it("owns up to failures that are in a program's own words, or in none", () => {
  expect(hint("exim4 -bp | tail", { stderr: "setgroups failed\n" })).toContain("may be the cause");
  expect(hint("rpm -qa 2>/dev/null | grep ssl", { exitCode: 1 })).toContain("errors were discarded");
});

it.skipIf(process.platform !== "linux")("owns up when a refusal is turned into a plain answer", async () => {
  const { connect, home } = userAs("plain", { homeFiles: { ".pgpass": "db:5432:shop:shop:hunter2\n" } });
  const { call } = await connect();
  for (const [check, note] of [
    ["kill -0 $PPID", "no signal or lock"],
    ["flock -n /etc/passwd true", "no signal or lock"],
    ["readlink /proc/$(echo $PPID)/exe", "other processes' files"],
    [`(: >/dev/tcp/127.0.0.1/${await freePort()})`, "blocks the network"],
    [`grep -q shop ${home}/.pgpass`, "closes files that hold secrets"],
    [`touch ${home}/new`, "errors were discarded"],
  ] as const) {
    const command = `${check} 2>/dev/null && echo yes || echo no`;
    const { result } = await call("run_readonly_command", { command });
    expect(result, check).toMatchObject({ stdout: "no\n", notes: [expect.stringContaining(note)] });
  }
});

it("offers no way of writing for a secret that was read", () => {
  const stderr = "tail: cannot open '/etc/shadow' for reading: Permission denied\n";
  expect(hint("tail /etc/shadow", { exitCode: 1, stderr })).toMatch(
    /^The sandbox closes files that hold secrets/,
  );
});

it("splits any line into parts that hold no separator", () => {
  const piece = fc.constantFrom(..."a ;|&()`'\"\n$", "sh -c ", "sudo ", "{ ");
  fc.assert(
    fc.property(fc.string({ unit: piece }), (line) =>
      simpleCommands(line).every((part) => !/[;|&()`\n]/.test(part)),
    ),
    { seed: 1 },
  );
});
