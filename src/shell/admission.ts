import { constants } from "node:fs";
import { access, realpath, stat } from "node:fs/promises";
import { type Boundary, isOutside } from "../confine/boundary.ts";
import { explainSystemError, UserError } from "../core/errors.ts";
import { COMMAND_LIMITS } from "../core/limits/commands.ts";
import { oneLine } from "../core/text.ts";
import { bytes } from "../core/units.ts";
import type { Command } from "./command.ts";

function checkText(command: string): void {
  if (!command.trim()) throw new UserError("invalid_input", "command is empty. Give a shell command.");
  if (command.includes("\0")) {
    throw new UserError("invalid_input", "command holds a NUL character. Have printf make it instead.");
  }
  if (Buffer.byteLength(command) > COMMAND_LIMITS.commandBytes) {
    throw new UserError(
      "too_large",
      `command is longer than ${bytes(COMMAND_LIMITS.commandBytes)}. Save it with write_file and run that file.`,
    );
  }
}

async function realFolder(path: string, roots: readonly string[]): Promise<string> {
  const name = `The folder ${oneLine(path)}`;
  try {
    const real = await realpath(path);
    if (isOutside(real, roots)) {
      throw new UserError("forbidden", `${name} is outside the allowed folders: ${roots.join(", ")}.`);
    }
    if (!(await stat(real)).isDirectory()) {
      throw new UserError("invalid_input", `cwd must be a folder, and ${oneLine(path)} is a file.`);
    }
    await access(real, constants.X_OK);
    return real;
  } catch (error) {
    throw explainSystemError(error, name);
  }
}

/** Refuses a command that could not start, and gives it the real path of its folder. */
export async function admit(
  command: Command,
  start: string,
  { roots }: Boundary,
): Promise<Required<Command>> {
  checkText(command.command);
  const usual = isOutside(start, roots) ? (roots[0] ?? start) : start;
  return { ...command, cwd: await realFolder(command.cwd ?? usual, roots) };
}
