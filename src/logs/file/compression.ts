import { spawn } from "node:child_process";
import { once } from "node:events";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { UserError } from "../../core/errors.ts";
import { LOG_LIMITS } from "../../core/limits/logs.ts";
import type { Programs } from "../../core/programs.ts";
import { oneLine } from "../../core/text.ts";
import { isGzip, isGzipDamage } from "../../files/reading/chunks.ts";

/** What unpacks a file: zlib, or an installed program. Plain data, so that a worker can be sent it. */
export type Unpacker = "zlib" | { readonly program: string; readonly args: readonly string[] };

export const MAGIC_BYTES = 10;
const PROGRAMS = [
  { name: "xz", magic: /^fd377a585a00/, args: ["-dc", `--memlimit-decompress=${LOG_LIMITS.unpackerBytes}`] },
  { name: "zstd", magic: /^28b52ffd/, args: ["-dc", `--memory=${LOG_LIMITS.unpackerBytes}`] },
  { name: "bzip2", magic: /^425a683[1-9](?:314159265359|177245385090)/, args: ["-dc"] },
];

/** Goes by a file's first bytes, since logrotate can be told to use any suffix. Undefined for a plain file. */
export function unpackerFor(path: string, head: Buffer, programs: Programs): Unpacker | undefined {
  if (isGzip(head)) return "zlib";
  const hex = head.toString("hex");
  const known = PROGRAMS.find(({ magic }) => magic.test(hex));
  if (known) {
    const program = programs.which(known.name);
    if (program) return { program, args: known.args };
    throw new UserError("unavailable", `${oneLine(path)} needs ${known.name}, which is not installed.`);
  }
  if (!/\.(?:lz4|zip|Z)$/.test(path)) return undefined;
  throw new UserError("invalid_input", `${oneLine(path)} is not read: only gzip, xz, zstd and bzip2 are.`);
}

class DamageError extends Error {}

/** The program gets the bytes on its input, so it opens no path. */
async function* throughProgram(
  { program, args }: Exclude<Unpacker, "zlib">,
  packed: Readable,
): AsyncGenerator<Buffer> {
  const child = spawn(program, args, { cwd: "/", env: {}, stdio: ["pipe", "pipe", "ignore"] });
  await once(child, "spawn");
  const exited = once(child, "exit");
  const fed = new Promise((resolve) => pipeline(packed, child.stdin, resolve));
  try {
    yield* child.stdout;
    if ((await exited)[0] !== 0) throw new DamageError();
  } finally {
    child.kill("SIGKILL");
    await Promise.all([exited, fed]);
  }
}

export function unpack(
  unpacker: Unpacker,
  chunks: AsyncIterable<Buffer>,
  chunkSize: number,
): AsyncIterable<Buffer> {
  const packed = Readable.from(chunks, { objectMode: false });
  return unpacker === "zlib"
    ? pipeline(packed, createGunzip({ chunkSize }), () => undefined)
    : throughProgram(unpacker, packed);
}

/** Whether the unpacker gave up on damaged or unfinished data. */
export function isDamage(error: unknown): boolean {
  return error instanceof DamageError || isGzipDamage(error);
}
