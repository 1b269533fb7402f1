import { isUtf8 } from "node:buffer";
import { chownSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { UserError, unlessMissing } from "../../../core/errors.ts";
import { writeAtomically } from "../../../state/atomic-write.ts";

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function leftAlone(file: string, flaw: string): UserError {
  return new UserError(
    "invalid_input",
    `${file} is left as it is: ${flaw}. Mend it, or add what --print shows by hand.`,
  );
}

/** The text with one server set. All else stays: other servers, comments, indentation, line ends and a BOM. */
export function withEntry(
  original: string,
  file: string,
  path: [key: string, name: string],
  entry: object,
): string {
  const bom = original.startsWith("\ufeff") ? "\ufeff" : "";
  const text = original.trim() ? original.slice(bom.length) : "{}\n";
  const errors: ParseError[] = [];
  const root = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error)
    throw leftAlone(
      file,
      `line ${text.slice(0, error.offset).split("\n").length} is not valid JSON (${printParseErrorCode(error.error)})`,
    );
  if (!isObject(root) || !isObject(root[path[0]] ?? {}))
    throw leftAlone(file, `it must be a JSON object, and so must its "${path[0]}"`);

  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  // First in its object: added last, it would come between the previous entry and that entry's comment.
  const options = { formattingOptions, getInsertionIndex: () => 0 };
  const edits =
    root[path[0]] === null
      ? modify(text, [path[0]], { [path[1]]: entry }, options)
      : modify(text, path, entry, options);
  return bom + applyEdits(text, edits);
}

export function savedEntry(file: string, [key, name]: [key: string, name: string]): unknown {
  return parse(new TextDecoder().decode(unlessMissing(() => readFileSync(file))))?.[key]?.[name];
}

/** Sets the entry in a client's file. Gives the backup's path, if there was something to back up. */
export function saveEntry(
  named: string,
  path: [key: string, name: string],
  entry: object,
  holdsToken: boolean,
): string | undefined {
  // Dotfile managers make the file a link, which must stay one.
  const file = unlessMissing(() => realpathSync(named)) ?? named;
  const stats = statSync(file, { throwIfNoEntry: false });
  const original = stats ? readFileSync(file) : Buffer.alloc(0);
  if (!isUtf8(original))
    throw leftAlone(named, "it is not saved as UTF-8, so some of its characters would be lost");
  const updated = Buffer.from(withEntry(original.toString(), named, path, entry));
  if (updated.equals(original)) return undefined;

  mkdirSync(dirname(file), { recursive: true });
  const backup = stats && `${named}.hostlamp-backup-${new Date().toISOString().replace(/\D/g, "")}`;
  if (backup) writeFileSync(backup, original, { mode: 0o600, flag: "wx", flush: true });
  writeAtomically(file, updated, stats && !holdsToken ? stats.mode & 0o777 : 0o600);
  if (stats && process.getuid?.() === 0) chownSync(file, stats.uid, stats.gid);
  return backup;
}
