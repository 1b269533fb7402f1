import { readFile, readFileSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { promisify } from "node:util";
import type { Config } from "../../config/config.ts";
import { passOver } from "../../core/errors.ts";
import { stampOf } from "../../core/file-stamp.ts";
import { MASKING_LIMITS } from "../../core/limits/masking.ts";
import { expandHome } from "../../core/paths.ts";
import { escapeRegExp } from "../../core/text.ts";
import { createPace } from "../../core/turns.ts";
import type { Boundary } from "../boundary.ts";
import { openMemo } from "../discovery/memo.ts";
import { wordsIn } from "../discovery/named-paths.ts";
import { entryAt, someNames } from "../entries.ts";
import { using } from "../pin.ts";
import { findCredentials } from "./find.ts";
import { type KnownValue, type Lesson, lessonFrom } from "./known-values.ts";
import { hidden } from "./spans.ts";

/**
 * Reads credentials out of files, through the boundary and so never out of a closed one:
 * masking a protected file's text would let a model test guesses at it without limit.
 */
export interface Learner {
  /** The values in the host's credential files as they are now. The same array until one of them changes. */
  fromHost(): Promise<readonly KnownValue[]>;
  /** The values in the files that a shell line names. */
  fromCommand(command: string, cwd: string | undefined): Promise<KnownValue[]>;
}

interface Studied extends Lesson {
  readonly realPath: string;
  readonly version: string;
}

const BARREN = "nothing";

export function createLearner(config: Config, boundary: Boundary): Learner {
  const memo = openMemo(config, "learning");
  let studied = new Map<string, Studied>();
  let values: readonly KnownValue[] = [];

  async function study(path: string): Promise<Studied> {
    return using(await boundary.open(path, "file"), async ({ fd, realPath, stats, isRemote }) => {
      // Files in /proc report no size, and reading some of them consumes their content.
      const isWanted = stats.size > 0n && stats.size <= MASKING_LIMITS.learnedFileBytes;
      const data = isWanted ? (isRemote ? await promisify(readFile)(fd) : readFileSync(fd)) : undefined;
      const text = data && !data.includes(0) ? data.toString() : "";
      const spans = findCredentials(text, realPath);
      const lesson = lessonFrom(text, spans.slice(0, MASKING_LIMITS.valuesPerFile), hidden(text, spans));
      return { ...lesson, realPath, version: stampOf(stats) };
    });
  }

  /** Most files with such a name hold no credential. Those that do are read by each process, since no value is stored. */
  async function studyUnlessBarren(path: string): Promise<Studied> {
    const stats = boundary.mounts.table().remoteOf(path) ? undefined : entryAt(path);
    if (stats && memo.recall(path, stats) === BARREN)
      return { general: [], local: [], realPath: path, version: stampOf(stats) };
    const file = await study(path);
    if (stats && file.version === stampOf(stats) && file.general.length === 0) memo.note(path, stats, BARREN);
    return file;
  }

  async function fromHost(): Promise<readonly KnownValue[]> {
    const paths = (await boundary.credentialFiles())
      .sort((a, b) => a.length - b.length)
      .slice(0, MASKING_LIMITS.learnedFiles);
    const judge = boundary.judgeBelow("/");
    const { remoteOf } = boundary.mounts.table();
    const pace = createPace();
    const isCurrent = ({ realPath, version }: Studied): boolean => {
      const stats = remoteOf(realPath) ? undefined : entryAt(realPath);
      return stats !== undefined && stampOf(stats) === version && judge(realPath, stats) === "open";
    };
    const now = new Map<string, Studied>();
    for (const path of paths) {
      const before = studied.get(path);
      const current = before && isCurrent(before) ? before : await studyUnlessBarren(path).catch(passOver);
      if (current) now.set(path, current);
      await pace();
    }
    if (now.size !== studied.size || [...now].some(([path, file]) => studied.get(path) !== file))
      values = [...now.values()].flatMap(({ general }) => general);
    studied = now;
    memo.close();
    return values;
  }

  /** A path, or what a wildcard in its last part matches. */
  async function expand(path: string): Promise<string[]> {
    if (!/[*?]/.test(basename(path))) return [path];
    const { realPath } = await boundary.locate(dirname(path));
    const [head = "", ...parts] = basename(path).split(/[*?]+/);
    const pattern = new RegExp(`^${escapeRegExp(head)}.*${escapeRegExp(parts.at(-1) ?? "")}$`);
    const names = someNames(realPath, MASKING_LIMITS.namedPaths) ?? [];
    return names.filter((name) => pattern.test(name)).map((name) => resolve(realPath, name));
  }

  async function fromCommand(command: string, cwd: string | undefined): Promise<KnownValue[]> {
    const folders = [resolve(config.cwd, expandHome(cwd ?? ".", config.home))];
    const tried = new Set<string>();
    const found: KnownValue[] = [];
    const pace = createPace();
    for (const word of new Set(wordsIn(command).filter((word) => !/^-|\0/.test(word)))) {
      const typed = expandHome(word, config.home);
      // After `cd app`, a later word may name a file in there.
      for (const pattern of new Set(folders.map((folder) => resolve(folder, typed)))) {
        for (const path of (await expand(pattern).catch(passOver)) ?? []) {
          if (tried.has(path)) continue;
          if (tried.add(path).size > MASKING_LIMITS.namedPaths) return found;
          const stats = (await boundary.locate(path).catch(passOver))?.stats;
          if (stats?.isDirectory() && path === pattern) folders.push(path);
          const lesson = stats?.isFile() ? await study(path).catch(passOver) : undefined;
          if (lesson) found.push(...lesson.general, ...lesson.local);
          await pace();
        }
      }
    }
    return found;
  }

  return { fromHost: async () => (await fromHost().catch(passOver)) ?? [], fromCommand };
}
