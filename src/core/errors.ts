const ERROR_CODES = [
  "invalid_input",
  "unauthorized",
  "forbidden",
  "not_found",
  "conflict",
  "outdated",
  "too_large",
  "rate_limited",
  "unavailable",
  "timeout",
  "cancelled",
  "internal",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export function isErrorCode(value: unknown): value is ErrorCode {
  return ERROR_CODES.some((code) => code === value);
}

const USER_ERROR = Symbol.for("hostlamp.UserError");

/** A failure that the caller can act on. Its message names the cause and the next step. Any other error is our bug. */
export class UserError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = "UserError";
    this.code = code;
    Object.defineProperty(this, USER_ERROR, {});
  }

  /** A user's tool module throws the library's copy of this class, and the command has a copy of its own. */
  static override [Symbol.hasInstance](value: unknown): value is UserError {
    return value instanceof Error && USER_ERROR in value;
  }
}

/** From a plan's `apply`: what the plan relied on has changed, and nothing was done. The gateway plans anew. */
export function outdatedPlan(cause: string): UserError {
  return new UserError("outdated", `${cause} Nothing was done. Repeat the call to ask again.`);
}

/** For what may fail for any reason without harm. */
export function unlessFailing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** The `ENOENT`-style code of a failed system call. */
export function errnoOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null)?.code;
  return typeof code === "string" && /^E[A-Z0-9]+$/.test(code) ? code : undefined;
}

/** For a `catch`: what is refused, gone or unreadable gives nothing, and a bug is still thrown. */
export function passOver(error: unknown): undefined {
  if (error instanceof UserError || errnoOf(error)) return undefined;
  throw error;
}

/** Also for an error that `explainSystemError` has put into words. */
export function isDiskFull(error: unknown): boolean {
  const code = errnoOf(error instanceof UserError ? error.cause : error);
  return code === "ENOSPC" || code === "EDQUOT";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const SYSTEM_ERRORS: Record<string, [ErrorCode, string]> = {
  ENOENT: ["not_found", "does not exist"],
  ENOTDIR: ["not_found", "does not exist: part of that path is not a folder"],
  EISDIR: ["invalid_input", "is a folder"],
  ELOOP: ["invalid_input", "is a loop of symbolic links"],
  ENAMETOOLONG: ["invalid_input", "is too long a name"],
  EACCES: ["forbidden", "is not accessible to the account that runs hostlamp"],
  EPERM: ["forbidden", "is not accessible to the account that runs hostlamp"],
  EROFS: ["forbidden", "is on a read-only filesystem"],
  ENOSPC: ["unavailable", "could not be written: the disk is full"],
  EDQUOT: ["unavailable", "could not be written: the disk quota is used up"],
  EIO: ["unavailable", "could not be reached: the device reported an I/O error"],
  ESTALE: ["unavailable", "is on a stale network mount"],
  ENOTCONN: ["unavailable", "is on a mount that has lost its connection"],
};

/** Puts a failed system call on `subject` in plain words. Anything else comes back as it is. */
export function explainSystemError(error: unknown, subject: string): unknown {
  const known = SYSTEM_ERRORS[errnoOf(error) ?? ""];
  return known ? new UserError(known[0], `${subject} ${known[1]}.`, { cause: error }) : error;
}

/** Runs `action`, and gives `undefined` if what it names does not exist. */
export function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}
