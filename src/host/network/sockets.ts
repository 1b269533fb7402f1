import { closeSync, constants, readSync, writeSync } from "node:fs";
import { endianness } from "node:os";
import { O_CLOEXEC } from "../../confine/kernel/syscalls.ts";
import { loadFfi } from "../../core/ffi.ts";
import { KIB } from "../../core/units.ts";
import { words } from "../fields.ts";
import { collect, type Host } from "../host.ts";
import { addressFromWords, formatAddress, hex } from "./addresses.ts";

export type Protocol = "tcp" | "udp";

export interface Socket {
  readonly protocol: Protocol;
  readonly address: string;
  readonly port: number;
  readonly peerAddress: string;
  readonly peerPort: number;
  /** A UDP socket with no peer counts as `listen`. */
  readonly state: string;
  /** For a TCP listener, connections not yet accepted; otherwise bytes not yet read. */
  readonly queued: number;
  readonly uid: number;
  /** 0 where no process holds it, as in time-wait. */
  readonly inode: number;
}

/** In the order of the kernel's tcp_states.h, from 1. */
const STATES = words(`established syn-sent syn-recv fin-wait-1 fin-wait-2 time-wait close close-wait last-ack
  listen closing syn-recv`);

/** The state of a socket that waits for peers. */
const LISTENING: Record<Protocol, number> = { tcp: 10, udp: 7 };

function stateName(protocol: Protocol, code: number): string {
  return code === LISTENING[protocol] ? "listen" : (STATES[code - 1] ?? "unknown");
}

export function isListener({ state }: Socket): boolean {
  return state === "listen";
}

export function socketInode(descriptorTarget: string): number | undefined {
  return descriptorTarget.startsWith("socket:[") ? Number(descriptorTarget.slice(8, -1)) : undefined;
}

// The netlink interface that `ss` uses; see sock_diag(7). For /proc/net/tcp the kernel walks its whole hash
// table twice, which takes milliseconds even when that is empty, and prints every connection.

const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const IPPROTO: Record<Protocol, number> = { tcp: 6, udp: 17 };
const SOCK_RAW = 3;
const NETLINK_SOCK_DIAG = 4;
const [NLMSG_ERROR, NLMSG_DONE, SOCK_DIAG_BY_FAMILY] = [2, 3, 20];
const NLM_F_REQUEST_AND_DUMP = 0x301;
const HEADER_BYTES = 16;
const ALL_STATES = 0xfff;
/** The kernel sends no larger part of an answer. */
const PART_BYTES = 32 * KIB;

/** `struct nlmsghdr`, then `struct inet_diag_req_v2`. */
function request(family: number, protocol: Protocol, states: number): Buffer {
  const message = Buffer.alloc(HEADER_BYTES + 56);
  message.writeUInt32LE(message.length, 0);
  message.writeUInt16LE(SOCK_DIAG_BY_FAMILY, 4);
  message.writeUInt16LE(NLM_F_REQUEST_AND_DUMP, 6);
  message.set([family, IPPROTO[protocol]], HEADER_BYTES);
  message.writeUInt32LE(states, HEADER_BYTES + 4);
  return message;
}

/** `struct inet_diag_msg`. */
function parseSocketMessage(body: Buffer, protocol: Protocol): Socket {
  const addressAt = (start: number): string =>
    formatAddress(body.subarray(start, start + (body[0] === AF_INET ? 4 : 16)));
  return {
    protocol,
    address: addressAt(8),
    port: body.readUInt16BE(4),
    peerAddress: addressAt(24),
    peerPort: body.readUInt16BE(6),
    state: stateName(protocol, body.readUInt8(1)),
    queued: body.readUInt32LE(56),
    uid: body.readUInt32LE(64),
    inode: body.readUInt32LE(68),
  };
}

/** The bodies of an answer's messages. Each lasts only until the next is asked for. */
function* answerOn(fd: number, part: Buffer): Generator<Buffer> {
  for (;;) {
    let rest = part.subarray(0, readSync(fd, part));
    do {
      const [length, type] = [rest.readUInt32LE(0), rest.readUInt16LE(4)];
      const body = rest.subarray(HEADER_BYTES, length);
      if (type === NLMSG_DONE && body.readInt32LE(0) === 0) return;
      if (type === NLMSG_DONE || type === NLMSG_ERROR) throw new Error("The kernel refused to list sockets.");
      yield body;
      rest = rest.subarray(length);
    } while (rest.length > 0);
  }
}

function netlinkOpener(): () => number {
  const { bind, must } = loadFfi();
  const socket = bind("int socket(int, int, int)");
  // The kernel answers within our own calls, so a read never has reason to wait.
  return () =>
    must("socket", socket(AF_NETLINK, SOCK_RAW | O_CLOEXEC | constants.O_NONBLOCK, NETLINK_SOCK_DIAG));
}

function* socketsOf(host: Host, onlyListeners: boolean): Generator<Socket> {
  const fd = host.remember(netlinkOpener)();
  const part = Buffer.allocUnsafe(PART_BYTES);
  try {
    for (const protocol of ["tcp", "udp"] as const) {
      for (const family of [AF_INET, AF_INET6]) {
        writeSync(fd, request(family, protocol, onlyListeners ? 1 << LISTENING[protocol] : ALL_STATES));
        for (const body of answerOn(fd, part)) yield parseSocketMessage(body, protocol);
      }
    }
  } finally {
    closeSync(fd);
  }
}

/** The sockets of our own network namespace. Nothing where a sandbox forbids netlink, or the kernel lacks a module. */
export async function askKernel(
  host: Host,
  { signal, onlyListeners = false }: { signal?: AbortSignal; onlyListeners?: boolean },
): Promise<Socket[] | undefined> {
  if (endianness() !== "LE") return undefined;
  try {
    return await collect(socketsOf(host, onlyListeners), (socket) => socket, signal);
  } catch {
    signal?.throwIfAborted();
    return undefined;
  }
}

const ADDRESS = "([0-9A-F]{8}|[0-9A-F]{32}):([0-9A-F]{4})";
const LINE = new RegExp(
  `^ *\\d+: ${ADDRESS} ${ADDRESS} ([0-9A-F]{2}) \\w+:([0-9A-F]+) \\S+ \\S+ +(\\d+) +-?\\d+ (\\d+)`,
);

/** One line of /proc/net/tcp, tcp6, udp or udp6. */
export function parseSocket(line: string, protocol: Protocol): Socket | undefined {
  const [, address, port, peerAddress, peerPort, code, queued, uid, inode] = LINE.exec(line) ?? [];
  if (!address || !peerAddress) return undefined;
  return {
    protocol,
    address: addressFromWords(address),
    port: hex(port),
    peerAddress: addressFromWords(peerAddress),
    peerPort: hex(peerPort),
    state: stateName(protocol, hex(code)),
    queued: hex(queued),
    uid: Number(uid),
    inode: Number(inode),
  };
}

export interface SocketQuery {
  readonly signal?: AbortSignal;
  /** Look in the network namespace of this process, and not in our own. */
  readonly pid?: number;
  readonly onlyListeners?: boolean;
}

/** A kernel without IPv6 lacks two of the tables. */
async function readTables(host: Host, { signal, pid, onlyListeners }: SocketQuery): Promise<Socket[]> {
  const folder = pid === undefined ? "/proc/net" : `/proc/${pid}/net`;
  const tables = ["tcp", "tcp6", "udp", "udp6"].map(async (name) => {
    const lines = await host.readLines(`${folder}/${name}`);
    return collect(lines, (line) => parseSocket(line, name.startsWith("tcp") ? "tcp" : "udp"), signal);
  });
  return (await Promise.all(tables)).flat().filter((socket) => !onlyListeners || isListener(socket));
}

export async function readSockets(host: Host, query: SocketQuery = {}): Promise<Socket[]> {
  const theirs = host.readLink(`/proc/${query.pid ?? "self"}/ns/net`);
  const isOurNamespace = theirs !== undefined && theirs === host.readLink("/proc/self/ns/net");
  return (isOurNamespace && (await askKernel(host, query))) || readTables(host, query);
}
