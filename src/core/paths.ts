/** Whether `path` is `folder` or lies below it, by whole components: `/allowed-x` is not in `/allowed`. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}

export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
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
