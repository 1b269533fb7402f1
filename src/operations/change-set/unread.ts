// A changed configuration does nothing until its service reads it, which is easy to forget.
import { oneLine, someOf } from "../../core/text.ts";
import type { Reader } from "../../diagnosis/services/readers.ts";
import type { Draft } from "../../files/changes/draft.ts";
import { enginesInUse } from "../../host/containers/engines.ts";
import { hasSystemd } from "../../host/systemd/systemctl.ts";
import type { SetContext } from "./context.ts";

const PATHS_NAMED = 3;

/** The running services that read these files, which must exist. A change does not fail for want of this. */
export async function readersOf(paths: readonly string[], context: SetContext): Promise<Reader[]> {
  const { host } = context;
  if (paths.length === 0 || (!hasSystemd(host) && enginesInUse(host).length === 0)) return [];
  const { servicesThatRead } = await import("../../diagnosis/services/readers.ts");
  return servicesThatRead(context, paths).catch(() => []);
}

/** Names those that no step has told since their files changed. */
export function unreadNotes(readers: readonly Reader[], drafts: readonly Draft[]): string[] {
  return [...new Set(readers.map(({ name }) => name))].flatMap((name) => {
    const own = readers.filter((reader) => reader.name === name);
    const paths = [...new Set(own.flatMap((reader) => reader.paths))];
    const changedAt = drafts.findLastIndex(
      ({ path = "", vacates = "" }) => paths.includes(path) || paths.includes(vacates),
    );
    const stem = name.replace(/\.service$/, "");
    const isTold = drafts
      .slice(changedAt + 1)
      .some(({ wakes }) => wakes?.split(/[\s;&|/]+|\.service\b/).includes(stem));
    if (isTold || drafts.some(({ stops }) => stops === stem)) return [];
    const action = own.some((reader) => reader.action === "restart") ? "restart" : "reload";
    const files = someOf(paths.slice(0, PATHS_NAMED), paths.length);
    return oneLine(
      `${name} is running and has not read this change to ${files} yet: ${action} it with control_service.`,
    );
  });
}
