import { hash, randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { selfCommand } from "../config/self-command.ts";
import { UserError } from "../core/errors.ts";
import type { State } from "../state/state.ts";
import { type Caller, SCOPES, type Scope } from "./policy.ts";

export interface TokenGrant {
  readonly name: string;
  readonly scopes: readonly Scope[];
  readonly tools?: readonly string[];
  readonly expiresAt?: string;
}

export interface TokenInfo extends TokenGrant {
  readonly createdAt: string;
}

interface StoredToken extends TokenInfo {
  readonly sha256: string;
  /** Only for the built-in tokens, which hostlamp must be able to show or send again. */
  readonly secret?: string;
}

const BUILT_IN = {
  default: ["read", "change"],
  /** Used by this account's own web app and chat to reach a server in another process. */
  local: SCOPES,
} as const;

export interface Tokens {
  /** A built-in token, made on first use. */
  builtIn(name: keyof typeof BUILT_IN): Promise<string>;
  /** Gives the secret, once: only its hash is kept. */
  create(grant: TokenGrant): Promise<string>;
  revoke(name: string): Promise<void>;
  list(): TokenInfo[];
  /** Who holds this secret. Revocation by another process counts at once. */
  identify(secret: string): Caller | undefined;
  /** Whether a caller of this name held a named token that has since been revoked or has expired. */
  isRevoked(caller: string): boolean;
}

export const TOKEN_PREFIX = "hlp_";
const RECORD = "tokens";

const hasExpired = ({ expiresAt }: TokenGrant): boolean =>
  expiresAt !== undefined && Date.parse(expiresAt) <= Date.now();

const sha256 = (secret: string): string => hash("sha256", secret);

/** With `config`, the command is spelt out in full, paths and account included. */
export function howToGetToken(config?: Config): string {
  const command = config ? selfCommand(config, "token") : "hostlamp token";
  return `Send the header "Authorization: Bearer TOKEN". On the server, this prints the token: ${command}`;
}

/** `chosenDefault`, from HOSTLAMP_TOKEN, takes the place of the stored default token. */
export function createTokens(state: State, chosenDefault?: string): Tokens {
  const chosenHash = chosenDefault && sha256(chosenDefault);
  const file = join(state.dir, `${RECORD}.json`);
  let cached: { version: string; tokens: StoredToken[] } | undefined;

  const read = (): StoredToken[] => state.read<{ tokens: StoredToken[] }>(RECORD)?.tokens ?? [];

  function current(): StoredToken[] {
    const stats = statSync(file, { throwIfNoEntry: false });
    const version = `${stats?.ino}:${stats?.ctimeMs}:${stats?.size}`;
    if (cached?.version !== version) cached = { version, tokens: read() };
    return cached.tokens;
  }

  function add(grant: TokenGrant, keepSecret: boolean): string {
    const secret = TOKEN_PREFIX + randomBytes(32).toString("base64url");
    const token = { ...grant, createdAt: new Date().toISOString(), sha256: sha256(secret) };
    state.write(RECORD, { tokens: [...read(), keepSecret ? { ...token, secret } : token] });
    return secret;
  }

  function create(grant: TokenGrant): string {
    if (!/^[\w][\w.-]{0,63}$/.test(grant.name)) {
      throw new UserError(
        "invalid_input",
        "A token's name is up to 64 letters, digits, dots, dashes and underscores.",
      );
    }
    if (Object.hasOwn(BUILT_IN, grant.name) || read().some(({ name }) => name === grant.name)) {
      throw new UserError(
        "conflict",
        `The name ${grant.name} is taken. Choose another, or revoke that token first.`,
      );
    }
    return add(grant, false);
  }

  function revoke(name: string): void {
    if (name === "default" && chosenDefault) {
      throw new UserError(
        "conflict",
        "The default token comes from HOSTLAMP_TOKEN. Change it there, and restart.",
      );
    }
    const tokens = read();
    if (!tokens.some((token) => token.name === name))
      throw new UserError("not_found", `There is no token named ${name}.`);
    state.write(RECORD, { tokens: tokens.filter((token) => token.name !== name) });
  }

  function identify(secret: string): Caller | undefined {
    // Comparing hashes tells nothing of the secret by its timing.
    const sought = sha256(secret);
    const token: TokenGrant | undefined =
      current().find((stored) => stored.sha256 === sought && !(chosenHash && stored.name === "default")) ??
      (sought === chosenHash ? { name: "default", scopes: BUILT_IN.default } : undefined);
    if (!token || hasExpired(token)) return undefined;
    return { name: `token:${token.name}`, scopes: token.scopes, tools: token.tools };
  }

  return {
    async builtIn(name) {
      if (name === "default" && chosenDefault) return chosenDefault;
      const stored = (): string | undefined => current().find((token) => token.name === name)?.secret;
      return (
        stored() ?? state.withLock(RECORD, () => stored() ?? add({ name, scopes: BUILT_IN[name] }, true))
      );
    },
    create: (grant) => state.withLock(RECORD, () => create(grant)),
    revoke: (name) => state.withLock(RECORD, () => revoke(name)),
    list: () => read().map(({ sha256: _, secret: __, ...info }) => info),
    identify,
    isRevoked(caller) {
      const name = /^token:(.*)/.exec(caller)?.[1];
      if (name === undefined || Object.hasOwn(BUILT_IN, name)) return false;
      return !current().some((token) => token.name === name && !hasExpired(token));
    },
  };
}
