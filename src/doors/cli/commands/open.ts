import { selfCommand } from "../../../config/self-command.ts";
import { UserError } from "../../../core/errors.ts";
import { WEB_LIMITS } from "../../../core/limits/web.ts";
import { count, MINUTE_MS } from "../../../core/units.ts";
import { runningServers } from "../../../state/running-servers.ts";
import { createState } from "../../../state/state.ts";
import { createSignInLink, openSignedIn } from "../../web/sign-in.ts";
import type { Run } from "../command.ts";

export const run: Run = async ({ config, terminal }) => {
  const state = createState(config.stateDir);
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
