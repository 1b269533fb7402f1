import type { Host } from "../host/host.ts";
import { readOwner } from "../host/processes/owner.ts";

/** `nginx (pid 812, www-data, nginx.service)` */
export function describeProcess(host: Host, { pid, name }: { pid: number; name: string }): string {
  const { user, unit, container } = readOwner(host, pid);
  const facts = [`pid ${pid}`, user, container ? `container ${container}` : unit];
  return `${name} (${facts.filter(Boolean).join(", ")})`;
}

/** The first few by a measure, largest first. Those that measure nothing are left out. */
export function top<T>(items: Iterable<T>, measure: (item: T) => number, howMany = 3): T[] {
  return [...items]
    .filter((item) => measure(item) > 0)
    .sort((a, b) => measure(b) - measure(a))
    .slice(0, howMany);
}
