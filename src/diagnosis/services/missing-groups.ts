import { shellQuote } from "../../core/text.ts";
import { isDockerClosed } from "../../host/containers/in-use.ts";
import type { Host } from "../../host/host.ts";
import { userName } from "../../host/users.ts";
import { journalAccess } from "../../logs/journal.ts";

export interface MissingGroup {
  readonly group: "systemd-journal" | "docker";
  readonly problem: string;
  readonly fix: string;
}

/** The groups for lack of which this account sees less than root would. */
export async function missingGroups(host: Host): Promise<MissingGroup[]> {
  const account = shellQuote(userName(host, process.geteuid?.() ?? 0));
  const missing = (group: MissingGroup["group"], problem: string): MissingGroup => ({
    group,
    problem: `${account} is not in the ${group} group, so ${problem}`,
    fix: `sudo usermod -aG ${group} ${account}   # then log in again`,
  });
  const isJournalClosed = (await journalAccess(host.programs)) === "own";
  return [
    ...(isJournalClosed
      ? [missing("systemd-journal", "the logs of services and the kernel are closed.")]
      : []),
    ...(isDockerClosed(host)
      ? [missing("docker", "containers cannot be seen. That group has the power of root.")]
      : []),
  ];
}
