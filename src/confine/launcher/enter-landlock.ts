import { ACCESS, ALL_ACCESS, createRuleset } from "../kernel/landlock.ts";
import type { Libc } from "../kernel/libc.ts";
import {
  dropCapabilities,
  evadesConfinement,
  expectClosed,
  forbidNewPrivileges,
} from "../kernel/privileges.ts";
import type { ClosingRules } from "./job.ts";

// Were these allowed beside a protected file, it could be moved into a folder that a later command may read.
const MOVING = ACCESS.refer | ACCESS.removeFolder;
const WRITING = ALL_ACCESS & ~(ACCESS.readFile | ACCESS.readFolder | MOVING);

/** Closes the protected files with Landlock alone. */
export function enterLandlock(libc: Libc, { abi, files, stateDir, sealed }: ClosingRules): void {
  const rules = createRuleset(libc, abi, ACCESS.readFile | MOVING | WRITING);
  rules.grantAround(["/"], { ...files, paths: [...files.paths, stateDir] }, ACCESS.readFile);
  rules.grantAround(["/"], { paths: [...files.paths, stateDir, ...sealed] }, MOVING);
  rules.grantAround(["/"], { paths: [stateDir, ...sealed] }, WRITING);
  forbidNewPrivileges(libc);
  rules.enforce();
  dropCapabilities(libc, evadesConfinement);
  for (const path of files.paths) expectClosed(libc, path);
}
