import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { type Context, Hono } from "hono";
import * as z from "zod";
import type { Config } from "../../config/config.ts";
import { selfCommand } from "../../config/self-command.ts";
import { UserError, unlessMissing } from "../../core/errors.ts";
import { parseSocket } from "../../host/network/sockets.ts";
import type { State } from "../../state/state.ts";
import { readBody } from "../http/body.ts";
import { type HttpEnv, isDirectLocalCaller } from "../http/context.ts";
import { endSession, isSignedIn, redeemCode } from "./sign-in.ts";

const signingIn = z.object({ code: z.string() });

function sessionOf(c: Context): string {
  return c.req.header("Authorization")?.replace(/^Bearer /, "") ?? "";
}

/** The command that prints a link. Mounted in another app there is none: that app makes the links. */
function linkCommand(c: Context<HttpEnv>, config: Config): string | undefined {
  if (c.env.prefix !== undefined) return undefined;
  // A stranger on the network is not told our paths and account.
  return config.hintCommand || isDirectLocalCaller(c) ? selfCommand(config, "open") : "hostlamp open";
}

/** Signing in and out. Every route that is added after these needs a session. */
export function sessionRoutes(config: Config, state: State): Hono<HttpEnv> {
  return new Hono<HttpEnv>()
    .get("/sign-in", (c) => c.json({ command: linkCommand(c, config) }))
    .post("/sign-in", async (c) => {
      const { code } = await readBody(c, signingIn);
      return c.json({ session: await redeemCode(state, code, () => peerUid(c.env.incoming?.socket)) });
    })
    .use((c, next) => {
      if (isSignedIn(state, sessionOf(c))) return next();
      throw new UserError("unauthorized", "Not signed in. The web app's page says how to get a link.");
    })
    .post("/sign-out", (c) => {
      endSession(state, sessionOf(c));
      return c.json({});
    });
}

const LOCALHOST = ["127.0.0.1", "::1", "::ffff:127.0.0.1"];

/** The account that owns the far end of a loopback connection. The kernel lists that end as a socket of its own. */
export function peerUid(ours: Pick<Socket, "remotePort" | "localPort"> | undefined): number | undefined {
  const farEnds = ["tcp", "tcp6"]
    .flatMap((table) => unlessMissing(() => readFileSync(`/proc/net/${table}`, "utf8"))?.split("\n") ?? [])
    .flatMap((line) => parseSocket(line, "tcp") ?? [])
    .filter(({ address, peerAddress }) => LOCALHOST.includes(address) && LOCALHOST.includes(peerAddress))
    .filter(
      ({ state, port, peerPort }) =>
        state === "established" && port === ours?.remotePort && peerPort === ours.localPort,
    );
  return farEnds.length === 1 ? farEnds[0]?.uid : undefined;
}
