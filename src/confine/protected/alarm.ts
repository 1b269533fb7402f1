/**
 * ripgrep opens files by itself, so a decoy that is swapped for a link can lead it to a protected one. Running it
 * under the kernel's rules would prevent that, but starting their launcher takes several times as long as a usual
 * search. So a search notes whether a protected file was opened, and if so does not use ripgrep's answer.
 */
import { errnoOf } from "../../core/errors.ts";
import { createInotify, IN } from "../inotify.ts";
import type { Libc } from "../kernel/libc.ts";

export interface Alarm {
  hasRung(): boolean;
  close(): void;
}

/** Rings once any process opens one of these files, or a file in one of these folders, and at once if it cannot tell. */
export function setAlarm(libc: Libc | undefined, paths: readonly string[]): Alarm {
  const inotify = createInotify(libc);
  if (!inotify) return { hasRung: () => true, close: () => undefined };
  let hasRung = false;
  for (const path of paths) {
    try {
      inotify.add(path, IN.open);
    } catch (error) {
      // What this account may not watch, it may not read either.
      hasRung ||= errnoOf(error) !== "EACCES";
    }
  }
  return {
    hasRung: () => (hasRung ||= inotify.events().some(({ mask }) => !(mask & IN.isFolder))),
    close: inotify.close,
  };
}
