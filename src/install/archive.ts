// A self-contained copy: this installation's own files, with the parts for one processor.
import { hash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { createGzip } from "node:zlib";
import { UserError } from "../core/errors.ts";
import { COPY } from "../core/installed-copy.ts";
import { packagePath, VERSION } from "../core/package.ts";
import { createPrograms } from "../core/programs.ts";
import {
  type Fetching,
  fetchPart,
  isOwnNodePortable,
  isOwnProcessor,
  type Part,
  type Processor,
  partsFor,
} from "./parts.ts";
import { alteredFiles, type Entry, sumsOf } from "./sums.ts";

const COMMAND = `#!/bin/sh
self=$(readlink -f -- "$0")
copy=\${self%/${COPY.command}}
exec "$copy/${COPY.node}" "$copy/${COPY.script}" "$@"
`;

/** npm packs these beside the `files` of package.json. */
const ALWAYS = ["package.json", "README.md", "LICENSE"];
const PACKAGES = ["koffi", "@vscode/ripgrep", "zod"];
/** Sources, types and manuals, and V8's code cache, which each host makes for itself. */
const NOT_RUN = /\.(cache(\.\d+)?|[cm]?ts|cc|hh?|S|asm|inc)$|^node_modules\/.*\.md$|\/musl_/;

export interface Archive {
  /** The same for the same code on the same Node. */
  readonly id: string;
  readonly nodeVersion: string;
  /** What `pack` will download. */
  readonly fetched: readonly Part[];
  /** A gzipped tar of one folder. It is read from `scratch`, which must stay until the stream has ended. */
  pack(folder: string, fetching: Fetching, gzipLevel: number): Promise<Readable>;
}

function entriesOf(name: string, source: string): Entry[] {
  const stats = statSync(source, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && !NOT_RUN.test(name) ? [[name, source]] : [];
  return readdirSync(source)
    .filter((member) => member !== "node_modules" && !member.startsWith("."))
    .sort()
    .flatMap((member) => entriesOf(`${name}/${member}`, join(source, member)));
}

/** What npm would pack, and no more, since a checkout also holds its user's .env. */
export function ownEntries(): Entry[] {
  const { files } = JSON.parse(readFileSync(packagePath("package.json"), "utf8")) as { files: string[] };
  return [...files, ...ALWAYS].flatMap((name) => entriesOf(name, packagePath(name)));
}

/** Where Node would find a package from the folder `from`. Not every package lets its package.json be resolved. */
function packageFolder(name: string, from = packagePath("")): string {
  const places = createRequire(join(from, "package.json")).resolve.paths(name) ?? [];
  const folder = places.map((place) => join(place, name)).find(existsSync);
  if (folder) return folder;
  throw new UserError("unavailable", `this installation lacks ${name}. Install hostlamp anew with npm.`);
}

function nodeEntries(binary: string): Entry[] {
  const licence = ["../LICENSE", "../share/doc/nodejs/LICENSE"]
    .map((place) => join(dirname(binary), place))
    .find(existsSync);
  return [[COPY.node, binary], ...(licence ? entriesOf("node/LICENSE", licence) : [])];
}

export async function createArchive(processor: Processor): Promise<Archive> {
  const own = ownEntries();
  // A file that its user left beside the others, such as a log, is not packed.
  const isPacked = (name: string): boolean => name.includes("/") || own.some(([packed]) => packed === name);
  const altered = (await alteredFiles()).find(isPacked);
  if (altered)
    throw new UserError(
      "conflict",
      `this copy's ${altered} has been altered or added, so it is not passed on. Install from another copy.`,
    );
  const { node, ripgrep, koffi } = partsFor(processor);
  const isOwn = isOwnProcessor(processor);
  const hasNode = isOwn && isOwnNodePortable();
  const nodeVersion = hasNode ? process.versions.node : node.version;
  const portable = [
    ...own,
    ...PACKAGES.flatMap((name) => entriesOf(`node_modules/${name}`, packageFolder(name))),
  ];
  const portableSums = await sumsOf(portable);
  const digest = hash("sha256", [portableSums, COMMAND, nodeVersion, processor].join());

  async function nativeEntries(fetching: Fetching): Promise<Entry[]> {
    const library = async (part: Part, parent: string): Promise<Entry[]> =>
      entriesOf(
        `node_modules/${part.name}`,
        isOwn ? packageFolder(part.name, packageFolder(parent)) : await fetchPart(part, fetching),
      );
    return [
      ...(await library(ripgrep, "@vscode/ripgrep")),
      ...(await library(koffi, "koffi")),
      ...nodeEntries(hasNode ? process.execPath : join(await fetchPart(node, fetching), "bin/node")),
    ];
  }

  return {
    id: `${VERSION}-${digest.slice(0, 12)}`,
    nodeVersion,
    fetched: [...(hasNode ? [] : [node]), ...(isOwn ? [] : [ripgrep, koffi])],
    async pack(folder, fetching, level) {
      const { scratch, env, signal } = fetching;
      const command = join(scratch, "command");
      writeFileSync(command, COMMAND, { mode: 0o755 });
      const rest: Entry[] = [[COPY.command, command], ...(await nativeEntries(fetching))];
      // Links, which tar follows, so that nothing large is copied twice.
      for (const [name, source] of [...portable, ...rest]) {
        mkdirSync(dirname(join(scratch, folder, name)), { recursive: true });
        symlinkSync(source, join(scratch, folder, name));
      }
      writeFileSync(join(scratch, folder, COPY.sums), portableSums + (await sumsOf(rest)));

      // Unpacked by root, the files would otherwise belong to whoever has the packer's uid there.
      const args = ["-chf", "-", "--owner=0", "--group=0", "--numeric-owner", folder];
      const tar = createPrograms(env).start("tar", args, { cwd: scratch, signal });
      const packed = createGzip({ level });
      tar.stderr.resume();
      tar.stdout.pipe(packed, { end: false });
      tar.once("close", (status) =>
        status === 0 ? packed.end() : packed.destroy(new Error(`tar ended with status ${status}`)),
      );
      return packed.once("close", () => tar.kill());
    },
  };
}
