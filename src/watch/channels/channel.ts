// What all channels share. A channel's URL is a secret, so no error quotes it, or a reply that could echo it.
import { errnoOf } from "../../core/errors.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { lines, shorten } from "../../core/text.ts";
import { SECOND_MS } from "../../core/units.ts";

/** A message as it leaves the host. A plain webhook gets exactly this, and programs depend on it. */
export interface Notice {
  readonly event: "raised" | "cleared" | "approval";
  readonly host: string;
  readonly severity: "warning" | "critical";
  readonly title: string;
  readonly evidence: readonly string[];
  /** Empty if no web app runs. */
  readonly url: string;
}

export type Send = (notice: Notice, signal: AbortSignal) => Promise<void>;

export interface Channel {
  readonly name: string;
  readonly send: Send;
}

export class DeliveryError extends Error {
  /** `isFinal` means that the same message would be refused again. */
  readonly advice: { readonly isFinal?: boolean; readonly retryAfterMs?: number };

  constructor(message: string, advice: DeliveryError["advice"] = {}) {
    super(message);
    this.advice = advice;
  }
}

/** What is wrong with a channel's URL, in words that quote none of it. */
export class Flaw extends Error {}

const HEADING_CHARS = 250;

export function headingOf({ event, severity, host, title }: Notice): string {
  const label = { raised: severity.toUpperCase(), cleared: "Cleared", approval: "Approval needed" }[event];
  return shorten(`${label} on ${host}: ${title}`, HEADING_CHARS);
}

/** The heading and the evidence, for a channel that has one field for both. */
export function textOf(notice: Notice): string {
  return shorten(lines(headingOf(notice), ...notice.evidence), ALERT_LIMITS.messageChars);
}

const NO_ANSWER = `no answer within ${ALERT_LIMITS.deliveryMs / SECOND_MS} s`;

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused",
  ECONNRESET: "the connection was cut",
  ENOTFOUND: "its name does not resolve",
  EAI_AGAIN: "its name could not be looked up",
  ENETUNREACH: "there is no route to it",
  EHOSTUNREACH: "there is no route to it",
  ETIMEDOUT: NO_ANSWER,
  ABORT_ERR: NO_ANSWER,
};

export function explainCode(code = "no reason given"): string {
  const isUntrusted = /CERT|SIGNATURE/.test(code);
  return (
    CAUSES[code] ?? `${isUntrusted ? "its certificate is not trusted" : "the connection failed"} (${code})`
  );
}

function explainStatus(status: number): string {
  if (status < 400) return "it redirects, so give the final address";
  if (status === 401 || status === 403) return "check the token or the login";
  if (status === 404 || status === 410) return "check the address, which may have been revoked";
  if (status === 429) return "too many messages";
  return status < 500
    ? "it refused the message; check the topic, chat or channel"
    : "the service is in trouble";
}

export interface Posting {
  readonly url: URL;
  /** Without it, the request is a GET. */
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A login in the URL is sent as Basic. No redirect is followed, and no reply is read beyond its status. */
export async function request({ url, body, headers }: Posting, signal: AbortSignal): Promise<void> {
  const client = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const options = {
    method: body ? "POST" : "GET",
    headers: { "User-Agent": "hostlamp", ...(body && { "Content-Type": "application/json" }), ...headers },
    signal,
  };
  let timer: NodeJS.Timeout | undefined;
  const response = await new Promise<import("node:http").IncomingMessage>((resolve, reject) => {
    const sent = client.request(url, options, resolve).on("error", reject);
    timer = setTimeout(
      () => sent.destroy(Object.assign(new Error(), { code: "ETIMEDOUT" })),
      ALERT_LIMITS.deliveryMs,
    );
    sent.end(body && JSON.stringify(body));
  })
    .catch((error: unknown) => Promise.reject(new DeliveryError(explainCode(errnoOf(error)))))
    .finally(() => clearTimeout(timer));
  response.destroy();
  const { statusCode: status = 0 } = response;
  if (status >= 200 && status < 300) return;
  throw new DeliveryError(`HTTP ${status}: ${explainStatus(status)}`, {
    isFinal: [400, 413, 422].includes(status),
    retryAfterMs: Number(response.headers["retry-after"]) * SECOND_MS || 0,
  });
}
