import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { allows, ENTER, READ, readAccessList, WRITE } from "../../src/diagnosis/access-list.ts";
import { followErrors } from "../../src/diagnosis/follow/follow.ts";
import { createServiceMap } from "../../src/diagnosis/services/map.ts";
import { parseUnits, type Unit } from "../../src/host/systemd/unit.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { standIns } from "../support/scratch.ts";
import { machine, prints } from "./machine.ts";

test.skipIf(lacksRoot() || lacksProgram("setfacl", "setpriv"))(
  "an ACL is judged as the kernel judges it",
  async () => {
    const { root, sources } = machine({ file: "" });
    chmodSync(root, 0o755);
    const who = { uid: 4242, gids: [4242, 4243] };
    const rights = fc.integer({ min: 0, max: 7 });
    const entry = fc.tuple(fc.constantFrom("u:4242", "u:77", "g:4243", "g:77", "g:", "m:", "o:"), rights);
    const id = fc.constantFrom(0, 4242);
    await fc.assert(
      fc.asyncProperty(fc.array(entry, { minLength: 1, maxLength: 5 }), id, id, async (entries, uid, gid) => {
        chownSync(`${root}/file`, uid, gid);
        const list = ["u::6,g::4,o::4", ...entries.map((one) => one.join(":"))].join(",");
        execFileSync("setfacl", ["--set", list, "file"], { cwd: root });
        const stats = statSync(`${root}/file`, { bigint: true });
        const read = await readAccessList(sources, "/file", stats);
        const asKernel = spawnSync(
          "setpriv",
          [
            "--reuid=4242",
            "--regid=4242",
            "--groups=4243",
            "sh",
            "-c",
            "for r in r w x; do /usr/bin/test -$r file && echo true || echo false; done",
          ],
          { cwd: root, encoding: "utf8" },
        );
        expect([READ, WRITE, ENTER].map((right) => `${allows(stats, who, right, read)}\n`).join("")).toBe(
          asKernel.stdout,
        );
      }),
      { seed: 1, numRuns: 60 },
    );
  },
);

test.for<[string, string, object, string]>([
  [
    "another network",
    "dial tcp db:5432: connection refused",
    { Networks: { back: {} } },
    "docker:db is on the network back, and docker:app on front: they share none",
  ],
  [
    "a stopped container",
    "Error: getaddrinfo ENOTFOUND db",
    { isStopped: true },
    "docker:db is not running: it is exited",
  ],
  [
    "localhost",
    "Error: connect ECONNREFUSED 127.0.0.1:5432",
    {},
    "Inside docker:app, 127.0.0.1 is the container itself",
  ],
])("a container's error is followed to %s", async ([, line, db, fact]) => {
  const { Networks = { front: {} }, isStopped } = db as { Networks?: object; isStopped?: boolean };
  const FinishedAt = new Date().toISOString();
  const inspected = [
    {
      Id: "aa",
      Name: "app",
      NetworkSettings: { Networks: { front: {} } },
      State: { Status: "exited", ExitCode: 1, FinishedAt },
    },
    {
      Id: "bb",
      Name: "db",
      NetworkSettings: { Networks },
      State: isStopped ? { Status: "exited", FinishedAt } : { Status: "running", Pid: process.pid },
    },
  ];
  const bin = standIns({
    podman: "",
    docker: `case "$*" in ps*) echo aa; echo bb;; logs*aa) echo "${FinishedAt} ${line}";; container*) ${prints(JSON.stringify(inspected))}\nesac`,
  });
  const { run } = testUser({
    env: { PATH: `${bin}:${process.env.PATH}`, DOCKER_HOST: "unix:///nonexistent" },
  });
  expect((await run("call", "host_overview")).stdout).toContain(fact);
});

test("an empty folder is traced to its line of fstab, unless that file is protected", async () => {
  const { root, sources, succeeds } = machine({ "etc/fstab": "nas:/photos /data nfs noauto 0 0\n" });
  mkdirSync(`${root}/data`);
  const ask = async () => (await succeeds("host_overview", { about: "/data is empty" })).text;
  expect(await ask()).toContain("nothing is mounted on it. /etc/fstab has: nas:/photos /data nfs");
  await sources.files.boundary.protect(`${root}/etc/fstab`);
  expect(await ask()).not.toContain("nas:/photos");
});

test("an unknown name is compared with /etc/hosts, unless that file is protected", async () => {
  const { root, sources } = machine({ "etc/hosts": "10.0.0.5 vault.lan\n" });
  const mapped = { ...sources, ...createServiceMap(sources) };
  const service = await mapped.mapped({ unit: parseUnits("Id=shop.service\n", 0)[0] as Unit });
  const follow = async () =>
    (await followErrors(mapped, service, [{ text: "getaddrinfo ENOTFOUND valut.lan" }])).facts.join();
  expect(await follow()).toContain("valut.lan is not in /etc/hosts, which has vault.lan");
  await sources.files.boundary.protect(`${root}/etc/hosts`);
  expect(await follow()).toBe("/etc/resolv.conf names no nameserver");
});
