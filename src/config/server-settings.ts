import * as z from "zod";
import { isLoopback } from "../core/url.ts";
import { portNumber, type Setting, toggle, webAddress, wholeNumber, wordList } from "./setting.ts";

const SECONDS = "expected 1 to 300 seconds";

export const MCP_SETTINGS = {
  structured: {
    schema: toggle.default(false),
    flag: "--structured",
    help: "add outputSchema and structuredContent to MCP tools",
  },
} as const satisfies Record<string, Setting>;

export const SERVER_SETTINGS = {
  host: {
    schema: z.string().default("127.0.0.1"),
    flag: "--host <address>",
    help: "the address to listen on",
  },
  port: {
    schema: portNumber.default(8080),
    flag: "--port <number>",
    help: "the port to listen on; 0 picks a free one",
  },
  allowHost: {
    schema: wordList.default([]),
    flag: "--allow-host <name>",
    isList: true,
    help: "a further name by which clients reach this server (repeatable)",
  },
  publicUrl: {
    schema: webAddress.optional(),
    flag: "--public-url <url>",
    help: "the address that clients use, when behind a proxy",
  },
  cors: {
    schema: wordList.pipe(z.array(webAddress)).default([]),
    flag: "--cors <origin>",
    isList: true,
    help: "a further web origin that may call this server (repeatable)",
  },
  open: { schema: toggle.default(true), flag: "--no-open", help: "open the web app in a browser at start" },
  ui: { schema: toggle.default(true), flag: "--no-ui", help: "serve the web app" },
  uiOnly: {
    schema: toggle.default(false),
    flag: "--ui-only",
    help: "serve only the web app, for the server at MCP_SERVER_HOST and MCP_SERVER_PORT",
  },
  watch: {
    schema: toggle.default(true),
    flag: "--no-watch",
    help: "record the host's history and run the checks while serving",
  },
  watchInterval: {
    schema: wholeNumber.pipe(z.number().min(1, SECONDS).max(300, SECONDS)).default(10),
    flag: "--watch-interval <seconds>",
    help: "the seconds between samples; the checks run at every sixth",
  },
  notify: {
    schema: z.string().optional(),
    isSecret: true,
    help: "where alerts go: URLs, with blanks or commas between them",
  },
  heartbeat: {
    schema: webAddress.optional(),
    isSecret: true,
    help: "a URL that is fetched after each round of checks, for a monitor that notices when that stops",
  },
  propose: {
    schema: toggle.default(false),
    flag: "--propose",
    help: "have the agent investigate each new alert, and request a fix",
  },
  tlsCert: {
    schema: z.string().optional(),
    flag: "--tls-cert <file>",
    isPath: true,
    help: "serve HTTPS with this certificate chain (PEM)",
  },
  tlsKey: {
    schema: z.string().optional(),
    flag: "--tls-key <file>",
    isPath: true,
    help: "the certificate's private key (PEM)",
  },
  oauthIssuer: {
    schema: webAddress
      .refine(
        (url) => !URL.canParse(url) || url.startsWith("https:") || isLoopback(new URL(url).hostname),
        "expected https://, or anyone on the way could forge its keys",
      )
      .optional(),
    flag: "--oauth-issuer <url>",
    help: "accept access tokens from this OAuth issuer; needs --public-url",
  },
  oauthAudience: {
    schema: z.string().optional(),
    flag: "--oauth-audience <name>",
    help: "the audience that those tokens name, if not this server's public URL",
  },
  oauthScopePrefix: {
    // The characters that RFC 6749, section 3.3, allows in a scope.
    schema: z
      .string()
      .regex(/^[!#-[\]-~]*$/, "expected no blanks, quotes or backslashes")
      .default(""),
    flag: "--oauth-scope-prefix <text>",
    help: "what the issuer puts before read, change and approve, such as api://APP-ID/ in Entra",
  },
  token: {
    schema: z.string().min(16, "expected at least 16 characters").optional(),
    isSecret: true,
    help: "a server's default token, or the token that the agent sends to a server elsewhere",
  },
} as const satisfies Record<string, Setting>;
