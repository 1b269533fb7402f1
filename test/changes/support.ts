import { execFileSync } from "node:child_process";

/** Every name below a folder with its kind, mode, owner and link, and the digest of every file. */
export const treeOf = (cwd: string) =>
  execFileSync(
    "sh",
    ["-ec", "find . -printf '%p %y %m %U:%G %l\\n' | sort; find . -type f -exec cksum {} + | sort"],
    {
      cwd,
      encoding: "utf8",
    },
  );

/** For applying a plan directly. */
export const runOf = (shown: boolean) => ({
  id: "0000test",
  shown,
  unconfined: false,
  signal: new AbortController().signal,
  output: () => undefined,
  awaitKeep: async () => false,
});
