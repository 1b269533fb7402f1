import { KIB, MIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const HOST_LIMITS = {
  /** How long a network or FUSE mount has to give its size before it is marked unresponsive. */
  mountAnswerMs: SECOND_MS,
  /** How long the size of such a mount, hostlamp's cgroup with its memory limit, and the absence of ZFS are reused. */
  reuseMs: SECOND_MS,
  /** How long the choice of the interfaces whose traffic is charted is reused. */
  interfacesReuseMs: MINUTE_MS,
  /** How long `df` has to answer on macOS. */
  macDiskAnswerMs: 5 * SECOND_MS,
  /** Further mount points named for one filesystem. */
  otherMountPoints: 4,
  /** The time over which CPU and I/O use are sampled. */
  sampleMs: 250,
  /** Where the recorder has sampled within this time, CPU use is measured from then, with no wait. */
  lastPassMs: 11_000,
  /** Processes that `list_processes` shows by default. */
  processesShown: 15,
  /** Rows in any table, and so the largest `limit` of `list_processes`. */
  rowsAtMost: 200,
  /** A command line in a list of processes. */
  commandChars: 140,
  /** The command line of a single process. */
  fullCommandChars: 1000,
  /** The part of a command line that `match` searches. */
  searchedCommandChars: 32_768,
  /** Rows in a side list, such as largest programs, open files or deleted files. */
  sideListRows: 8,
  /** Programs that are named beside a high load or tight memory. */
  culprits: 3,
  /** The largest `depth` of `disk_usage`. */
  sizeDepth: 10,
  /** Folders in the ranking of `disk_usage`. */
  sizeFolderRows: 15,
  /** A crontab, certificate or other small file that a check reads whole. */
  smallFileBytes: MIB,
  /** On a starved host, the overview's deadlines grow with the load for each CPU, by at most this factor. */
  mostPatience: 5,
  /** How long the overview measures a full disk to name what fills it. */
  briefWalkMs: 700,
  /** How long a disk has to give its SMART state. */
  smartMs: 2 * SECOND_MS,
  /** How long that state is reused. */
  smartReuseMs: 30 * MINUTE_MS,
  /** How long a clock that was synchronised is taken to stay so. */
  clockReuseMs: 360 * MINUTE_MS,
  /** Files that are judged in each of cron's places. */
  cronFiles: 200,
  /** Jobs that are judged in one crontab. */
  cronJobs: 100,
  /** The latest journal entries that are read for logins, and for cron's runs. */
  loginEntries: 400,
  /** Accounts that are examined for refused logins and changed keys. */
  accounts: 2000,
  /** A path in a ranking. */
  pathChars: 300,
  /** After this time `disk_usage` stops measuring and reports what it has. */
  sizeWalkMs: 50 * SECOND_MS,
} as const;

export const PROBE_LIMITS = {
  /** How long one step of a probe waits for an answer. */
  stepMs: 5 * SECOND_MS,
  /** The same where the overview probes what it was asked about. */
  askedStepMs: 1200,
  /** The same where no answer is expected, as behind a rule that drops the packets. */
  briefStepMs: 700,
  /** How long a DNS server has to answer. */
  dnsMs: 1500,
  /** How long a server of unknown kind has to speak first. */
  greetingMs: 100,
  /** How long nft or iptables may take to list the rules. */
  firewallMs: 2 * SECOND_MS,
  /** What is read of an answer, and then dropped. */
  answerBytes: 64 * KIB,
  /** With more entries than this in /etc/hosts, its names are not compared with DNS. */
  comparedHosts: 100,
  /** Targets that one overview probes. */
  askedTargets: 6,
  /** Addresses of one name that are tried. */
  addresses: 3,
} as const;
