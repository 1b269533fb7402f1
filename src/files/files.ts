import { basename, dirname, join, resolve as resolvePath } from "node:path";
import type { Config } from "../config/config.ts";
import type { Boundary } from "../confine/boundary.ts";
import { entryAt, realLocation, someNames } from "../confine/entries.ts";
import { createMasking, type Masking } from "../confine/masking/masking.ts";
import { type Pinned, refusal, using } from "../confine/pin.ts";
import { errnoOf, explainSystemError, UserError } from "../core/errors.ts";
import { FILE_LIMITS } from "../core/limits/files.ts";
import { likelyTypo } from "../core/nearest.ts";
import { once } from "../core/once.ts";
import { expandHome } from "../core/paths.ts";
import type { Programs } from "../core/programs.ts";
import { oneLine } from "../core/text.ts";
import type { Work } from "../core/turns.ts";
import type { Listing } from "./listing.ts";
import type { Bookmarks, Page, PageRequest } from "./reading/page.ts";
import type { Found } from "./search/search.ts";
import type { SearchRequest } from "./search/walk.ts";

export type { Pinned } from "../confine/pin.ts";

export interface FilesOptions {
  readonly config: Config;
  readonly boundary: Boundary;
  readonly programs: Programs;
}

/** The only way from a caller's path to a file's content. */
export interface Files {
  readonly boundary: Boundary;
  readonly masking: Masking;
  /** The absolute form of a path as a caller typed it. Refuses one that leads outside the roots or through a dead mount. */
  resolve(path: string): Promise<string>;
  /** Opens a regular file. Refuses a closed one. */
  openFile(path: string): Promise<Pinned>;
  openFolder(path: string): Promise<Pinned>;
  readPage(path: string, request: PageRequest, work: Work): Promise<Page>;
  list(path: string, offset: number, limit: number, work: Work): Promise<Listing>;
  search(request: SearchRequest, work: Work): Promise<Found>;
  close(): Promise<void>;
}

// How files in /proc and /sys decline to be read.
const UNREADABLE = ["EINVAL", "EAGAIN", "ENODEV", "ENXIO", "ENODATA", "ENOTSUP", "ESPIPE", "ESRCH", "EBUSY"];

export function createFiles({ config, boundary, programs }: FilesOptions): Files {
  async function protectedNamed(name: string): Promise<string | undefined> {
    const [only, another] = boundary.protections().filter(({ path }) => basename(path) === name);
    if (!only || another) return undefined;
    const { realPath } = await boundary.locate(config.cwd);
    return entryAt(join(realPath, name)) ? undefined : only.path;
  }

  /** Told that ~ is the home folder, a model may write both, as in `/root/~/Documents`. A folder really named ~ stays. */
  async function withoutStrayTilde(path: string): Promise<string> {
    const [, folder, rest = ""] = /^(.*?)\/~(\/.*)?$/s.exec(path) ?? [];
    if (folder === undefined) return path;
    const isAtHome = ["", config.home, config.cwd].includes(folder);
    // Outside the roots, the answer must not tell what is there.
    if (!isAtHome) await boundary.admit(path);
    if ((await boundary.locate(`${folder}/~`)).stats) return path;
    const meant = resolvePath(config.home + rest);
    if (isAtHome) return meant;
    const message = `${folder} has no folder named ~, which means the home folder only at the start of a path. Did you mean ${meant} or ${folder}${rest}?`;
    throw new UserError("not_found", oneLine(message));
  }

  async function resolve(typed: string): Promise<string> {
    if (typed.includes("\0") || typed.length > FILE_LIMITS.pathChars) {
      const rule = `at most ${FILE_LIMITS.pathChars} characters and no NUL`;
      throw new UserError("invalid_input", `That is not a path: a path has ${rule}.`);
    }
    const known = typed.includes("/") ? undefined : await protectedNamed(typed);
    const path = known ?? resolvePath(config.cwd, expandHome(typed, config.home));
    return boundary.admit(await withoutStrayTilde(path));
  }

  /** A name that looks the same, as with another kind of space or accent, or that is a slip of the keyboard away. */
  function nearMatch(path: string): string | undefined {
    const folder = dirname(path);
    if (boundary.judge(realLocation(folder)) !== "open") return undefined;
    const names = someNames(folder, FILE_LIMITS.sortedEntries) ?? [];
    const name = basename(path);
    if (names.includes(name)) return undefined;
    const near =
      names.find((other) => other.normalize("NFKC") === name.normalize("NFKC")) ?? likelyTypo(name, names);
    return near && join(folder, near);
  }

  function explain(error: unknown, path: string): unknown {
    if (error instanceof UserError) return error;
    // A closed file is refused in the same words whether or not it exists and this account could read it.
    const verdict = boundary.judge(realLocation(path));
    if (verdict !== "open") return refusal(path, verdict, boundary.roots);
    const near = errnoOf(error) === "ENOENT" ? nearMatch(path) : undefined;
    if (!near) return explainSystemError(error, oneLine(path));
    return new UserError("not_found", oneLine(`${path} does not exist. Did you mean "${near}"?`), {
      cause: error,
    });
  }

  const open: Boundary["open"] = (path, kind) =>
    boundary.open(path, kind).catch((error: unknown) => {
      throw explain(error, path);
    });

  async function usingExplained<T>(
    path: string,
    kind: "file" | "folder",
    use: (pinned: Pinned) => Promise<T>,
  ): Promise<T> {
    try {
      return await using(await open(path, kind), use);
    } catch (error) {
      if (!UNREADABLE.includes(errnoOf(error) ?? "")) throw explainSystemError(error, oneLine(path));
      throw new UserError(
        "unavailable",
        `The kernel gives no content for ${oneLine(path)}: ${errnoOf(error)}.`,
      );
    }
  }

  const bookmarks: Bookmarks = new Map();
  const loadReader = once(() => import("./reading/page.ts"));
  const masking = createMasking(config, boundary);
  return {
    boundary,
    masking,
    resolve,
    openFile: (path) => open(path, "file"),
    openFolder: (path) => open(path, "folder"),
    async readPage(path, request, work) {
      const { readPage } = await loadReader();
      return usingExplained(path, "file", (file) => readPage(file, request, { bookmarks, masking }, work));
    },
    async list(path, offset, limit, work) {
      const { listFolder } = await import("./listing.ts");
      return usingExplained(path, "folder", (folder) => listFolder(boundary, folder, offset, limit, work));
    },
    async search({ contains, ...request }, work) {
      const { search } = await import("./search/search.ts");
      const isOneFile = contains && (await boundary.locate(request.directory)).stats?.isFile();
      const sought = contains ? { text: contains, learned: once(masking.forCall) } : undefined;
      const start = await open(request.directory, isOneFile ? "file" : "folder");
      return using(start, () => search(boundary, programs, start, { ...request, sought }, work));
    },
    close: async () => boundary.close(),
  };
}
