// Why sudo refuses everyone, or passes over a rule.
import { basename } from "node:path";
import { HOST_LIMITS } from "../../core/limits/host.ts";
import type { Account } from "../../host/users.ts";
import { call, type Observation } from "../check.ts";
import { namesInFolder, readText, statOf } from "../host-files.ts";
import type { Look } from "../look.ts";
import { describeOwnership } from "../rights.ts";

const SUDOERS = "/etc/sudoers";
const FOLDER = "/etc/sudoers.d";
const SET_UID = 0o4000n;

/** `ann, %admins ALL=(root) NOPASSWD: /usr/bin/systemctl` */
const RULE = /^\s*((?:[^\s,#]+\s*,\s*)*[^\s,#]+)\s+[^\s=]+\s*=\s*(?:\([^)]*\))?\s*(.*)/;

/** An account's rules, in the order in which sudo reads them. Of those that match a command, the last wins. */
function judgeRules(
  { name, groups }: Account,
  files: readonly { path: string; text: string }[],
): Observation[] {
  const names = [name, "ALL", ...groups.map((group) => `%${group}`)];
  const rules = files.flatMap(({ path, text }) =>
    text.split("\n").flatMap((line, index) => {
      const [, users = "", commands = ""] = RULE.exec(line) ?? [];
      const isOwn = users.split(/\s*,\s*/).some((user) => names.includes(user));
      return isOwn ? { commands: commands.trim(), quoted: `${path}:${index + 1}: ${line.trim()}` } : [];
    }),
  );
  const free = rules.findLastIndex(({ commands }) => commands.includes("NOPASSWD"));
  const later = rules.slice(free + 1).findLast(({ commands }) => /^(PASSWD: *)?ALL$/.test(commands));
  if (!rules[free] || !later)
    return [
      {
        note: `sudo's rules for ${name}: ${rules.map(({ quoted }) => quoted).join(" | ") || "none names it or its groups"}`,
      },
    ];
  return [
    {
      id: `sudo:${name}`,
      severity: "warning",
      title: `sudo asks ${name} for a password, since a later rule overrides its NOPASSWD rule`,
      evidence: [rules[free].quoted, `The last rule that matches wins: ${later.quoted}`],
      next: call("list_directory", { path: FOLDER }),
      isAsked: true,
    },
  ];
}

export async function judgeSudo(look: Look, accounts: readonly Account[]): Promise<Observation[]> {
  const { host, signal } = look;
  const [program, names] = await Promise.all([statOf(look, "/usr/bin/sudo"), namesInFolder(look, FOLDER)]);
  const evidence = names
    .filter((name) => /^[^.].*\./.test(name) && !/\.(bak|old|dpkg-\w+|rpm\w+)$/.test(name))
    .map((name) => `${FOLDER}/${name} is ignored, since its name holds a dot`);
  if (program && (program.uid !== 0n || !(program.mode & SET_UID))) {
    evidence.push(`${describeOwnership("/usr/bin/sudo", program)}, but must be root's, with mode 4755`);
  }

  // visudo quotes what it reads, so it is asked only if tools may read all of that too.
  const paths = [SUDOERS, ...names.map((name) => `${FOLDER}/${name}`)];
  const texts = await Promise.all(paths.map((path) => readText(look, path, HOST_LIMITS.smallFileBytes)));
  const isOpen = texts.every(Boolean);
  const read = paths
    .map((path, index) => ({ path, text: texts[index]?.text ?? "" }))
    .filter(({ path }) => !/[.~]/.test(basename(path)));
  const rules = isOpen ? accounts.flatMap((account) => judgeRules(account, read)) : [];
  if (isOpen && host.programs.which("visudo")) {
    const { stdout, stderr } = await host.programs.run("visudo", ["--check"], { signal });
    const isComplaint = (line: string): boolean =>
      paths.some((path) => line.replace(/^visudo: /, "").startsWith(path)) &&
      !/parsed OK|bad permissions/.test(line);
    evidence.push(...`${stderr}\n${stdout}`.split("\n").filter(isComplaint).slice(0, HOST_LIMITS.culprits));
  }
  if (evidence.length === 0) return rules;
  const next = call("list_directory", { path: FOLDER });
  return [
    {
      id: "login:sudo rules",
      severity: "warning",
      title: "sudo cannot use all of its rules",
      evidence,
      next,
      isAsked: true,
    },
    ...rules,
  ];
}
