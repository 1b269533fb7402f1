import { isIP } from "node:net";
import { UserError } from "./errors.ts";
import { shortLine } from "./text.ts";
import { urlHost } from "./url.ts";

/** What a probe is aimed at, in one spelling, so that two targets can be compared. */
export interface Target {
  /** A name in lower case, or an address with no brackets. Absent for a bare port, which means this host. */
  readonly host?: string | undefined;
  readonly port?: number | undefined;
  /** `tcp` stands for any scheme that is not spoken: the connection is only opened. */
  readonly scheme?: "http" | "https" | "tcp" | undefined;
  /** With the query. Absent for `/`. */
  readonly path?: string | undefined;
}

const TARGET_CHARS = 2000;
const NAME = /^(?=.{1,253}$)\w[\w-]{0,62}(\.\w[\w-]{0,62})*$/;
const WEB_PORTS = { http: 80, https: 443 } as const;

function refusal(text: string, reason: string): UserError {
  const forms = "a URL, HOST:PORT, a port or a name, such as http://localhost:8080, db.lan:5432 or 443";
  return new UserError("invalid_input", `"${shortLine(text, 100)}" ${reason}. Give ${forms}.`);
}

export function parseTarget(typed: string): Target {
  const text = typed.trim();
  const barePort = /^(?:port |:)?(\d+)(?:\/tcp)?$/i.exec(text)?.[1];
  if (barePort) {
    if (Number(barePort) < 1 || Number(barePort) > 65_535) throw refusal(text, "is no port from 1 to 65535");
    return { port: Number(barePort) };
  }
  const [, given, rest = ""] = /^(?:([a-z][a-z\d+.-]*):\/\/)?(.*)$/is.exec(text) ?? [];
  // As http, so that every scheme gets the same rules for names and addresses.
  const spelled = `http://${isIP(rest) ? urlHost(rest) : rest}`;
  const isReadable = text.length <= TARGET_CHARS && !/^[/\\]|[\s\p{Cc}]/u.test(rest) && URL.canParse(spelled);
  if (!isReadable) throw refusal(text, "is not one target");
  const url = new URL(spelled);
  if (url.username || url.password) throw refusal(url.host, "came with a login, which a probe never sends");
  const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
  if (!isIP(host) && !NAME.test(host)) throw refusal(text, "holds no valid host name");

  // URL drops a port of 80, as http's own.
  const written = url.port || /^[^/\\?#]*:(0*80)(?:[/\\?#]|$)/.exec(rest)?.[1];
  if (written === "0") throw refusal(text, "is no port from 1 to 65535");
  const port = written ? Number(written) : undefined;
  const path = (url.pathname + url.search).replace(/^\/$/, "") || undefined;
  const scheme = given?.toLowerCase() ?? (path && (port === WEB_PORTS.https ? "https" : "http"));
  if (scheme === "http" || scheme === "https") return { host, port: port ?? WEB_PORTS[scheme], scheme, path };
  if (scheme && !port) throw refusal(text, "needs a port");
  return scheme ? { host, port, scheme: "tcp" } : { host, port };
}

/** The host and port as in a URL or a Host header. */
export function authorityOf({ host = "localhost", port, scheme }: Target): string {
  const isImplied = port === undefined || (scheme && scheme !== "tcp" && port === WEB_PORTS[scheme]);
  return urlHost(host) + (isImplied ? "" : `:${port}`);
}

export function formatTarget(target: Target): string {
  const { host, port, scheme, path = "" } = target;
  if (host === undefined) return `port ${port}`;
  return scheme ? `${scheme}://${authorityOf(target)}${path}` : authorityOf(target);
}
