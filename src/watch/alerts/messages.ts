// What the person is told, whatever the channel.
import { hostname } from "node:os";
import type { Alert } from "../../core/alert.ts";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import type { Operation } from "../../core/operation.ts";
import { fitting, oneLine } from "../../core/text.ts";
import { count, duration, localTime, SECOND_MS } from "../../core/units.ts";
import type { Notice } from "../channels/channel.ts";

export interface Message extends Omit<Notice, "url"> {
  /** The id of its finding, or of its operation. */
  readonly about?: string;
  /** Where it leads in the web app, after `#/`. The app's address may change before the message is sent. */
  readonly route: string;
}

function routeTo({ host, finding }: Alert): string {
  return `health?${new URLSearchParams({ ...(host && { host }), finding })}`;
}

function messageOf(event: Notice["event"], alert: Alert, evidence: readonly string[]): Message {
  const { host = hostname(), severity, title, finding } = alert;
  return { event, host, severity, title, evidence, about: finding, route: routeTo(alert) };
}

export function raisedMessage(alert: Alert): Message {
  const flapping = "It keeps coming back, so you are told that it has cleared only once it stays away.";
  return messageOf("raised", alert, alert.isFlapping ? [flapping, ...alert.evidence] : alert.evidence);
}

export function clearedMessage(alert: Alert): Message {
  const lastedMs = Date.parse(alert.clearedAt ?? "") - Date.parse(alert.raisedAt);
  const lasted = lastedMs > 0 ? `, and lasted ${duration(lastedMs / SECOND_MS)}` : "";
  return messageOf("cleared", alert, [`It was raised at ${localTime(alert.raisedAt)}${lasted}.`]);
}

/** It holds no diff or command, which can show what no mask knows of. The card has them. */
export function approvalMessage(operation: Operation, fixes?: Alert, explanation?: string): Message {
  const { id, title, caller, expiresAt, arguments: args } = operation;
  const evidence = [
    fixes ? `Proposed as a fix for: ${fixes.title}` : `Asked for by ${caller}`,
    `Request ${id} waits until ${localTime(expiresAt)}.`,
    ...(explanation ? [`The agent says: ${explanation.replace(/\s+/g, " ")}`] : []),
  ];
  return {
    event: "approval",
    host: typeof args.host === "string" && args.host !== "local" ? args.host : hostname(),
    severity: fixes?.severity ?? "warning",
    title,
    evidence,
    about: id,
    route: fixes?.chat ? `chat/${fixes.chat}` : `approvals/${id}`,
  };
}

export function testMessage(): Message {
  const evidence = ["Nothing is wrong. Alerts from this host will reach you here."];
  return {
    event: "raised",
    host: hostname(),
    severity: "warning",
    title: "Test from hostlamp",
    evidence,
    route: "alerts",
  };
}

const DIGEST_NOUNS = { raised: "problem", cleared: "problem", approval: "request" };

/** One message in place of several of one event, the worst first. */
export function digestOf(messages: readonly [Message, ...Message[]]): Message {
  const [{ event, host }] = messages;
  if (messages.length === 1) return messages[0];
  const hosts = new Set(messages.map((message) => message.host));
  const critical = messages.filter(({ severity }) => severity === "critical");
  const titles = [...new Set([...critical, ...messages])].map((message) =>
    hosts.size > 1 ? `${message.host}: ${message.title}` : message.title,
  );
  const shown = fitting(titles, ALERT_LIMITS.messageChars - 200, String);
  return {
    event,
    host: hosts.size > 1 ? hostname() : host,
    severity: critical.length > 0 ? "critical" : "warning",
    title: count(messages.length, DIGEST_NOUNS[event]) + (hosts.size > 1 ? ` on ${hosts.size} hosts` : ""),
    evidence: shown.length < titles.length ? [...shown, `and ${titles.length - shown.length} more`] : shown,
    route: event === "approval" ? "activity" : "alerts",
  };
}

/** Each text is made one line here, since another host's may be anything. */
export function noticeOf(
  { event, host, severity, title, evidence, route }: Message,
  webUrl?: string,
): Notice {
  return {
    event,
    host: oneLine(host),
    severity,
    title: oneLine(title),
    evidence: evidence.map(oneLine),
    url: webUrl ? `${webUrl}/#/${route}` : "",
  };
}
