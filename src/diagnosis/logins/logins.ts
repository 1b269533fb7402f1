// Refused logins and their reason. Strangers try every host all day, so a refusal alone is no finding.

import { HOST_LIMITS } from "../../core/limits/host.ts";
import { escapeRegExp } from "../../core/text.ts";
import { HOUR_MS, localTime } from "../../core/units.ts";
import { type Account, readAccounts } from "../../host/users.ts";
import { type Check, call, type Observation } from "../check.ts";
import { readText } from "../host-files.ts";
import type { Look } from "../look.ts";
import { FIRST_PERSON_UID } from "../rights.ts";
import { entriesOf } from "../sources.ts";
import { judgeAccount } from "./account.ts";
import { type Directive, readSshdConfig } from "./sshd-config.ts";
import { judgeSudo } from "./sudo.ts";

const ASKED =
  /\b(sshd?|sftp|scp|log(ging|s)? ?(in|on)|logins?|sign in|publickey|password|locked|sudo\w*|su)\b/i;
/** syslog's auth and authpriv. */
const AUTH_FACILITIES = ["SYSLOG_FACILITY=4", "SYSLOG_FACILITY=10"];
const AUTH_LOGS = ["/var/log/auth.log", "/var/log/secure"];
const NOBODY_UID = 65_534;
const ACCOUNTS_JUDGED = 8;

/** Reasons that only the log gives. */
const REASON =
  /temporarily locked|NOT in sudoers|command not allowed|not in PubkeyAccepted|not from a permitted host|access denied for user|Too many authentication|Maximum amount of logins|too many logins|key .* revoked|Certificate invalid/i;
const REFUSAL = new RegExp(
  `${REASON.source}|refused|not allowed|expired|Failed \\w+ for|authentication failure|authenticating user|Could not open|bad ownership|incorrect password|Attempted login`,
  "i",
);
/** These name no account. */
const NEGOTIATION = /Unable to negotiate|not in PubkeyAccepted/;

interface Line {
  readonly timeMs?: number | undefined;
  readonly message: string;
}

async function readAuthLines(look: Look, isAsked: boolean): Promise<Line[]> {
  const sinceMs = look.nowMs - (isAsked ? 24 : 1) * HOUR_MS;
  const entries = await entriesOf(look, {
    matches: AUTH_FACILITIES,
    sinceMs,
    last: HOST_LIMITS.loginEntries,
  });
  if (entries.length > 0 || !isAsked) return entries;
  const logs = await Promise.all(
    AUTH_LOGS.map((path) => readText(look, path, HOST_LIMITS.smallFileBytes / 16, 0)),
  );
  return logs.flatMap((log) => log?.text.split("\n").map((message) => ({ message })) ?? []);
}

const quote = ({ timeMs, message }: Line): string =>
  timeMs ? `${localTime(timeMs)} ${message.trim()}` : message;

/** Those since the account last got in. */
function refusalsOf(lines: readonly Line[], { name, home }: Account): Line[] {
  const word = escapeRegExp(name);
  const inHome = home.length > 1 ? `|${escapeRegExp(home)}(?![\\w.-])` : "";
  const naming = new RegExp(
    `(?:\\b[Uu]ser[ =]['\`]?|\\b(?:for|by) |\\baccount )${word}(?![\\w.-])|^\\s*${word} : ${inHome}`,
  );
  const own = lines.filter(({ message }) => naming.test(message));
  const lastSuccess = own.findLastIndex(({ message }) => /\bAccepted \S+ for/.test(message));
  return own.slice(lastSuccess + 1).filter(({ message }) => REFUSAL.test(message));
}

function isHuman({ uid }: Account): boolean {
  return uid >= FIRST_PERSON_UID && uid !== NOBODY_UID;
}

/** `backup` and `mail` are accounts, but seldom meant as such. */
function isNamed({ about }: Look, account: Account): boolean {
  const { name, uid } = account;
  const asAccount = new RegExp(
    `\\b(as|user|account) ${escapeRegExp(name)}\\b|\\b${escapeRegExp(name)}@`,
    "i",
  );
  return about.accounts.includes(name) && (isHuman(account) || uid === 0 || asAccount.test(about.text));
}

async function judge(
  look: Look,
  config: Directive[],
  account: Account,
  refusals: Line[],
  isAsked: boolean,
): Promise<Observation[]> {
  const { name } = account;
  const { faults, rules, limits, hasKeys } = await judgeAccount(look, config, account);
  const named = isAsked && isNamed(look, account);
  const logged = refusals.findLast(({ message }) => REASON.test(message));
  const isMissed = named || (refusals.length > 0 && isHuman(account) && (hasKeys || isAsked));
  const causes = [
    ...faults,
    ...(isMissed ? rules : []),
    ...(isAsked && isMissed && logged ? [quote(logged)] : []),
  ];
  const last = refusals.slice(-1).map(quote);
  const next = call("query_logs", { source: "journal", match: name, since: "1h" });
  // Where sshd has logged the same cause as an error, the two are one finding.
  const kinds = refusals.some(({ message }) =>
    /bad ownership|Could not open|Attempted login|not allowed/.test(message),
  )
    ? ["service", "log"]
    : ["service"];
  const causedBy = kinds.flatMap((kind) => [`${kind}:ssh.service`, `${kind}:sshd.service`]);
  const found = (title: string, evidence: string[]): Observation[] => [
    {
      id: `login:${name}`,
      severity: "warning",
      title,
      evidence,
      next,
      isAsked,
      causedBy,
    },
  ];
  if (causes.length > 0) return found(`${name} is refused at login`, [...new Set([...causes, ...last])]);
  if (!isAsked || !isMissed) return [];
  if (refusals.length > 0) return found(`${name}'s last logins were refused`, [...limits, ...last]);
  const groups = `it is in the groups ${account.groups.join(", ")}`;
  const quiet = (await look.journalGap()) ? [] : ["no refused login of it is in the log"];
  return [{ note: `Account ${name}: ${[...quiet, ...limits, groups].join("; ")}` }];
}

function wrapperFault(line: Line): Observation {
  const next = call("get_file_content", { path: "/etc/hosts.deny" });
  const title = "sshd turns clients away because of /etc/hosts.deny";
  return { id: "login:hosts.deny", severity: "warning", title, evidence: [quote(line)], next, isAsked: true };
}

export const logins: Check = {
  name: "logins",
  async run(look) {
    const isAsked = ASKED.test(look.about.text);
    const [lines, gap] = await Promise.all([readAuthLines(look, isAsked), look.journalGap()]);
    const accounts = readAccounts(look.host).slice(0, HOST_LIMITS.accounts);
    const named = isAsked ? accounts.filter((account) => isNamed(look, account)) : [];
    const words = new Set(
      lines.flatMap(({ message }) => (REFUSAL.test(message) ? message.split(/[^\w.-]+/) : [])),
    );
    const refused = accounts.filter(
      (account) => words.has(account.name) && (isHuman(account) || account.uid === 0 || isAsked),
    );
    // Asked about nobody by name, it looks at every person's account.
    const others = isAsked && named.length === 0 ? accounts.filter(isHuman) : [];
    const suspects = (named.length > 0 ? named : [...new Set([...refused, ...others])])
      .map((account) => ({ account, refusals: refusalsOf(lines, account) }))
      .filter(
        ({ account, refusals }) => refusals.length > 0 || named.includes(account) || others.includes(account),
      )
      .slice(0, ACCOUNTS_JUDGED);
    const config = suspects.length > 0 ? await readSshdConfig(look) : [];
    const judged = await Promise.all(
      suspects.map(({ account, refusals }) => judge(look, config, account, refusals, isAsked)),
    );

    const unknown = isAsked
      ? lines.findLast(({ message }) =>
          look.about.words.includes(/Invalid user (\S+)/.exec(message)?.[1] ?? ""),
        )
      : undefined;
    const wrapped = isAsked
      ? lines.findLast(({ message }) => message.includes("refused connect from"))
      : undefined;
    const mismatch = isAsked ? lines.findLast(({ message }) => NEGOTIATION.test(message)) : undefined;
    return [
      ...judged.flat(),
      ...(/\bsudo/i.test(look.about.text) ? await judgeSudo(look, named) : []),
      ...(wrapped ? [wrapperFault(wrapped)] : []),
      ...(unknown ? [{ note: `There is no such account: ${quote(unknown)}` }] : []),
      ...(mismatch ? [{ note: `A client's algorithms were refused: ${quote(mismatch)}` }] : []),
      ...(gap && lines.length === 0 ? [{ unseen: gap }] : []),
    ];
  },
};
