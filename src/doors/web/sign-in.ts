import { spawn } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import type { Config } from "../../config/config.ts";
import { isDiskFull, UserError } from "../../core/errors.ts";
import { WEB_LIMITS } from "../../core/limits/web.ts";
import { isLoopback } from "../../core/url.ts";
import type { State } from "../../state/state.ts";

interface Grant {
  readonly expiresAt: string;
  /** If set, the only local accounts that may use it. */
  readonly uids?: readonly number[];
}

const CODES = "web/codes";
const SESSIONS = "web/sessions";

/** A record is named by its secret's hash, so the state folder holds nothing that signs anyone in. */
function recordName(folder: string, secret: string): string {
  return `${folder}/${hash("sha256", secret)}`;
}

function readLive(state: State, name: string): Grant | undefined {
  const grant = state.read<Grant>(name);
  if (!grant || Date.parse(grant.expiresAt) > Date.now()) return grant;
  state.remove(name);
  return undefined;
}

function issue(state: State, folder: string, lifeMs: number, uids?: readonly number[]): string {
  for (const name of state.list(folder)) readLive(state, `${folder}/${name}`);
  const secret = randomBytes(24).toString("base64url");
  const grant: Grant = { expiresAt: new Date(Date.now() + lifeMs).toISOString(), uids };
  state.write(recordName(folder, secret), grant);
  return secret;
}

/** A server's view of the state, in which what a full disk refuses is kept in memory. People sign in to look at that very disk. */
export function withMemoryIfFull(state: State): State {
  const unsaved = new Map<string, object>();
  return {
    ...state,
    read: <T extends object>(name: string) => (unsaved.get(name) as T | undefined) ?? state.read<T>(name),
    write(name, record) {
      try {
        state.write(name, record);
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        unsaved.set(name, record);
      }
    },
    remove: (name) => (unsaved.delete(name) ? undefined : state.remove(name)),
    // The lock only keeps two servers from redeeming one code at once, which must not shut the person out.
    withLock: (name, action) =>
      state.withLock(name, action).catch((error: unknown) => {
        if (!isDiskFull(error)) throw error;
        return action();
      }),
  };
}

/** A link that signs one browser in. Its code is in the fragment, which reaches no proxy and no access log. */
export function createSignInLink(state: State, baseUrl: string, uids?: readonly number[]): string {
  const code = issue(state, CODES, WEB_LIMITS.signInLinkMs, uids);
  return `${baseUrl.replace(/\/?$/, "/")}#code=${code}`;
}

/** Uses up a link's code, and gives the session's bearer token. */
export function redeemCode(state: State, code: string, peerUid: () => number | undefined): Promise<string> {
  return state.withLock(CODES, () => {
    const name = recordName(CODES, code);
    const grant = readLive(state, name);
    if (!grant) throw new UserError("unauthorized", "This sign-in link has been used, or it has lapsed.");
    if (grant.uids && !grant.uids.includes(peerUid() ?? -1)) {
      throw new UserError("unauthorized", "This sign-in link is only for the account that opened it.");
    }
    state.remove(name);
    return issue(state, SESSIONS, WEB_LIMITS.sessionMs);
  });
}

export function isSignedIn(state: State, session: string): boolean {
  return readLive(state, recordName(SESSIONS, session)) !== undefined;
}

export function endSession(state: State, session: string): void {
  state.remove(recordName(SESSIONS, session));
}

function opener({ env }: Config): string | undefined {
  if (env.BROWSER) return env.BROWSER;
  if (process.platform === "darwin") return "open";
  // With no display, xdg-open would start a text browser in our terminal.
  return env.DISPLAY || env.WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/**
 * Opens the web app, signed in, in this desktop's browser, if there is one.
 * Every local user can read a command line, so the link passed on it works only for this account.
 */
export function openSignedIn(config: Config, state: State, baseUrl: string): void {
  const program = opener(config);
  if (!program || !isLoopback(new URL(baseUrl).hostname)) return;
  const own = [process.getuid?.(), config.env.SUDO_UID].filter((uid) => uid !== undefined).map(Number);
  const link = createSignInLink(state, baseUrl, process.platform === "linux" ? own : undefined);
  spawn(program, [link], { env: config.env, stdio: "ignore", detached: true })
    // The printed link serves where no browser starts.
    .on("error", () => undefined)
    .unref();
}
