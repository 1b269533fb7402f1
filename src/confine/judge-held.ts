import type { FileIdentity, Judge, Verdict } from "./boundary.ts";
import { isSameInode } from "./boundary.ts";
import type { Handle } from "./handle.ts";
import { nameBytes } from "./names.ts";
import { entryAt } from "./real-location.ts";

/** Through /proc/PID/root one reaches a container's files, whose paths name other files here. */
function isAt(realPath: string, identity: FileIdentity): boolean {
  return isSameInode(identity, entryAt(realPath) ?? entryAt(nameBytes(realPath)));
}

/** The verdict on a held file, and on the path by which it was reached. */
export function judgeHeld(
  { judge, roots }: { readonly judge: Judge; readonly roots: readonly string[] },
  path: string,
  { realPath, stats }: Handle,
): Verdict {
  const verdict = judge(realPath, stats);
  if (verdict !== "open" || path === realPath) return verdict;
  if (roots.length > 0 && !isAt(realPath, stats)) return "outside";
  // A link that bears a secret's name, as dotfile managers make them, leads to a secret.
  return judge(path) === "secret" ? "secret" : "open";
}
