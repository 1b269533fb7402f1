import { UserError } from "./errors.ts";
import { oneLine } from "./text.ts";

export function withoutLastSlash(url: string): string {
  return url.replace(/\/$/, "");
}

/** A server's base URL, from that or from its MCP endpoint. */
export function serverUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text.replace(/(\/mcp)?\/?$/, "");
  throw new UserError("invalid_input", `${oneLine(text)} is not an address such as https://nas.lan:8080.`);
}

/** Whether a host name or address, IPv6 in brackets or not, can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[?::1\]?|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);
}

/** A host as it is written in a URL. */
export function urlHost(host: string): string {
  return host.includes(":") && !host.startsWith("[") ? `[${host}]` : host;
}
