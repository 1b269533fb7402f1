import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import type { Container } from "./container.ts";
import { stop } from "./processes.ts";

const RELAY = `
  const net = require("node:net");
  const [from, to] = JSON.parse(process.argv[1]);
  net.createServer((near) => {
    const far = net.connect(to);
    near.on("error", () => far.destroy()).pipe(far).on("error", () => near.destroy()).pipe(near);
  }).listen(from, () => console.log("listening"));
  process.stdin.on("end", () => process.exit()).resume();
`;

/**
 * Joins one loopback port of the container to the same port of ours, through a socket in the container's own files.
 * `serverIs` says on which side the server listens.
 */
export async function sharePort(container: Container, port: number, serverIs: "inside" | "outside") {
  const path = `/run/port-${port}.sock`;
  const tcp = { host: "127.0.0.1", port };
  const relay = (ends: object[]) => ["-e", RELAY, JSON.stringify(ends)];
  const inner = serverIs === "inside" ? [{ path }, tcp] : [tcp, { path }];
  const outer =
    serverIs === "inside" ? [tcp, { path: container.pathOf(path) }] : [{ path: container.pathOf(path) }, tcp];
  const sides = [
    container.commandLine(["node", ...relay(inner)]),
    { command: process.execPath, args: relay(outer) },
  ];
  await Promise.all(
    sides.map(({ command, args }) => {
      const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
      onTestFinished(() => {
        child.stdin.end();
        return stop(child);
      });
      return once(child.stdout, "data");
    }),
  );
}
