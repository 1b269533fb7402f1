import type { Config } from "../../../config/config.ts";
import { selfCommand } from "../../../config/self-command.ts";
import { isDiskFull, UserError } from "../../../core/errors.ts";
import { WEB_LIMITS } from "../../../core/limits/web.ts";
import { lines } from "../../../core/text.ts";
import { count, MINUTE_MS } from "../../../core/units.ts";
import { runningServers } from "../../../state/running-servers.ts";
import { createState, type State } from "../../../state/state.ts";
import { createSignInLink, openSignedIn } from "../../web/sign-in.ts";
import type { Run } from "../command.ts";

/** Without room, a link cannot be stored, and a server that started then has not been able to make itself known. */
function checkRoom(config: Config, state: State): void {
  const probe = `web/room-${process.pid}`;
  try {
    state.write(probe, {});
    state.remove(probe);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new UserError(
      "unavailable",
      lines(
        `No sign-in link can be stored, since the disk that holds ${state.dir} is full.`,
        `Free 2 MiB on it and try again. This shows what fills it: ${selfCommand(config, "status")}`,
        `Or run the server in a terminal, where it prints a link that needs no disk: ${selfCommand(config, "serve", "--port", "0")}`,
      ),
    );
  }
}

export const run: Run = async ({ config, terminal }) => {
  const state = createState(config.stateDir);
  checkRoom(config, state);
  const addresses = runningServers(state).flatMap(({ webUrl }) => webUrl ?? []);
  if (addresses[0] === undefined) {
    throw new UserError(
      "unavailable",
      `This account has no web app running. Start one: ${selfCommand(config, "serve")}`,
    );
  }
  for (const address of addresses) terminal.print(createSignInLink(state, address));
  terminal.warn(
    `A link signs one browser in, within ${count(WEB_LIMITS.signInLinkMs / MINUTE_MS, "minute")}.`,
  );
  if (config.open) openSignedIn(config, state, addresses[0]);
};
