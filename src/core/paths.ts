import { join } from "node:path";

/** The kernel's MAXSYMLINKS. */
const MAX_LINKS = 40;

/** Whether `path` is `folder` or lies below it, by whole components: `/allowed-x` is not in `/allowed`. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
}

/** Resolves an absolute path a name at a time, as the kernel does. `linkAt` gives what the link at a real path says. */
export function followLinks(path: string, linkAt: (realPath: string) => string | undefined): string {
  const ahead = path.split("/").reverse();
  let real = "/";
  let links = 0;
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    const next = join(real, name);
    const target = links < MAX_LINKS ? linkAt(next) : undefined;
    if (target === undefined) {
      real = next;
    } else {
      links++;
      ahead.push(...target.split("/").reverse());
      if (target.startsWith("/")) real = "/";
    }
  }
  return real;
}

/** `*` and `?` only. It backtracks to the last star alone, so no pattern is slow. */
export function matchesGlob(name: string, glob: string): boolean {
  let [at, step, star, resume] = [0, 0, -1, 0];
  while (at < name.length) {
    if (glob[step] === "*") [star, resume, step] = [step, at, step + 1];
    else if (glob[step] === "?" || glob[step] === name[at]) [at, step] = [at + 1, step + 1];
    else if (star < 0) return false;
    else [at, step] = [++resume, star + 1];
  }
  return /^\**$/.test(glob.slice(step));
}
