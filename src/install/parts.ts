// The parts of a copy that are made for one processor: Node, ripgrep and koffi.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { messageOf, UserError } from "../core/errors.ts";
import { INSTALL_LIMITS } from "../core/limits/install.ts";
import { packagePath } from "../core/package.ts";
import { createPrograms, type Environment } from "../core/programs.ts";
import { shortLine } from "../core/text.ts";
import { withoutLastSlash } from "../core/url.ts";

export type Processor = "x64" | "arm64";

/** A package of the npm registry. Its digest was fixed at the build, so whoever serves it need not be trusted. */
export interface Part {
  readonly name: string;
  readonly version: string;
  readonly integrity: string;
}

export type Parts = Record<Processor, Record<"node" | "ripgrep" | "koffi", Part>>;

/** `scripts/parts.ts` makes the list. */
export function partsFor(processor: Processor): Parts[Processor] {
  return (JSON.parse(readFileSync(packagePath("dist/node/parts.json"), "utf8")) as Parts)[processor];
}

export function isOwnProcessor(processor: Processor): boolean {
  return process.platform === "linux" && process.arch === processor;
}

/** A distribution's Node needs that distribution's libraries, and Alpine's needs musl. */
export function isOwnNodePortable(): boolean {
  const isShared = Object.entries(process.config.variables).some(
    ([name, value]) => name.startsWith("node_shared") && String(value) === "true",
  );
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return !isShared && header.glibcVersionRuntime !== undefined;
}

export interface Fetching {
  /** An empty folder of ours. */
  readonly scratch: string;
  readonly env: Environment;
  readonly signal?: AbortSignal;
}

async function download({ name, version }: Part, { scratch, env, signal }: Fetching): Promise<Buffer> {
  const programs = createPrograms(env);
  const timeoutMs = INSTALL_LIMITS.downloadMs;
  // npm knows the user's registry, with its proxy, certificates and login, and keeps a cache.
  if (programs.which("npm")) {
    // Or npm seeks its project, and then a workspace root, in the folders above, and obeys anyone's /tmp/.npmrc.
    writeFileSync(join(scratch, "package.json"), "{}");
    const staysHere = ["--workspaces=false", `--pack-destination=${scratch}`];
    const args = [
      "pack",
      "--json",
      "--prefer-offline",
      "--ignore-scripts",
      ...staysHere,
      `${name}@${version}`,
    ];
    const { stdout, stderr } = await programs.run("npm", args, { cwd: scratch, env, signal, timeoutMs });
    const file = join(scratch, `${name.replace("@", "").replace("/", "-")}-${version}.tgz`);
    if (existsSync(file)) return readFileSync(file);
    throw new Error(/"summary": "(.*)"/.exec(stdout)?.[1] ?? stderr.trim());
  }
  const registry = env.npm_config_registry ?? env.NPM_CONFIG_REGISTRY ?? "https://registry.npmjs.org";
  const response = await fetch(`${withoutLastSlash(registry)}/${name}/-/${basename(name)}-${version}.tgz`, {
    signal: AbortSignal.any([AbortSignal.timeout(timeoutMs), ...(signal ? [signal] : [])]),
  });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

/** Gives the folder that the part is unpacked in. Nothing is unpacked before its digest has been checked. */
export async function fetchPart(part: Part, fetching: Fetching): Promise<string> {
  const label = `${part.name} ${part.version}`;
  const packed = await download(part, fetching).catch((error: unknown) => {
    fetching.signal?.throwIfAborted();
    const cause = shortLine(messageOf((error as Error).cause ?? error), 300);
    throw new UserError(
      "unavailable",
      `${label} could not be fetched (${cause}). To use a mirror of the npm registry, set npm_config_registry.`,
    );
  });
  if (`sha512-${hash("sha512", packed, "base64")}` !== part.integrity)
    throw new UserError(
      "forbidden",
      `the registry's ${label} does not match the digest that hostlamp was built with. Use another mirror.`,
    );
  const folder = join(fetching.scratch, basename(part.name));
  mkdirSync(folder);
  writeFileSync(`${folder}.tgz`, packed);
  const { exitCode, stderr } = await createPrograms(fetching.env).run(
    "tar",
    ["-xzf", `${folder}.tgz`, "-C", folder, "--no-same-owner"],
    { signal: fetching.signal, timeoutMs: INSTALL_LIMITS.downloadMs },
  );
  if (exitCode === 0) return join(folder, "package");
  throw new UserError("unavailable", `${label} could not be unpacked: ${shortLine(stderr.trim(), 300)}`);
}
