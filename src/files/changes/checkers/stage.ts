import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { isSameInode, targetAt } from "../../../confine/entries.ts";
import { UserError, unlessMissing } from "../../../core/errors.ts";
import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import { isWithin } from "../../../core/paths.ts";
import type { Files } from "../../files.ts";
import type { Candidate, Staged, Trial } from "./checker.ts";

/** A configuration copied to a scratch folder, so that a broken change never stands in the live one. */
export interface Stage {
  readonly staged: Staged;
  /** The staged paths of the changed file, and of all the copies. Only files that are not closed are copied. */
  readonly changed: readonly string[];
  readonly copies: readonly string[];
}

/** As nginx, nft, sshd and sudo spell it. */
const INCLUDE = /(?<=^|[\s;{])([@#]?include(?:dir)?[ \t=]+)(["']?)([^\s"';]+)\2/gim;

function redirectIncludes(content: Buffer, { copied, adapt = String }: Trial, staged: Staged): Buffer {
  const redirect = (whole: string, directive: string, quote: string, name: string): string => {
    const real = resolve(dirname(copied[0]), Buffer.from(name, "latin1").toString());
    const isCopied = copied.some((part) => isWithin(real, part));
    if (!isCopied && name.startsWith("/")) return whole;
    const path = Buffer.from(isCopied ? staged(real) : real).toString("latin1");
    return directive + (quote || /\s/.test(path) ? `"${path}"` : path);
  };
  return Buffer.from(adapt(content.toString("latin1")).replace(INCLUDE, redirect), "latin1");
}

async function readIfOpen(files: Files, path: string): Promise<Buffer | undefined> {
  const file = await files.openFile(path).catch(() => undefined);
  try {
    return file && file.stats.size <= CHANGE_LIMITS.stagedFileBytes ? readFileSync(file.fd) : undefined;
  } finally {
    file?.close();
  }
}

const entriesOf = (folder: string): string[] =>
  (unlessMissing(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));

/** Builds the trial's files below `dir`, each at its own absolute path, with `content` as the changed file. */
export async function stage(
  dir: string,
  files: Files,
  { trial, candidate, content }: { trial: Trial; candidate: Candidate; content: Buffer | undefined },
): Promise<Stage> {
  const staged: Staged = (path) => join(dir, path);
  const original = targetAt(candidate.realPath);
  const [changed, copies] = [[] as string[], [] as string[]];
  const placed = new Set<string>();

  function place(path: string, text: Buffer | undefined, isChanged = false): void {
    if (placed.has(path)) return;
    if (placed.add(path).size > CHANGE_LIMITS.stagedFiles)
      throw new UserError("too_large", `it has more than ${CHANGE_LIMITS.stagedFiles} files beside it`);
    mkdirSync(dirname(staged(path)), { recursive: true });
    if (text) writeFileSync(staged(path), redirectIncludes(text, trial, staged), { mode: 0o440 });
    else symlinkSync(path, staged(path));
    if (text) copies.push(staged(path));
    if (isChanged) changed.push(staged(path));
  }

  async function copy(path: string, foldersLeft: number): Promise<void> {
    await breathe();
    const stats = targetAt(path);
    if (!stats) return;
    if (isSameInode(original, stats)) return place(path, content, true);
    if (!stats.isDirectory()) return place(path, await readIfOpen(files, path));
    if (foldersLeft === 0 && !isWithin(candidate.path, path)) return place(path, undefined);
    mkdirSync(staged(path), { recursive: true });
    for (const entry of entriesOf(path)) await copy(entry, Math.max(0, foldersLeft - 1));
  }

  if (content) place(candidate.path, content, true);
  if (trial.wrapper) place(trial.wrapper.path, Buffer.from(trial.wrapper.text(staged)));
  for (const part of trial.copied) await copy(part, 1);
  for (const path of trial.withNeighbours ? entriesOf(dirname(trial.copied[0])) : [])
    if (!trial.copied.includes(path)) place(path, undefined);
  return { staged, changed, copies };
}
