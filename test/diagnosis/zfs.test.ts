import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { GIB } from "../../src/core/units.ts";
import type { Overview } from "../../src/diagnosis/report.ts";
import { CLI, testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { standIns } from "../support/scratch.ts";

// The kernel here has no ZFS. So a /proc is made that has the real one's entries, the module's folder, and a
// mount table in which three mounts are called ZFS.
const SCRIPT = `
  mkdir real fake tank; mount -t tmpfs -o size=64m tank tank
  mkdir -p tank/copy tank/.zfs/snapshot/monday
  mount -t tmpfs -o ro,size=64m tank/copy tank/copy
  mount -t tmpfs -o ro,size=64m tank@monday tank/.zfs/snapshot/monday
  mount --rbind /proc real
  ln -s $PWD/real/* fake; rm fake/self; mkdir -p fake/self fake/spl/kstat/zfs/tank
  ln -s $PWD/real/$$/* fake/self; rm fake/self/mountinfo
  sed 's/ - tmpfs tank/ - zfs tank/' /proc/self/mountinfo >fake/self/mountinfo
  echo ONLINE >fake/spl/kstat/zfs/tank/state
  mount --bind fake /proc
  exec "$@"`;

function withPool(usedGib: number, ...args: string[]) {
  const [used, free] = [usedGib * GIB, (100 - usedGib) * GIB];
  const bin = standIns({
    docker: "",
    podman: "",
    zfs: `case "$*" in
      *usedbysnapshots*) printf 'tank\\tfilesystem\\t${used}\\t${used - GIB}\\t0\\ntank/vm-1\\tvolume\\t${used - GIB}\\t0\\t0\\n';;
      *) printf 'tank\\t${used}\\t${free}\\n';;
    esac`,
  });
  const { cwd, env } = testUser({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const { stdout, stderr } = spawnSync(
    "unshare",
    ["--mount", "sh", "-ec", SCRIPT, "sh", process.execPath, CLI, ...args],
    { cwd, env, encoding: "utf8" },
  );
  expect(stdout, stderr).not.toBe("");
  return stdout;
}

const findingsAt = (usedGib: number) =>
  (JSON.parse(withPool(usedGib, "status", "--json")) as Overview).findings
    .map(({ title, evidence }) => [title, ...evidence].join(" | "))
    .filter((finding) => finding.includes("tank"));

const isLacking = lacksRoot() || lacksProgram("unshare");

test.skipIf(isLacking)("the built command finds no fault in read-only ZFS datasets and snapshots", () => {
  expect(withPool(50, "call", "get_disk_space")).toMatch(/tank\/copy.*Pool tank: 50.0 GiB used/s);
  expect(findingsAt(50)).toEqual([]);
});

test.skipIf(isLacking)("the built command judges a pool that volumes fill by the pool's own figure", () => {
  expect(findingsAt(97)).toEqual([
    expect.stringMatching(/^ZFS pool tank is 97% full.*96.0 GiB in the volume tank\/vm-1/),
  ]);
});
