// The only place where a probe opens connections. It is given an address, never a name, so that what was
// judged is what is reached. It follows no redirect, and keeps nothing of an answer but its status.
import type { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout } from "node:timers/promises";
import { errnoOf } from "../../core/errors.ts";
import { PROBE_LIMITS } from "../../core/limits/host.ts";

export interface Patience {
  readonly signal: AbortSignal;
  readonly timeoutMs: number;
}

/** An errno such as `ECONNREFUSED`, `timeout`, `closed`, or OpenSSL's reason. */
export interface Failure {
  readonly failure: string;
}

export interface Handshake {
  readonly socket: Socket;
  readonly version: string;
  readonly certificate: X509Certificate | undefined;
  /** OpenSSL's code for why the chain is not trusted, if it is not. */
  readonly distrust: string | undefined;
}

export interface HttpAnswer {
  readonly status: number;
  readonly location: string | undefined;
}

async function established<Kind extends Socket>(
  socket: Kind,
  event: string,
  { signal, timeoutMs }: Patience,
): Promise<Kind | Failure> {
  // Later errors show as a closed connection.
  socket.on("error", () => undefined);
  try {
    await once(socket, event, { signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]) });
    return socket;
  } catch (error) {
    socket.destroy();
    signal.throwIfAborted();
    const { name, reason } = error as Error & { reason?: string };
    return { failure: name === "AbortError" ? "timeout" : (reason ?? errnoOf(error) ?? "closed") };
  }
}

export function open(address: string, port: number, patience: Patience): Promise<Socket | Failure> {
  return established(connect({ host: address, port }), "connect", patience);
}

/** What arrives until `isEnough`, the end of the connection, or the deadline. */
function receive(
  socket: Socket,
  isEnough: (text: string) => boolean,
  { signal, timeoutMs }: Patience,
): Promise<{ text: string; isClosed: boolean }> {
  return new Promise((resolve) => {
    const done = new AbortController();
    let text = "";
    const finish = (): void => {
      done.abort();
      socket.off("data", take).off("close", finish);
      resolve({ text, isClosed: socket.destroyed });
    };
    const take = (chunk: Buffer): void => {
      text += chunk.toString("latin1");
      if (text.length >= PROBE_LIMITS.answerBytes || isEnough(text)) finish();
    };
    socket.on("data", take).once("close", finish);
    const waitMs = socket.destroyed ? 0 : timeoutMs;
    setTimeout(waitMs, undefined, { signal: AbortSignal.any([signal, done.signal]) }).then(finish, finish);
  });
}

/** Whether the server speaks first, and as what. Its words are not passed on. */
export async function awaitGreeting(
  socket: Socket,
  patience: Patience,
): Promise<"ssh" | "refusal" | "greeting" | "closed" | "silence"> {
  const { text, isClosed } = await receive(socket, () => true, patience);
  if (text === "") return isClosed ? "closed" : "silence";
  // SMTP and FTP turn a client away with these codes.
  if (!text.startsWith("SSH-")) return /^(421|554)[ -]/.test(text) ? "refusal" : "greeting";
  // sshd logs an error about a client that leaves without naming itself.
  socket.write("SSH-2.0-hostlamp\r\n");
  return "ssh";
}

export async function shakeHands(
  plain: Socket,
  servername: string | undefined,
  ca: string | undefined,
  patience: Patience,
): Promise<Handshake | Failure> {
  const tls = await import("node:tls");
  // A bad certificate is what the probe has come to see. Nothing secret is sent over this connection.
  const secure = tls.connect({ socket: plain, servername, ca, rejectUnauthorized: false });
  const socket = await established(secure, "secureConnect", patience);
  if ("failure" in socket) return socket;
  return {
    socket,
    version: socket.getProtocol() ?? "TLS",
    certificate: socket.getPeerX509Certificate(),
    distrust: socket.authorized ? undefined : String(socket.authorizationError),
  };
}

const HEAD = /^HTTP\/\d(?:\.\d)? ([2-9]\d\d)(.*?)\r?\n\r?\n/ms;

/** With no `authority` it is HTTP/1.0, since Redis takes a Host header for an attack. */
export async function requestStatus(
  socket: Socket,
  path: string,
  authority: string | undefined,
  patience: Patience,
): Promise<HttpAnswer | Failure> {
  const version = authority ? `HTTP/1.1\r\nHost: ${authority}` : "HTTP/1.0";
  socket.write(`GET ${path} ${version}\r\nUser-Agent: hostlamp\r\nAccept: */*\r\nConnection: close\r\n\r\n`);
  const isForeign = (text: string): boolean => !"HTTP/".startsWith(text.slice(0, 5));
  const { text, isClosed } = await receive(socket, (sofar) => isForeign(sofar) || HEAD.test(sofar), patience);
  const [, status, headers = ""] = (!isForeign(text) && HEAD.exec(text)) || [];
  if (!status) return { failure: isForeign(text) ? "foreign" : isClosed ? "closed" : "timeout" };
  // A server that is cut off in mid-answer logs a broken pipe.
  await receive(socket, () => false, { ...patience, timeoutMs: PROBE_LIMITS.greetingMs });
  return { status: Number(status), location: /^location:[ \t]*(\S+)/im.exec(headers)?.[1] };
}
