import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import { UserError } from "../../../core/errors.ts";
import { CHANGE_LIMITS } from "../../../core/limits/changes.ts";
import { isWithin } from "../../../core/paths.ts";
import type { Files } from "../../files.ts";
import type { Forecast } from "../forecast.ts";
import type { Candidate, Staged, Trial } from "./checker.ts";

/** A configuration copied to a scratch folder, so that a broken change never stands in the live one. */
export interface Stage {
  readonly staged: Staged;
  /** The staged paths of the changed files, and of all the copies. Only files that are not closed are copied. */
  readonly changed: readonly string[];
  readonly copies: readonly string[];
}

/** A trial, on the files as they are before or after the change. */
export interface Subject {
  readonly trial: Trial;
  readonly forecast: Forecast;
  readonly candidates: readonly Candidate[];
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

/** Builds the trial's files below `dir`, each at its own absolute path, as they are in `forecast`. */
export async function stage(
  dir: string,
  files: Files,
  { trial, forecast, candidates }: Subject,
): Promise<Stage> {
  const staged: Staged = (path) => join(dir, path);
  const [changed, copies] = [[] as string[], [] as string[]];
  const placed = new Set<string>();
  const entriesOf = (folder: string): string[] => forecast.namesIn(folder).map((name) => join(folder, name));
  const changedPaths = [
    ...forecast.changed.keys(),
    ...candidates.flatMap(({ path, realPath }) => [path, realPath]),
  ];
  const holdsChange = (path: string): boolean => changedPaths.some((other) => isWithin(other, path));
  const neighbours = trial.withNeighbours ? entriesOf(dirname(trial.copied[0])) : [];
  const copied = [...trial.copied, ...neighbours.filter(holdsChange)] as const;

  function place(path: string, text: Buffer | undefined): void {
    if (placed.has(path)) return;
    if (placed.add(path).size > CHANGE_LIMITS.stagedFiles)
      throw new UserError("too_large", `it has more than ${CHANGE_LIMITS.stagedFiles} files beside it`);
    mkdirSync(dirname(staged(path)), { recursive: true });
    if (text)
      writeFileSync(staged(path), redirectIncludes(text, { ...trial, copied }, staged), { mode: 0o440 });
    else symlinkSync(forecast.find(path)?.storedAt ?? staged("/.absent"), staged(path));
    if (text) copies.push(staged(path));
  }

  async function copy(path: string, foldersLeft: number): Promise<void> {
    await breathe();
    const realPath = forecast.locate(path);
    const entry = forecast.at(realPath);
    // A link that leads nowhere is a fault for the program to find.
    if (!entry) return entriesOf(dirname(path)).includes(path) ? place(path, undefined) : undefined;
    if (entry.kind !== "folder") {
      if (entry.written || changedPaths.includes(path) || changedPaths.includes(realPath))
        changed.push(staged(path));
      // The guard must see a link's own name, which may be a secret's.
      const source = forecast.touches(path) || forecast.touches(realPath) ? entry.storedAt : path;
      return place(path, entry.written?.content ?? (await readIfOpen(files, source ?? path)));
    }
    if (foldersLeft === 0 && !holdsChange(path)) return place(path, undefined);
    mkdirSync(staged(path), { recursive: true });
    for (const member of entriesOf(path)) await copy(member, Math.max(0, foldersLeft - 1));
  }

  if (trial.wrapper) place(trial.wrapper.path, Buffer.from(trial.wrapper.text(staged)));
  for (const part of new Set(copied)) await copy(part, 1);
  for (const path of neighbours) if (!copied.includes(path)) place(path, undefined);
  return { staged, changed, copies };
}
