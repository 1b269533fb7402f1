import type { Host } from "../host.ts";
import { apk } from "./apk.ts";
import { dpkg } from "./dpkg.ts";
import { findDatabase, type PackageManager } from "./manager.ts";
import { pacman } from "./pacman.ts";
import { rpm } from "./rpm.ts";

/** Those with a database on this host. */
export function packageManagers(host: Host): PackageManager[] {
  return [dpkg, rpm, pacman, apk].filter(({ name }) => findDatabase(host, name));
}
