import { constants } from "node:os";
import { type Architecture, type CallName, callNumber, FREE_CALLS } from "./syscalls.ts";

/** struct sock_filter. Jumps count the instructions to skip. */
export type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, value: number];

export const BPF = { load: 0x20, and: 0x54, jumpIfEqual: 0x15, return: 0x06 } as const;
export const VERDICT = { allow: 0x7fff0000, errno: 0x00050000, kill: 0x80000000 } as const;
export const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 } as const;

export const IO_PRIORITY = { ofProcess: 1, classMask: 7 << 13, idle: 3 << 13 } as const;

const { EACCES, ENOSYS, ENOTTY, EPERM, EPROTONOSUPPORT } = constants.errno;

/** A test of one 32-bit word of struct seccomp_data. */
interface Test {
  readonly offset: number;
  readonly value: number;
  readonly mask?: number;
}

interface Rule {
  /** The call matches if it passes every test of any one list. */
  readonly when: readonly (readonly Test[])[];
  /** Such a call is not made either, but gets another answer. With an errno of 0, it reports success. */
  readonly feigned?: { readonly when: Rule["when"]; readonly errno: number };
  readonly otherwise: number;
}

const argument = (index: number, value: number, mask?: number): Test => ({
  offset: 16 + 8 * index,
  value,
  mask,
});
const oneOf = (index: number, values: number[]): Test[][] => values.map((value) => [argument(index, value)]);
const isNull = (index: number): Test[] => [argument(index, 0), { offset: 20 + 8 * index, value: 0 }];

const [AF_UNIX, AF_NETLINK, NETLINK_ROUTE, NETLINK_SOCK_DIAG, NETLINK_AUDIT] = [1, 16, 0, 4, 9];
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];
const [O_WRONLY, O_RDWR, O_ACCMODE, O_TRUNC] = [1, 2, 3, 0o1000];
const CLONE_NAMESPACES = 0x7e020000;
const F_SETLKW = 7;
const SYSLOG = { READ_ALL: 3, SIZE_BUFFER: 10 };
const FCNTL = {
  DUPFD: 0,
  GETFD: 1,
  SETFD: 2,
  GETFL: 3,
  SETFL: 4,
  GETLK: 5,
  DUPFD_CLOEXEC: 1030,
  GETPIPE_SZ: 1032,
};
const IOCTL = {
  TCGETS: 0x5401,
  TIOCGWINSZ: 0x5413,
  FIONREAD: 0x541b,
  FIONBIO: 0x5421,
  FIONCLEX: 0x5450,
  FIOCLEX: 0x5451,
  SIOCGIFNAME: 0x8910,
  SIOCGIFINDEX: 0x8933,
  SIOCGIFTXQLEN: 0x8942,
  FS_IOC_GETFLAGS: 0x80086601,
  FS_IOC_FIEMAP: 0xc020660b,
};

/** Landlock checks neither the access mode 3 nor, before its version 3, truncation by a reader. */
function openRule(flags: number): Rule {
  const modes = [O_WRONLY, O_RDWR].map((mode) => [argument(flags, mode, O_ACCMODE)]);
  return { when: [[argument(flags, 0, O_ACCMODE | O_TRUNC)], ...modes], otherwise: EACCES };
}

const OWN_IO = [argument(0, IO_PRIORITY.ofProcess), argument(1, 0)];

const RULES: Partial<Record<CallName, Rule>> = {
  open: openRule(1),
  openat: openRule(2),
  ioctl: { when: oneOf(1, Object.values(IOCTL)), otherwise: ENOTTY },
  // A real lock could stall a service. `who` and others wait for one before they read, and read nothing if refused.
  fcntl: {
    when: oneOf(1, Object.values(FCNTL)),
    feigned: { when: oneOf(1, [F_SETLKW]), errno: 0 },
    otherwise: EPERM,
  },
  clone: { when: [[argument(0, 0, CLONE_NAMESPACES)]], otherwise: EPERM },
  socket: {
    when: [NETLINK_ROUTE, NETLINK_SOCK_DIAG].map((family) => [argument(0, AF_NETLINK), argument(2, family)]),
    // As a kernel without auditing answers. On any other error, `lastlog` and its kin give up.
    feigned: { when: [[argument(0, AF_NETLINK), argument(2, NETLINK_AUDIT)]], errno: EPROTONOSUPPORT },
    otherwise: EACCES,
  },
  // One end of a datagram pair can send to any path.
  socketpair: {
    when: [SOCK_STREAM, SOCK_SEQPACKET].map((type) => [
      argument(0, AF_UNIX),
      argument(1, type, SOCK_TYPE_MASK),
    ]),
    otherwise: EACCES,
  },
  syslog: { when: oneOf(0, Object.values(SYSLOG)), otherwise: EPERM },
  // On the caller itself only, as ulimit, nice and ionice use them.
  prlimit64: { when: oneOf(0, [0]), otherwise: EPERM },
  setpriority: { when: [[argument(0, 0), argument(1, 0)]], otherwise: EPERM },
  ioprio_set: {
    when: [[...OWN_IO, argument(2, IO_PRIORITY.idle, IO_PRIORITY.classMask)]],
    feigned: { when: [OWN_IO], errno: 0 },
    otherwise: EPERM,
  },
  // `touch` stamps the scratch file that it has just made.
  utimensat: { when: [], feigned: { when: [[...isNull(1), ...isNull(2)]], errno: 0 }, otherwise: EPERM },
};

const ALWAYS: Rule = { when: [[]], otherwise: EPERM };
const NEVER: Rule = { when: [], otherwise: EPERM };
/** A process group cannot reach beyond its session, and `timeout` needs no more than this. */
const OWN_GROUP: Rule = { when: oneOf(0, [0]), otherwise: EPERM };

const load = (offset: number): Instruction => [BPF.load, 0, 0, offset];
const finish = (verdict: number): Instruction => [BPF.return, 0, 0, verdict];

function ifEqual(value: number, block: readonly Instruction[]): Instruction[] {
  return [[BPF.jumpIfEqual, 0, block.length, value], ...block];
}

function compileRule({ when, feigned = { when: [], errno: 0 }, otherwise }: Rule): Instruction[] {
  const guard = (block: Instruction[], { offset, value, mask }: Test): Instruction[] => {
    const masking: Instruction[] = mask === undefined ? [] : [[BPF.and, 0, 0, mask]];
    return [load(offset), ...masking, ...ifEqual(value, block)];
  };
  return [
    ...when.flatMap((tests) => tests.reduce(guard, [finish(VERDICT.allow)])),
    ...feigned.when.flatMap((tests) => tests.reduce(guard, [finish(VERDICT.errno | feigned.errno)])),
    finish(VERDICT.errno | otherwise),
  ];
}

/** The allow-list. Any other call fails with ENOSYS, on which programs fall back to an older one. */
export function compileFilter(architecture: Architecture, hasSignalScope: boolean): Instruction[] {
  const signals = hasSignalScope
    ? { kill: ALWAYS, tkill: ALWAYS, tgkill: ALWAYS }
    : { kill: OWN_GROUP, tkill: NEVER, tgkill: NEVER };
  const blocks = [
    ...Object.entries({ ...RULES, ...signals }).map(([name, rule]) => [name, compileRule(rule)] as const),
    ...Object.keys(FREE_CALLS).map((name) => [name, [finish(VERDICT.allow)]] as const),
  ];
  return [
    load(4),
    [BPF.jumpIfEqual, 1, 0, AUDIT_ARCH[architecture]],
    finish(VERDICT.kill),
    load(0),
    ...blocks.flatMap(([name, block]) => {
      const number = callNumber(name as CallName, architecture);
      return number === undefined ? [] : ifEqual(number, block);
    }),
    finish(VERDICT.errno | ENOSYS),
  ];
}

export function encodeFilter(program: readonly Instruction[]): Uint32Array {
  return Uint32Array.from(
    program.flatMap(([code, ifTrue, ifFalse, value]) => [code | (ifTrue << 16) | (ifFalse << 24), value]),
  );
}
