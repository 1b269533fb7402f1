import { execFileSync } from "node:child_process";

export const shell = (cwd: string, script: string) =>
  execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8" });

/** Every name below a folder with its kind, mode, owner and link, and the digest of every file. */
export const treeOf = (cwd: string) =>
  shell(cwd, "find . -printf '%p %y %m %U:%G %l\\n' | sort; find . -type f -exec cksum {} + | sort");

/** For applying a plan directly. */
export const runOf = (shown: boolean) => ({
  id: "0000test",
  shown,
  unconfined: false,
  signal: new AbortController().signal,
  output: () => undefined,
  awaitKeep: async () => false,
});
