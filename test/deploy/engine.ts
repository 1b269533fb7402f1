import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { vi } from "vitest";
import { inCgroups, makeCgroups, removeCgroup } from "../support/container-cgroups.ts";
import { type Finished, finish, outputOf } from "../support/finished.ts";
import { writeTree } from "../support/scratch.ts";
import { buildImages } from "./images.ts";

/** A host of its own: its processes, network and mounts end with it, and its ports clash with none of ours. */
export interface Engine {
  /** Runs a shell script on that host, where `docker compose` is the real Compose on Podman's Docker API. */
  run(script: string): Promise<Finished>;
  /** The same, for a script that must succeed. */
  sh(script: string): Promise<string>;
  stop(): Promise<void>;
}

const ISOLATE = "setpriv --pdeathsig=KILL unshare --net --uts --pid --mount-proc --kill-child".split(" ");

// Podman leaves the timing of health checks to systemd, which is not here.
const BOOT = `
  ip link set lo up
  hostname enginehost
  for folder in /run /srv /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
  podman system service --time 0 "$DOCKER_HOST" &
  while sleep 2; do
    for id in $(podman ps --quiet --filter health=starting); do podman healthcheck run $id || :; done
  done
`;

// Building through Compose would need BuildKit, so the images are built beforehand.
const DOCKER = `#!/bin/sh
  [ "$1" = compose ] || exec podman "$@"
  shift
  for word; do shift; [ "$word" = --build ] || set -- "$@" "$word"; done
  exec docker-compose "$@"
`;

const settings = (folder: string) => ({
  "bin/docker": DOCKER,
  "storage.conf": `[storage]
    driver = "overlay"
    graphroot = "${folder}/store"
    runroot = "${folder}/run"
    [storage.options.overlay]
    skip_mount_home = "true"`,
  "containers.conf": `[containers]
    cgroups = "no-conmon"
    default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
    log_driver = "k8s-file"
    [network]
    network_backend = "netavark"
    network_config_dir = "${folder}/networks"
    [engine]
    runtime = "runc"
    cgroup_manager = "cgroupfs"
    events_logger = "file"
    tmp_dir = "${folder}/tmp"`,
});

export async function startEngine(): Promise<Engine> {
  const folder = mkdtempSync(join(tmpdir(), "hostlamp-engine-"));
  writeTree(folder, settings(folder));
  chmodSync(`${folder}/bin/docker`, 0o755);
  const env = {
    PATH: `${folder}/bin:${process.env.PATH}`,
    HOME: folder,
    CONTAINERS_STORAGE_CONF: `${folder}/storage.conf`,
    CONTAINERS_CONF: `${folder}/containers.conf`,
    DOCKER_HOST: `unix://${folder}/api`,
  };
  const remove = () => rmSync(folder, { recursive: true });
  await buildImages(folder, { ...process.env, ...env }).catch((error: unknown) => {
    remove();
    throw error;
  });

  const cgroups = makeCgroups(basename(folder));
  const [command, ...args] = inCgroups(cgroups, [...ISOLATE, "sh", "-ec", BOOT]);
  const host = spawn(command, args, { env, stdio: "ignore" });
  const exited = once(host, "exit");
  const initPid = await vi.waitUntil(
    () =>
      existsSync(`${folder}/api`) &&
      Number(readFileSync(`/proc/${host.pid}/task/${host.pid}/children`, "utf8")),
    { timeout: 60_000 },
  );

  const enter = [`--target=${initPid}`, "--net", "--uts", "--pid", "--mount", "sh", "-ec"];
  const run: Engine["run"] = (script) => finish("nsenter", [...enter, script], { env, timeout: 240_000 });
  return {
    run,
    sh: async (script) => outputOf(script, await run(script)),
    async stop() {
      await run("podman rm --all --force --time 0");
      process.kill(initPid, "SIGKILL");
      await exited;
      for (const cgroup of cgroups) removeCgroup(cgroup);
      remove();
    },
  };
}
