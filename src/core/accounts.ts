import { readFileSync } from "node:fs";

type AccountFile = "passwd" | "group";

/** The lines of /etc/passwd or /etc/group, split into fields. Accounts from a directory service are not there. */
export function parseAccounts(text: string): string[][] {
  return text
    .split("\n")
    .map((line) => line.split(":"))
    .filter((fields) => fields.length > 2 && !fields[0]?.startsWith("#"));
}

export function readAccountFile(name: AccountFile): string[][] {
  try {
    return parseAccounts(readFileSync(`/etc/${name}`, "utf8"));
  } catch {
    return [];
  }
}

/** Gives the name for a user's or group's number, or else the number. Of two names for one, the first counts. */
export function namesAmong(accounts: readonly string[][]): (id: bigint | number) => string {
  const names = new Map(accounts.toReversed().map(([account, , id]) => [id, account]));
  return (id) => names.get(String(id)) || String(id);
}

export function accountNames(name: AccountFile): (id: bigint) => string {
  return namesAmong(readAccountFile(name));
}
