import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { scratch } from "../support/scratch.ts";
import { machine, prints, WITH_SYSTEMD } from "./machine.ts";

const RUN =
  "run --pull never --network none --cgroups no-conmon --cgroup-parent . --ulimit nofile=1024:1024 --ulimit nproc=1024:1024";

/** A Podman of its own in a scratch folder, serving both its own API and Docker's. */
async function startPodman(): Promise<string> {
  const cwd = scratch();
  const podman = `podman --root ${cwd}/store --runroot ${cwd}/run --tmpdir ${cwd}/tmp --storage-driver vfs --runtime runc --cgroup-manager cgroupfs --events-backend none`;
  const sh = (script: string) => execFileSync("sh", ["-ec", script], { cwd, stdio: "pipe" });
  const service = spawn("sh", ["-c", `exec ${podman} system service --time 300 unix://${cwd}/api`], {
    stdio: "ignore",
  });
  onTestFinished(async () => {
    service.kill();
    await once(service, "exit");
    sh(`${podman} rm --all --force --time 0`);
    // A container's monitor starts a clean-up of its own, which writes to the store.
    await vi.waitUntil(() => spawnSync("pgrep", ["-f", `${cwd}/store`]).status === 1, { timeout: 60_000 });
  });
  await vi.waitUntil(() => existsSync(`${cwd}/api`), { timeout: 60_000 });
  sh(`mkdir -p image/bin; cp $(which busybox) image/bin; ln -s busybox image/bin/sh; tar -C image -c . | ${podman} import - tiny
    ${podman} ${RUN} -d --name web tiny sh -c 'trap exit TERM; sleep 300 & wait'
    ${podman} ${RUN} --name done tiny sh -c true
    ${podman} ${RUN} --name late tiny sh -c 'echo starting; sleep 1; echo cannot reach db >&2; exit 3' || true`);
  return `unix://${cwd}/api`;
}

describe.skipIf(lacksRoot() || lacksProgram("podman", "runc", "busybox", "docker", "pgrep"))(
  "with a real Podman",
  () => {
    test.for([
      ["podman", "CONTAINER_HOST"],
      ["docker", "DOCKER_HOST"],
    ] as const)("through the %s command", async ([engine, variable]) => {
      const { succeeds, fails, asks } = machine({}, {}, { env: { [variable]: await startPodman() } });
      const text = async (tool: string, args?: object) => (await succeeds(tool, args)).text;

      expect(await text("service_status")).toMatch(
        /Failed \(1\):\nlate .*exit status 3\n.*cannot reach db\nRunning \(1\): web .*\nStopped containers \(1\): done/,
      );
      expect(await text("service_status", { name: "late" })).toMatch(
        /cause: exit status 3[\s\S]*starting\n.*cannot reach db$/,
      );
      expect(await text("query_logs", { source: "late", mode: "lines", since: "1h" })).toMatch(
        /late: 2 entries.*\n.*late: starting\n.*late: cannot reach db$/,
      );
      expect(await text("host_overview")).toContain(
        `WARNING: The ${engine} container late has failed: exit status 3`,
      );

      expect((await asks("control_service", { name: "web", action: "stop" })).preview).toBe(
        `${engine} stop web`,
      );
      expect(await text("control_service", { name: "web", action: "stop" })).toMatch(/^Stopped web/);
      expect(await text("control_service", { name: `${engine}:web`, action: "start" })).toMatch(
        /^Started web. It stayed up/,
      );
      expect(await text("control_service", { name: "late", action: "start" })).toMatch(
        /^FAILED to start late: it did not stay up: exit status 3/,
      );
      expect((await fails("control_service", { name: "web", action: "enable" })).message).toContain(
        "use start, stop or restart",
      );
    });
  },
);

test("a Docker that is stopped is not woken through its socket", async () => {
  const systemctl = `case "$*" in *docker.socket*) ${prints("Id=docker.socket\nActiveState=active\n\nId=docker.service\nActiveState=inactive")}\nesac`;
  const { succeeds } = machine(
    { ...WITH_SYSTEMD, "var/run/docker.sock": "" },
    { systemctl, docker: "echo woken >&2; exit 1" },
  );
  expect((await succeeds("service_status")).text).toBe(
    "Could not see docker containers: docker.service is not running",
  );
});
