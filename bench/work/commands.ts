import { linkSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Work } from "../bench.ts";
import { median, milliseconds } from "../compare.ts";

const ROUNDS = 60;
/** Long enough for the next launcher to be waiting, as it is between a model's calls. */
const PAUSE_MS = 250;
const TARGET_EXTRA_MS = 10;

async function timed(run: () => Promise<string>): Promise<number> {
  const startedAt = performance.now();
  const answer = await run();
  const elapsedMs = performance.now() - startedAt;
  if (!answer.includes("hello")) throw new Error(`wrong answer: ${answer}`);
  return elapsedMs;
}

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

  async function measure(title: string): Promise<void> {
    const [plain, ours]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      await sleep(PAUSE_MS);
      plain.push(await timed(() => native("/bin/bash", "-c", command)));
      ours.push(await timed(() => hostlamp("run_readonly_command", { command })));
    }
    const extraMs = median(ours) - median(plain);
    const outcome = `target ${TARGET_EXTRA_MS} ms ${extraMs <= TARGET_EXTRA_MS ? "met" : "MISSED"}`;
    console.log(
      `${title}\n  hostlamp ${milliseconds(median(ours))}, plain spawn ${milliseconds(median(plain))}: ${milliseconds(extraMs)} more, ${outcome}\n`,
    );
  }

  await measure("a sandboxed command");
  mkdirSync(join(folder, "flag"));
  writeFileSync(join(folder, "flag/flag.txt"), "protected");
  await measure("a sandboxed command, with a file protected");

  fill(join(folder, "crowd"));
  const readAll = `grep -rl --include=none hello crowd; ${command}`;
  const firstMs = await timed(() => hostlamp("run_readonly_command", { command: readAll }));
  console.log(`the first command that names a million new files\n  hostlamp ${milliseconds(firstMs)}\n`);
  await measure("a sandboxed command, with a million files below the starting folder");
};
