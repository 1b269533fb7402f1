import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, type ListenOptions, type Server } from "node:net";

/** Below the ports that the kernel hands out, so that no other server is given one in the meantime. */
const PORTS = [20_000, 32_768] as const;
const TRIES = 100;

function tryToListen(address: ListenOptions): Promise<Server | undefined> {
  const server = createServer().listen(address);
  return once(server, "listening").then(
    () => server,
    () => undefined,
  );
}

/** For a server that must know its address before it starts, or an address where nothing answers. */
export async function freePort(): Promise<number> {
  for (let tried = 0; tried < TRIES; tried++) {
    const port = randomInt(...PORTS);
    // The name keeps other tests off the port until this process ends.
    const claim = (await tryToListen({ path: `\0hostlamp-test-port-${port}` }))?.unref();
    const trial = claim && (await tryToListen({ host: "127.0.0.1", port }));
    if (!trial) continue;
    await once(trial.close(), "close");
    return port;
  }
  throw new Error("No port on loopback is free.");
}
