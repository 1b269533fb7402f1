import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bytes } from "../../src/core/units.ts";
import type { Bench, Server, Work } from "../bench.ts";
import { compare } from "../compare.ts";
import { withSleepers } from "../inputs.ts";

const PROCESSES = 2000;
const FILES = 100_000;

async function listProcesses({ connect, native, home }: Bench, hostlamp: Server): Promise<void> {
  const commander = await connect("commander");
  const hasAll = (listing: string): boolean => listing.split("\n").length > PROCESSES;
  const ours = {
    name: "hostlamp",
    server: hostlamp,
    run: () => hostlamp("list_processes", { sort: "memory" }),
    isRight: (text: string) => Number.parseInt(text.replace(",", ""), 10) > PROCESSES,
  };
  const ps = { name: "ps aux", run: () => native("ps", "aux"), isRight: hasAll };
  await compare({
    work: `list ${PROCESSES} processes`,
    rounds: 15,
    ours,
    rivals: [
      { ...ps, target: 2 },
      {
        name: "commander",
        server: commander,
        target: 2,
        run: () => commander("list_processes"),
        isRight: hasAll,
      },
    ],
  });

  async function restart(): Promise<void> {
    await hostlamp.restart();
    rmSync(join(home, ".local/state/hostlamp/cache"), { recursive: true, force: true });
  }
  await compare({
    work: "the same in the first server since boot, which has no memo of the search for secrets",
    rounds: 5,
    ours: { ...ours, server: { restart } },
    rivals: [ps],
  });
}

async function measureFolders(
  { folder, native }: Bench,
  hostlamp: Server,
  filesPerFolder: number,
): Promise<void> {
  const path = join(folder, `by-${filesPerFolder}`);
  for (let index = 0; index < FILES / filesPerFolder; index++) {
    const leaf = join(path, `package-${index % 50}`, `part-${index}`);
    mkdirSync(leaf, { recursive: true });
    for (let file = 0; file < filesPerFolder; file++) writeFileSync(join(leaf, `file-${file}.txt`), "x");
  }
  const du = (): Promise<string> => native("du", "-x", "-B1", "-d1", path);
  const total = Number.parseInt(await native("du", "-xsB1", path), 10);
  await compare({
    work: `folder sizes, ${FILES} files, ${filesPerFolder} to a folder`,
    rounds: 10,
    ours: {
      name: "hostlamp",
      server: hostlamp,
      run: () => hostlamp("disk_usage", { path, depth: 1 }),
      isRight: (text) => text.includes(`${bytes(total)} allocated, 100,000 files`),
    },
    rivals: [{ name: "du", target: 1, run: du, isRight: (text) => text.includes(`${total}\t${path}\n`) }],
  });
}

export const work: Work = async (bench) => {
  const hostlamp = await bench.connect("hostlamp");
  await measureFolders(bench, hostlamp, 20);
  await measureFolders(bench, hostlamp, FILES);
  await withSleepers(PROCESSES, () => listProcesses(bench, hostlamp));
};
