// Run by `host.sh` from a copy that has just arrived. It tries the copy, switches to it, and puts all back if that fails.

import { existsSync, readFileSync, readlinkSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { loadConfig } from "../config/config.ts";
import { realLocation } from "../confine/entries.ts";
import { ripgrepPath } from "../confine/ripgrep.ts";
import { writeThrough } from "../confine/write-through.ts";
import { messageOf, UserError, unlessMissing } from "../core/errors.ts";
import { loadFfi } from "../core/ffi.ts";
import { packagePath } from "../core/package.ts";
import { createPrograms } from "../core/programs.ts";
import { syncFolder, writeAtomically } from "../state/atomic-write.ts";
import { rollBack } from "./rollback.ts";
import { createService } from "./service.ts";
import { serviceEnvironment } from "./service-settings.ts";
import { listCodeCache } from "./sums.ts";
import { trySession } from "./trial.ts";
import { asUserUnit, withProgram } from "./unit.ts";

const [folder = "", unitFile = "", flag] = process.argv.slice(2);
const current = join(folder, "current");
const isRoot = process.geteuid?.() === 0;
const env = serviceEnvironment(process.env);
const programs = createPrograms(env);
const service = createService(programs, isRoot);

/** What takes back the steps so far, the latest first. */
const undoing: (() => unknown)[] = [];

async function tryCopy(): Promise<void> {
  try {
    loadFfi();
    const { exitCode, stderr } = await programs.run(ripgrepPath(), ["--version"]);
    if (exitCode !== 0) throw new Error(`ripgrep does not run: ${stderr.trim()}`);
    await trySession(packagePath(""));
    await listCodeCache();
    await loadConfig({ env });
  } catch (error) {
    throw new UserError("unavailable", `The new copy failed its check: ${messageOf(error)}`);
  }
}

function pointAt(copy: string | undefined): void {
  if (copy) {
    rmSync(`${current}.new`, { force: true });
    symlinkSync(copy, `${current}.new`);
    renameSync(`${current}.new`, current);
  } else rmSync(current, { force: true });
  syncFolder(folder);
}

/** Without a text, there is to be no file. */
async function putUnit(text: string | undefined, mode?: number): Promise<void> {
  if (text === undefined) rmSync(realLocation(unitFile), { force: true });
  else writeThrough(unitFile, text, mode);
  await service.control("daemon-reload");
}

function newUnit(): string {
  const template = readFileSync(packagePath("dist/node/hostlamp.service"), "utf8");
  return isRoot ? template : asUserUnit(template, env);
}

async function runService(): Promise<void> {
  await service.control("daemon-reload");
  // Ours would hide a unit in another of systemd's folders, and with it that one's User= and flags.
  const source = existsSync(unitFile) ? unitFile : await service.unitFile();
  const found = source ? readFileSync(source, "utf8") : undefined;
  const unit = withProgram(found ?? newUnit(), current, source);
  const before = source === unitFile ? found : undefined;
  const wasRunning = (await service.mainPid()) > 0;
  if (unit !== before) {
    undoing.unshift(() => putUnit(before));
    await putUnit(unit, source ? statSync(source).mode : 0o644);
  }
  // By this, a removal knows a unit that nobody has edited.
  if (before === undefined) writeAtomically(join(folder, "written.service"), unit);

  undoing.unshift(() => service.control("stop"));
  if (wasRunning) undoing.push(() => service.restart());
  if (readlinkSync(`/proc/${await service.restart()}/exe`) !== process.execPath)
    throw new UserError(
      "conflict",
      `A drop-in of ${unitFile} starts another hostlamp. Take out its ExecStart=.`,
    );
  if (flag === "--service") await service.control("enable");
}

// A lost connection or a kill must not stop it between the switch and its proof.
for (const name of ["SIGINT", "SIGHUP", "SIGTERM"]) process.on(name, () => undefined);
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

try {
  await tryCopy();
  const earlier = unlessMissing(() => readlinkSync(current));
  undoing.unshift(() => pointAt(earlier));
  pointAt(basename(packagePath("")));
  if (flag) await runService();
} catch (error) {
  console.error(messageOf(error));
  console.error(await rollBack(undoing));
  process.exitCode = 1;
}
