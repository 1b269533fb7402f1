import { spawn } from "node:child_process";
import type { Config } from "../../config/config.ts";
import { isLoopback } from "../../core/url.ts";
import type { State } from "../../state/state.ts";
import { createSignInLink } from "./sign-in.ts";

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
