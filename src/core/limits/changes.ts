import { DAY_MS, GIB, KIB, MIB, SECOND_MS } from "../units.ts";

export const CHANGE_LIMITS = {
  /** A file that the file tools change, before and after. */
  changedFileBytes: 64 * MIB,
  /** The lines that one change removes and adds, since a person must be shown them all. */
  diffBytes: 16 * MIB,
  /** The steps of one `apply_changes`. */
  setSteps: 100,
  /** The files that it writes, before and after. */
  setContentBytes: 256 * MIB,
  /** The services and targets that it verifies. */
  verifiedTargets: 10,
  /** A target is tried for this long, since a service may be slow to listen. */
  verifyMs: 15 * SECOND_MS,
  /** The time to press Keep, for a set that could lock the person out. */
  lockoutConfirmSeconds: 300,
  /** The longest `confirm_seconds`. */
  maxConfirmSeconds: 3600,
  /** What a reply quotes of one step's output or log. */
  stepDetailChars: 1200,
  /** Files in a folder that a step moves or deletes, since each is checked for being closed. */
  folderMembers: 200_000,
  /** How long the trash keeps what was deleted. It is emptied after a later change. */
  trashMs: 7 * DAY_MS,
  /** Past this, what has been in the trash for over a day goes too, oldest first. */
  trashBytes: 10 * GIB,
  /** A file that another program holds open for writing is changed only if it stays the same for this long. */
  quietFileMs: SECOND_MS,
  /** Changes kept for undo. The oldest go first. */
  changesKept: 500,
  /** All the copies kept for undo. */
  undoCopiesBytes: 512 * MIB,
  /** A larger file is read and copied in the thread pool. */
  readInlineBytes: 64 * KIB,
  /** Larger JSON, YAML and TOML is parsed in a thread of its own. */
  parsedInlineBytes: 16 * KIB,
  /** A larger diff is worked out in a thread of its own. */
  diffedInlineBytes: 128 * KIB,
  /** The memory of such a thread. */
  workerMemoryBytes: 1024 * MIB,
  /** One run of such a thread, or of a system's checker. */
  checkerMs: 25 * SECOND_MS,
  /** Files of one configuration that are copied for its checker. */
  stagedFiles: 10_000,
  /** A larger neighbour is linked for the checker, not copied. */
  stagedFileBytes: MIB,
  /** A checker's message. */
  checkerMessageChars: 1500,
} as const;
