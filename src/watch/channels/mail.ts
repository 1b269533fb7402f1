import { Socket } from "node:net";
import { hostname } from "node:os";
import { getSystemErrorName } from "node:util";
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { lines } from "../../core/text.ts";
import { isLoopback } from "../../core/url.ts";
import { DeliveryError, explainCode, Flaw, headingOf, type Send } from "./channel.ts";

const ADDRESS = /^[^\s@<>,;"]+@[^\s@<>,;"]+$/;
const IMPLICIT_TLS_PORT = 465;
const USUAL_PORTS: Record<string, number> = { "smtps:": IMPLICIT_TLS_PORT, "mailtos:": 587 };

const MAIL_FAILURES: Record<string, string> = {
  EAUTH: "the login was refused",
  EENVELOPE: "the sender or the recipient was refused",
  EMESSAGE: "the message was refused",
  ETLS: "the server offers no TLS that can be trusted, and nothing is sent to it in the clear",
  EDNS: "its name does not resolve",
  ESOCKET: "the connection or its TLS failed; check the port and the certificate",
};

function explained(error: { code?: string; errno?: number; responseCode?: number }): DeliveryError {
  const { code = "", errno = 0, responseCode } = error;
  const cause =
    errno < 0 && code === "ESOCKET" ? explainCode(getSystemErrorName(errno)) : MAIL_FAILURES[code];
  return new DeliveryError(`${cause ?? explainCode(code)}${responseCode ? ` (SMTP ${responseCode})` : ""}`, {
    isFinal: code === "EMESSAGE" && Number(responseCode) >= 500,
  });
}

/** Apprise's `mailto://` and `mailtos://`, and Shoutrrr's `smtp://`. */
export function mailSender(url: URL): Send {
  // In an address, a + is itself and not a blank.
  const query = [...new URLSearchParams(url.search.replaceAll("+", "%2B"))];
  const option = (...names: string[]): string | undefined =>
    query.find(([name]) => names.includes(name.toLowerCase()))?.[1];
  const user = option("user") ?? decodeURIComponent(url.username);
  const pass = option("pass") ?? decodeURIComponent(url.password);
  // Apprise's form may name the mail's domain first, and its server in `smtp`.
  const own = user.includes("@") ? user : user && option("smtp") && `${user}@${url.hostname}`;
  const from = option("from", "fromaddress") || own || `hostlamp@${hostname()}`;
  const listed = [
    ...(option("to", "toaddresses") ?? "").split(","),
    ...decodeURIComponent(url.pathname).split("/"),
  ];
  const named = listed.map((address) => address.trim()).filter(Boolean);
  const to = named.length > 0 ? named : [own || ""];
  if (![from, ...to].every((address) => ADDRESS.test(address)))
    throw new Flaw("needs plain addresses, as in smtp://HOST?from=a@example.org&to=b@example.org");

  const host = (option("smtp") ?? url.hostname).replace(/^\[|\]$/g, "");
  const isHere = isLoopback(host);
  const port = Number(url.port) || (USUAL_PORTS[url.protocol] ?? (user && !isHere ? 587 : 25));
  const requireTLS = url.protocol === "mailtos:" || (user !== "" && !isHere);
  const settings = {
    host,
    port,
    secure: url.protocol === "smtps:" || port === IMPLICIT_TLS_PORT || option("mode") === "ssl",
    requireTLS,
    // This host's own mail server mostly has a certificate that it signed itself, and there is no wire to protect.
    ignoreTLS: isHere && !requireTLS,
    auth: user ? { user, pass } : undefined,
    connectionTimeout: ALERT_LIMITS.deliveryMs,
    greetingTimeout: ALERT_LIMITS.deliveryMs,
    socketTimeout: ALERT_LIMITS.deliveryMs,
  };

  return async (notice, signal) => {
    const { default: nodemailer } = await import("nodemailer");
    // A socket of our own, since nothing else can end a delivery.
    const socket = new Socket({ signal });
    await nodemailer
      .createTransport({ ...settings, socket })
      .sendMail({
        from: { name: "hostlamp", address: from },
        to,
        // A mail program would decode `=?…?=` in a subject.
        subject: headingOf(notice).replaceAll("=?", "= ?"),
        text: lines(notice.title, ...notice.evidence, notice.url && `\n${notice.url}`),
        headers: { "Auto-Submitted": "auto-generated" },
      })
      .catch((error) => Promise.reject(explained(error)))
      .finally(() => socket.destroy());
  };
}
