import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Work } from "../bench.ts";
import { compare, milliseconds } from "../compare.ts";

/** Long enough for the next launcher to be waiting, as it is between a model's calls. */
const PAUSE_MS = 250;

/** A million names in 50,000 folders. */
function fill(root: string): void {
  for (let index = 0; index < 50_000; index++) {
    const folder = join(root, `${index % 250}`, `${index}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "0"), "");
    for (let name = 1; name < 20; name++) linkSync(join(folder, "0"), join(folder, `${name}`));
  }
}

export const work: Work = async ({ folder, connect, native }) => {
  const hostlamp = await connect("hostlamp");
  const command = "echo hello";

  const isRight = (answer: string): boolean => answer.includes("hello");
  const measure = (title: string): Promise<void> =>
    compare({
      work: `${title} (target when warm: within 10 ms of a plain spawn)`,
      rounds: 40,
      ours: {
        name: "hostlamp",
        server: hostlamp,
        run: () => hostlamp("run_readonly_command", { command }),
        tidy: () => sleep(PAUSE_MS),
        isRight,
      },
      rivals: [{ name: "a plain spawn", run: () => native("/bin/bash", "-c", command), isRight }],
    });

  await measure("a sandboxed command");
  mkdirSync(join(folder, "flag"));
  writeFileSync(join(folder, "flag/flag.txt"), "protected");
  await measure("a sandboxed command, with a file protected");

  fill(join(folder, "crowd"));
  const readAll = `grep -rl --include=none hello crowd; ${command}`;
  const startedAt = performance.now();
  const answer = await hostlamp("run_readonly_command", { command: readAll });
  const firstMs = performance.now() - startedAt;
  if (!isRight(answer)) throw new Error(`wrong answer: ${answer}`);
  console.log(`the first command that names a million new files\n  hostlamp ${milliseconds(firstMs)}\n`);
  await measure("a sandboxed command, with a million files below the starting folder");
};
