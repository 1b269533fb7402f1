// The steps of a probe that send something: the connection, TLS and HTTP.
import { STATUS_CODES } from "node:http";
import { isIP, type Socket } from "node:net";
import { PROBE_LIMITS } from "../../core/limits/host.ts";
import { authorityOf } from "../../core/probe-target.ts";
import { SECOND_MS } from "../../core/units.ts";
import { endpoint } from "../../host/network/addresses.ts";
import {
  awaitGreeting,
  type Handshake,
  type HttpAnswer,
  open,
  requestStatus,
  shakeHands,
} from "../../host/network/dial.ts";
import { askDns } from "../../host/network/resolvers.ts";
import { coversName, describeCertificate, judgeDates, readTrustedRoots } from "../certificates.ts";
import { DNS_PORT, maySendPath } from "./reach.ts";
import { type Attempt, failed, firstFailure, hurried, ok, type Step, type Trail, warning } from "./step.ts";

type Manner = "http" | "https" | "tls" | "tcp" | "unknown";

/** A TLS server meets plain HTTP with a 400, with an alert, or by closing. */
type Exchange = Trail & { readonly mayBeTls?: boolean };

/** Servers that would log an HTTP request as an error, or print it. They get only a connection. */
const OTHER_PROTOCOL_PORTS = [
  21, 22, 23, 25, 110, 111, 139, 143, 389, 445, 515, 587, 1433, 1521, 1883, 2049, 3306, 3389, 4369, 5432,
  5672, 5900, 6379, 6432, 9042, 9092, 11_211, 25_565, 27_017,
];
const OTHER_PROTOCOL_PROGRAMS =
  /^(sshd|dropbear|master|exim|dovecot|postgres|postmaster|pgbouncer|mysqld|mariadbd|redis|valkey|keydb|memcached|mongo[ds]|mosquitto|slapd|smbd|rpc|vsftpd|proftpd)/;
const TLS_PORTS = [465, 636, 853, 993, 995, 5671, 8883];
const HTTPS_PORTS = [443, 6443, 8443, 9443];
/** Where a machine is tried when no port is given. */
const COMMON_PORT = 443;

const CONNECT_FAILURES: Record<string, string> = {
  ECONNREFUSED: "refuses the connection: nothing listens there, or a firewall rejects it",
  EHOSTUNREACH: "is unreachable: that machine is off, or a firewall rejects it",
  ENETUNREACH: "is on a network that cannot be reached",
  EPERM: "may not be reached from this process",
};

const DISTRUST: Record<string, string> = {
  DEPTH_ZERO_SELF_SIGNED_CERT: "it is self-signed",
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: "the chain lacks its intermediate certificate, or its issuer is private",
  CERT_HAS_EXPIRED: "a certificate of its chain has expired",
};

const GREETINGS = {
  ssh: ok("connect", "it greets as an SSH server"),
  greeting: ok("connect", "it sends a greeting"),
  refusal: failed("connect", "its greeting turns clients away (421 or 554)"),
  closed: failed("connect", "it closes the connection at once, as a proxy does whose backend is down"),
};

const within = ({ timeoutMs }: Attempt): string => `within ${timeoutMs / SECOND_MS} s`;

/** The name that selects a virtual host and its certificate. */
function siteName({ calledAs }: Attempt): string | undefined {
  return calledAs === undefined || calledAs === "localhost" || isIP(calledAs) ? undefined : calledAs;
}

function mannerOf({ target: { scheme } }: Attempt, port: number, program = ""): Manner {
  if (scheme) return scheme;
  if (OTHER_PROTOCOL_PORTS.includes(port)) return "tcp";
  if (TLS_PORTS.includes(port)) return "tls";
  if (OTHER_PROTOCOL_PROGRAMS.test(program)) return "tcp";
  return HTTPS_PORTS.includes(port) ? "https" : port === 80 ? "http" : "unknown";
}

function connectFailure(attempt: Attempt, place: string, failure: string): Step {
  const silence = `does not answer ${within(attempt)}: that machine is off, or a firewall drops the packets`;
  const what =
    failure === "timeout" ? silence : (CONNECT_FAILURES[failure] ?? `cannot be reached (${failure})`);
  return failed("connect", `${place} ${what}`);
}

/** A URL is meant to work. A bare port has answered whatever its status, short of a server error. */
function judgeStatus({ status, location }: HttpAnswer, path: string, base: string, isMeant: boolean): Step {
  const detail = `GET ${path} gives ${status} ${STATUS_CODES[status] ?? ""}`.trim();
  if (status >= 500) return failed("http", detail);
  if (status === 401) return ok("http", `${detail}: it wants a login`);
  if (status >= 400) return (isMeant ? failed : warning)("http", detail);
  if (status < 300 || !location || !URL.canParse(location, base)) return ok("http", detail);
  // The rest of a Location may hold a session's token.
  const { href, origin } = new URL(location, base + path);
  if (href === new URL(base + path).href)
    return warning("http", `${detail}, to the same URL: a redirect loop`);
  return ok(
    "http",
    `${detail}, to ${origin === new URL(base).origin ? "another path" : origin} (not followed)`,
  );
}

function judgeNoStatus(attempt: Attempt, failure: string, isGuess: boolean): Step {
  if (failure === "foreign") return (isGuess ? ok : failed)("http", "it answers, but not in HTTP");
  const detail =
    failure === "timeout"
      ? `it takes the connection but does not answer ${within(attempt)}`
      : "it closes the connection without an answer";
  return isGuess
    ? warning("http", `${detail}, which is a fault if it is a web server`)
    : failed("http", detail);
}

async function askHttp(attempt: Attempt, socket: Socket, port: number, manner: Manner): Promise<Exchange> {
  const { target, around, reach, calledAs } = attempt;
  const isWithheld = target.path !== undefined && reach !== "approved" && !maySendPath(around, target);
  const withheld = isWithheld ? "the URL's path was not sent, and / was asked for instead" : undefined;
  const path = (!isWithheld && target.path) || "/";
  const scheme = manner === "https" ? "https" : "http";
  const authority = authorityOf({ host: calledAs, port, scheme });
  const isGuess = manner === "unknown";
  const answer = await requestStatus(
    socket,
    path,
    isGuess && !siteName(attempt) ? undefined : authority,
    attempt,
  );
  if ("failure" in answer) {
    const hasResponded = answer.failure !== "timeout";
    return {
      steps: [judgeNoStatus(attempt, answer.failure, isGuess)],
      withheld,
      hasResponded,
      mayBeTls: hasResponded,
    };
  }
  const step = judgeStatus(
    answer,
    path,
    `${scheme}://${authority}`,
    target.scheme !== undefined && !isWithheld,
  );
  return { steps: [step], withheld, hasResponded: true, mayBeTls: answer.status === 400 };
}

function judgeHandshake({ version, certificate, distrust }: Handshake, name: string | undefined): Step[] {
  if (!certificate) return [failed("tls", "it serves no certificate")];
  const served = `the served ${describeCertificate(certificate)}`;
  const { standing, text } = judgeDates(certificate, Date.now());
  if (standing === "invalid") return [failed("tls", `${served} ${text}`)];
  if (name && !coversName(certificate, name)) return [failed("tls", `${served} does not cover ${name}`)];
  const dates =
    standing === "ending" ? warning("tls", `${served} ${text}`) : ok("tls", `${version}; ${served} ${text}`);
  // The name was judged above.
  if (!distrust || distrust === "ERR_TLS_CERT_ALTNAME_INVALID") return [dates];
  const why = DISTRUST[distrust] ?? `its issuer is not known here (${distrust})`;
  return [dates, warning("tls", `clients will not trust its certificate unless told to: ${why}`)];
}

async function askSecurely(attempt: Attempt, plain: Socket, port: number, manner: Manner): Promise<Trail> {
  const name = siteName(attempt);
  const handshake = await shakeHands(plain, name, readTrustedRoots(attempt.host), attempt);
  if ("failure" in handshake) {
    const { failure } = handshake;
    const hasResponded = failure !== "timeout";
    const cause = /wrong version|packet length/.test(failure)
      ? "it does not speak TLS on this port"
      : failure;
    const detail = `the handshake fails: ${hasResponded ? cause : `no answer ${within(attempt)}`}`;
    return { steps: [failed("tls", detail)], hasResponded };
  }
  const { socket, certificate } = handshake;
  const steps = judgeHandshake(handshake, name);
  const http =
    firstFailure(steps) || manner === "tls" ? undefined : await askHttp(attempt, socket, port, "https");
  socket.destroy();
  return {
    steps: [...steps, ...(http?.steps ?? [])],
    withheld: http?.withheld,
    certificate,
    hasResponded: true,
  };
}

async function converse(attempt: Attempt, socket: Socket, port: number, manner: Manner): Promise<Exchange> {
  if (manner === "http") return askHttp(attempt, socket, port, manner);
  if (manner === "https" || manner === "tls") return askSecurely(attempt, socket, port, manner);
  const greeting = await awaitGreeting(socket, { ...attempt, timeoutMs: PROBE_LIMITS.greetingMs });
  if (greeting !== "silence") return { steps: [GREETINGS[greeting]], hasResponded: true };
  return manner === "tcp" ? { steps: [] } : askHttp(attempt, socket, port, manner);
}

async function dial(attempt: Attempt, address: string, port: number, manner: Manner): Promise<Exchange> {
  const place = endpoint(address, port);
  const socket = await open(address, port, attempt);
  if ("failure" in socket) return { steps: [connectFailure(attempt, place, socket.failure)] };
  const trail = await converse(attempt, socket, port, manner).finally(() => socket.destroy());
  return { ...trail, steps: [ok("connect", `${place} takes the connection`), ...trail.steps] };
}

async function talkDns({ timeoutMs }: Attempt, address: string): Promise<Trail> {
  const { fault, hasResponded } = await askDns(address, undefined, Math.min(timeoutMs, PROBE_LIMITS.dnsMs));
  // A server that only holds its own zones refuses this question, and works.
  const judge = !fault ? ok : hasResponded ? warning : failed;
  return { steps: [judge("dns", `the DNS server ${address} ${fault ?? "answers"}`)], hasResponded };
}

/** `program` is the listener's, where it is on this host. */
export async function talk(
  attempt: Attempt,
  address: string,
  port: number,
  program?: string,
): Promise<Trail> {
  if (port === DNS_PORT && !attempt.target.scheme) return talkDns(attempt, address);
  const manner = mannerOf(attempt, port, program);
  const { mayBeTls, ...trail } = await dial(attempt, address, port, manner);
  if (!mayBeTls || manner !== "unknown") return trail;
  const secure = await dial(hurried(attempt), address, port, "https");
  return secure.certificate ? secure : trail;
}

/** Whether a machine is up. A refusal shows that as well as an answer does. */
export async function knock(attempt: Attempt, address: string): Promise<Step> {
  const socket = await open(address, COMMON_PORT, attempt);
  const place = endpoint(address, COMMON_PORT);
  if (!("failure" in socket)) socket.destroy();
  else if (socket.failure !== "ECONNREFUSED") return connectFailure(attempt, place, socket.failure);
  return ok(
    "connect",
    `that machine is up: ${place} ${"failure" in socket ? "refuses" : "takes"} a connection`,
  );
}
