import { mask } from "../../src/confine/masking/masking.ts";
import { parseAccounts } from "../../src/core/accounts.ts";
import { parseMoment } from "../../src/core/moment.ts";
import { parseMounts } from "../../src/core/mountinfo.ts";
import { commandsOf } from "../../src/diagnosis/jobs/command.ts";
import { parseAuthorizedKeys } from "../../src/diagnosis/logins/account.ts";
import { parseCrontab } from "../../src/files/formats/crontab.ts";
import { parseFstab } from "../../src/files/formats/fstab.ts";
import { parseMemberships } from "../../src/host/cgroup.ts";
import { parseContainerLog } from "../../src/host/containers/engines.ts";
import { parseOsName } from "../../src/host/identity.ts";
import { parseIptables } from "../../src/host/network/firewall/iptables.ts";
import { parseHosts } from "../../src/host/network/resolvers.ts";
import { parseApkLog, parseApkRecord, parseApkUpgrades } from "../../src/host/packages/apk.ts";
import {
  parseAptUpgrades,
  parseDpkgList,
  parseDpkgLog,
  parseDpkgOwners,
} from "../../src/host/packages/dpkg.ts";
import { parsePacmanInfo, parsePacmanLog } from "../../src/host/packages/pacman.ts";
import { pairSteps, parseDnfLog } from "../../src/host/packages/rpm.ts";
import { parseDpkgStatus } from "../../src/host/packages/unfinished.ts";
import { parseFileHandles } from "../../src/host/processes/descriptors.ts";
import { parseStatus, parseSupervisor } from "../../src/host/processes/owner.ts";
import { parseMdstat } from "../../src/host/raid.ts";
import { parseStatOutput } from "../../src/host/statfs.ts";
import { parseBoots, parseSpanSeconds, parseUnitList } from "../../src/host/systemd/systemctl.ts";
import { describeFailure } from "../../src/host/systemd/trouble.ts";
import { parseUnits } from "../../src/host/systemd/unit.ts";
import { parseDiskstats } from "../../src/host/vitals.ts";
import { peel } from "../../src/logs/format/envelopes.ts";
import { learnHeader, stripHeader } from "../../src/logs/format/header.ts";
import { parseJournalJson } from "../../src/logs/format/journal-entry.ts";
import { guessedPriority, statedPriority } from "../../src/logs/format/levels.ts";
import { readLine } from "../../src/logs/format/reading.ts";
import { findRequest, parseRequest } from "../../src/logs/format/requests.ts";
import { sequelOf, surelyOpens } from "../../src/logs/format/sequels.ts";
import { Stamps } from "../../src/logs/format/stamps.ts";
import { causeOf, isTraceLine } from "../../src/logs/format/traces.ts";
import { tokenise } from "../../src/logs/grouping/tokens.ts";
import { parseRingBuffer } from "../../src/logs/kernel.ts";
import { reveal } from "../../src/operations/reveal.ts";
import { parseJournalLine } from "../../src/state/journal.ts";

const LOG_LINE =
  '2026-06-05T10:00:00.123+02:00 [error] shop[71]: user="a b" from 10.0.0.1:80 /srv/a.txt (0x1f) took 3.5ms';
const SECRETS = [
  'db_password = "hunter2"\n  api_key: abc\n{"token": "x"} https://me:pw@host/ Authorization: Bearer abc',
  "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----\n$6$salt$aaaaaaaaaaaaaaaaaaaaaa",
  "eyJaaaaaaaaaa.eyJbbbbbbbbbb.ccc sk-aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa ghp_a xoxb-a",
].join("\n");
const DNF_LOGS = `2026-06-05T10:00:00+0000 SUBDEBUG Upgrade: a-1.1-1.x86_64
2026-06-05T10:00:01+0000 [7] INFO RPM callback uninstall stop "a-0:1.0-1.x86_64"`;
const UNIT = `Id=a.service\nResult=exit-code\nExecMainCode=1\nExecMainStatus=2\nMemoryMax=1024
StateChangeTimestamp=Fri 2026-06-05 10:00:00 UTC\nNextElapseUSecMonotonic=1h 2.5s
ExecStart={ path=/a ; argv[]=/a b ; ignore_errors=no ; code=exited ; status=2 }\n`;

/** Each parser, with a sample of its input for the fuzzer to damage. */
type Parsers = Record<string, [parse: (text: string) => unknown, sample: string]>;

const STAMPS = new Stamps("iso", 1.8e12);
const FAILED = peel("2026-06-05T10:00:00Z ERROR gone", STAMPS);
const AFTER_A_FRAME = {
  opening: FAILED,
  reading: readLine(FAILED),
  isInTrace: true,
  lineCount: 2,
  lastLine: '  File "a.py"',
};

/** An unreadable date is NaN in these events, which no span of time then includes. */
const dated = (parse: (text: string) => { timeMs: number }[]) => (text: string) =>
  parse(text).filter(({ timeMs }) => timeMs >= 0);

/** Anyone who can get a line into a log or a file chooses what these read. */
// biome-ignore format: a table
export const OF_STRANGERS: Parsers = {
  masking: [mask, SECRETS],
  "hidden characters": [reveal, "rm a\u202e\r\n\u200b  \t b"],
  "log words": [tokenise, LOG_LINE],
  "log level": [(text) => statedPriority(text) ?? guessedPriority(text), LOG_LINE],
  "access log": [(text) => parseRequest(text, 0), '] "GET /a?b=1 HTTP/1.1" 500 12 "-" "curl/8"'],
  "stack trace": [(text) => [isTraceLine(text), causeOf([text])], "Caused by: java.io.IOException: gone\n\tat a.b.C.d(C.java:1)"],
  "kernel log": [(text) => parseRingBuffer(text, 0), "<3>[   12.345678] EXT4-fs error: gone\n<6>[   13.000000] ok\n"],
  "journal entry": [parseJournalJson, '{"__REALTIME_TIMESTAMP":"1780653600123456","_PID":"7","MESSAGE":[111,107]}'],
  "container log": [parseContainerLog, "2026-06-05T10:00:00.123456789Z 10%\r90%\n"],
  timestamp: [(text) => new Stamps("iso", 1.8e12).find(text), LOG_LINE],
  "log header": [(text) => stripHeader(learnHeader([text], true), text), " [main] <a> (b) ERROR shop[71]: gone"],
  "request": [(text) => findRequest(text, 0), 'a/b 0/0/1/2/3 502 "GET /a?b HTTP/1.1" 500 "x" status=200'],
  "envelopes": [(text) => surelyOpens(peel(text, STAMPS)), '<11>1 2026-06-05T10:00:00Z a b 7 - [c d="e"] f-1 | g:h\ti:j'],
  "syslog line": [(text) => readLine(peel(`Jun  5 10:00:00 ${text}`, STAMPS)), "a daemon.err b[7]: c=d #011 [e] "],
  "line after a frame": [(text) => sequelOf(peel(text, STAMPS), AFTER_A_FRAME), "shop.errors.Gone: no <disk> {"],
};

// biome-ignore format: a table
export const OF_THE_SYSTEM: Parsers = {
  moment: [(text) => parseMoment(text, 1.8e12), "5 Jun 2026 10:00:30 pm +02:00"],
  "relative moment": [(text) => parseMoment(text, 1.8e12), "1h 30 minutes ago"],
  "audit line": [parseJournalLine, '{"format":1,"a":{"format":1,"tool":"x"}'],
  mountinfo: [(text) => parseMounts(text).all, "5 1 8:2 / /a\\040b rw shared:1 - ext4 /dev/sda rw\n"],
  cgroup: [(text) => [parseMemberships(text), parseSupervisor(text)], "4:memory:/a\n0::/system.slice/docker-0123456789ab.scope\n"],
  status: [parseStatus, "Name:\ta b\nUid:\t0\t0\t0\t0\nThreads:\t2\nVmSwap:\t 4 kB\n"],
  diskstats: [parseDiskstats, " 8 0 sda 1 2 3 4 5 6 7 8 0 10 11\n"],
  "file-nr": [parseFileHandles, "1024\t0\t9223372036854775807\n"],
  mdstat: [parseMdstat, "md0 : active raid1 sdb1[1](F) sda1[0]\n  104 blocks [2/1] [U_]\n  [=>..] recovery = 12.6% (1/8)\n"],
  fstab: [parseFstab, "# root\nUUID=a /a\\040b ext4 ro,noatime 0 1\n"],
  crontab: [(text) => parseCrontab(text, { hasUser: true }), "PATH=/bin\n*/5 1-3 * jan,feb * root a \\% %b\n"],
  hosts: [parseHosts, "127.0.0.1 localhost # a\nfe80::1%lo a.lan\n"],
  iptables: [(text) => parseIptables(text, "ipv4"), '*filter\n:INPUT DROP [0:0]\n-A INPUT ! -s 10.0.0.0/8 -m comment --comment "a b" -j DROP\n'],
  "dpkg status": [parseDpkgStatus, "Package: a\nStatus: install ok unpacked\nDepends: b (>= 1) | c, d\nConffiles:\n /etc/cron.d/a 0\n\n"],
  "authorized keys": [parseAuthorizedKeys, 'from="a" ssh-ed25519 AAAAAWE= laptop\n'],
  "cron command": [(text) => commandsOf(text, "/root"), `cd ~/a && A=1 ./b "c d" $(e) >> f 2>&1 | g`],
  passwd: [parseAccounts, "root:x:0:0:root:/root:/bin/sh\n"],
  "os-release": [parseOsName, 'NAME=Debian\nPRETTY_NAME="Debian 12"\n'],
  stat: [(text) => parseStatOutput(text, text), "4096 10 5 4 100 50\n"],
  "unit list": [parseUnitList, "a.service loaded failed failed The a\n"],
  "systemd span": [parseSpanSeconds, "1h 30min 2.5s"],
  "dpkg.log": [dated(parseDpkgLog), "2026-06-05 10:00:00 upgrade a:amd64 1.0 1.1\n"],
  "apt upgrades": [parseAptUpgrades, "a/stable-security 1.1 amd64 [upgradable from: 1.0]\n"],
  "dpkg list": [parseDpkgList, "a\t1.0\tamd64\thold ok half-configured\tThe a\n"],
  "dpkg owners": [parseDpkgOwners, "a:amd64, b: /usr/bin/a\n"],
  "dnf's logs": [dated((text) => pairSteps(parseDnfLog(text), [])), DNF_LOGS],
  "pacman list": [parsePacmanInfo, "Name            : a\nVersion         : 1.0-1\n\n"],
  "apk database": [parseApkRecord, "P:a\nV:1.0-r0\nA:x86_64\nF:usr\nR:a"],
  "apk upgrades": [parseApkUpgrades, "a-b-1.0-r0      < 1.1-r0\n"],
  "unit properties": [(text) => parseUnits(text, 0).map((unit) => [unit, describeFailure(unit)]), UNIT],
  boots: [parseBoots, `-1 ${"a".repeat(32)} Fri 2026-06-05 10:00:00 UTC Fri 2026-06-05 11:00:00 UTC\n`],
  "pacman.log": [dated(parsePacmanLog), "[2026-06-05T10:00:00+0000] [ALPM] upgraded a (1.0-1 -> 1.1-1)\n"],
  "apk.log": [dated(parseApkLog), "Running `apk add a` at 2026-06-05 10:00:00\n(1/1) Installing a (1.0-r0)\n"],
};
