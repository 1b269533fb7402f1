import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDiskFull } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";

export interface SpendOptions {
  /** Leaves most of the reserve, so that no number of requests keeps the fix from being approved and run. */
  readonly isRequest?: boolean;
}

/** Blocks and inodes set aside in a folder, so that the fix for a full disk can still be approved and recorded. */
export interface Reserve {
  /** Sets aside what is missing, if the disk has room to spare. */
  refill(): void;
  /** Runs `write` and, while the disk is full, gives up more of the reserve and runs it again. */
  spendOn<T>(write: () => T, options?: SpendOptions): T;
}

const { stateReserveBytes, stateReserveFiles } = CALL_LIMITS;

export function createReserve(stateDir: string): Reserve {
  const folder = join(stateDir, "spare");
  // Whatever filled the disk may still be writing, and takes all that is freed. So it is freed a slice at a time.
  const slices = Array.from({ length: stateReserveFiles }, (_, index) => `${folder}/${index}`);

  function refill(): void {
    // The first slice is the first to be spent, and the last to be made.
    if (existsSync(slices[0] as string)) return;
    try {
      const { bavail, bsize, files, ffree } = statfsSync(stateDir);
      // Btrfs and ZFS make inodes as needed, and report none.
      if (bavail * bsize < 2 * stateReserveBytes || (files > 0 && ffree < 2 * stateReserveFiles)) return;
      // Format 1 kept it in one file.
      rmSync(join(stateDir, "reserve"), { force: true });
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      for (const slice of slices.toReversed()) {
        // Random, or a compressing filesystem would set nothing aside.
        if (!existsSync(slice))
          writeFileSync(slice, randomBytes(stateReserveBytes / stateReserveFiles), { mode: 0o600 });
      }
    } catch {
      // The next write tries again.
    }
  }

  return {
    refill,
    spendOn(write, { isRequest = false } = {}) {
      refill();
      for (;;) {
        try {
          return write();
        } catch (error) {
          const spendable = isRequest ? slices.slice(0, stateReserveFiles / 2) : slices;
          const slice = isDiskFull(error) ? spendable.find((path) => existsSync(path)) : undefined;
          if (!slice) throw error;
          rmSync(slice, { force: true });
        }
      }
    },
  };
}
