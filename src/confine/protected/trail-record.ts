import { hash } from "node:crypto";
import { once } from "../../core/once.ts";
import type { State } from "../../state/state.ts";
import type { FileIdentity } from "../entries.ts";

/** A file that is or was at a protected path, or in a protected folder. */
export interface Sighting {
  readonly identity: FileIdentity;
  /** Its real paths when last seen. */
  readonly names: readonly string[];
  /** Hard links that a finished search did not find, or that the person accepted. */
  readonly excusedLinks?: number;
  /** A search found no name, so it is taken as deleted. File tools still refuse it should it turn up. */
  readonly isPresumedGone?: boolean;
  /** It was seen to lose its last link. A process that has it open, ours too, still offers it in /proc. */
  readonly isDeleted?: boolean;
}

type Stored = Omit<Sighting, "identity"> & {
  readonly identity: readonly [dev: string, ino: string, birthtimeNs: string];
};

/** What all processes know of one protected path, kept across restarts. */
export interface TrailRecord {
  read(): Sighting[];
  /** Writes only what differs from the last read. */
  write(sightings: readonly Sighting[]): void;
  /** Whether there was anything to remove. */
  remove(): boolean;
}

export function trailRecord(state: State, path: string): TrailRecord {
  const name = once(() => `protected/${hash("sha256", path).slice(0, 32)}`);
  let onDisk = "[]";

  function read(): Sighting[] {
    // Most starts find nothing here, and are spared loading node:crypto.
    const stored = state.list("protected").length > 0 ? state.read<{ files: Stored[] }>(name()) : undefined;
    const files = stored?.files ?? [];
    onDisk = JSON.stringify(files);
    return files.map(({ identity: [dev, ino, birthtimeNs], ...rest }) => ({
      identity: { dev: BigInt(dev), ino: BigInt(ino), birthtimeNs: BigInt(birthtimeNs) },
      ...rest,
    }));
  }

  return {
    read,
    write(sightings) {
      const files = sightings.map(
        ({ identity: { dev, ino, birthtimeNs = 0n }, ...rest }): Stored => ({
          identity: [`${dev}`, `${ino}`, `${birthtimeNs}`],
          ...rest,
        }),
      );
      if (JSON.stringify(files) === onDisk) return;
      try {
        if (files.length > 0) state.write(name(), { path, files });
        else state.remove(name());
      } catch {
        // A full disk must not stop the reading tools. The descriptors still hold, and the next survey tries again.
      }
    },
    remove() {
      const existed = read().length > 0;
      state.remove(name());
      return existed;
    },
  };
}
