import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { userInfo } from "node:os";
import { expect, onTestFinished, test, vi } from "vitest";
import { askKernel, type Protocol, parseSocket, type Socket } from "../../src/host/network/sockets.ts";
import { testGateway } from "../support/gateway.ts";
import { fakeHost, hostAt, statLine } from "./support.ts";

const listenerLine = (port: number, inode: number, address = "0100007F") =>
  `   0: ${address}:${port.toString(16).toUpperCase().padStart(4, "0")} ${"0".repeat(address.length)}:0000 0A 00000000:00000002 00:00000000 00000000    33        0 ${inode} 1\n`;

test.each(["127.0.0.1", "::1"])("from a TCP or UDP port on %s to its process and user", async (address) => {
  const tcp = createServer().listen(0, address);
  const udp = createSocket(address === "::1" ? "udp6" : "udp4").bind(0, address);
  onTestFinished(() => void [tcp.close(), udp.close()]);
  await Promise.all([once(tcp, "listening"), once(udp, "listening")]);
  const { succeeds } = testGateway();
  for (const [protocol, server] of [
    ["tcp", tcp],
    ["udp", udp],
  ] as const) {
    const { port } = server.address() as AddressInfo;
    const { listeners } = (await succeeds("network_status", { port })).result;
    expect(listeners).toContainEqual(
      expect.objectContaining({ protocol, address, port, pid: process.pid, user: userInfo().username }),
    );
  }
});

test("connections are grouped by peer, each way", async () => {
  let accepted = 0;
  const server = createServer(() => ++accepted === 3 && server.emit("full")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const clients = Array.from({ length: 3 }, () => connect(port, "127.0.0.1"));
  onTestFinished(() => void [server.close(), clients.map((client) => client.destroy())]);
  await once(server, "full");
  const { connections } = (await testGateway().succeeds("network_status", { view: "connections", port }))
    .result;
  for (const direction of ["in", "out"]) {
    expect(connections).toContainEqual(
      expect.objectContaining({
        direction,
        count: 3,
        state: "established",
        to: `127.0.0.1:${port}`,
        pid: process.pid,
      }),
    );
  }
});

test.each(["127.0.0.1", "::1"])("netlink and /proc give the same sockets on %s", async (address) => {
  const server = createServer({ pauseOnConnect: true }, (accepted) => ends.push(accepted));
  const udp = createSocket(address === "::1" ? "udp6" : "udp4");
  await once(server.listen(0, address), "listening");
  await once(udp.bind(0, address), "listening");
  const ports = [server, udp].map((listener) => (listener.address() as AddressInfo).port);
  // Enough of them for an answer in several parts.
  const ends = Array.from({ length: 200 }, () => connect(ports[0], address).end("unread"));
  onTestFinished(() => void [server.close(), udp.close(), ends.map((end) => end.destroy())]);

  const host = hostAt("");
  const [tcpPort, udpPort] = ports;
  const ours = (sockets: Socket[] = []) =>
    sockets
      .filter((socket) => socket.address === address)
      .filter(({ protocol, port }) => port === (protocol === "tcp" ? tcpPort : udpPort))
      .sort((a, b) => a.peerPort - b.peerPort || a.inode - b.inode);
  await vi.waitFor(async () => {
    const fromTables = ["tcp", "tcp6", "udp", "udp6"].flatMap((name) =>
      readFileSync(`/proc/net/${name}`, "utf8")
        .split("\n")
        .flatMap((line) => parseSocket(line, name.slice(0, 3) as Protocol) ?? []),
    );
    const fromKernel = ours(await askKernel(host, {}));
    expect(fromKernel.filter(({ state, queued }) => state === "close-wait" && queued > 0)).toHaveLength(200);
    expect(fromKernel).toEqual(ours(fromTables));
  }, 10_000);
  expect(ours(await askKernel(host, { onlyListeners: true }))).toMatchObject([
    { state: "listen" },
    { state: "listen" },
  ]);
});

test("a kernel without IPv6 still lists IPv4, and an unseen owner still has a user", async () => {
  const { text } = await fakeHost({
    "proc/net/tcp": listenerLine(80, 5),
    "etc/passwd": "www-data:x:33:33::/:/bin/false\n",
  }).succeeds("network_status");
  expect(text).toMatch(/tcp +127.0.0.1:80 +www-data +-, 2 connections not yet accepted/);
  expect(text).toContain("No process found for 1 socket");
});

function withHolders(tree: Record<string, string>, holders: { pid: number; name: string; parent: number }[]) {
  const files = holders.flatMap((holder) => [
    [`proc/${holder.pid}/stat`, statLine(holder)],
    [`proc/${holder.pid}/cgroup`, `0::/system.slice/${holder.name}.service\n`],
  ]);
  const host = fakeHost({ ...tree, ...Object.fromEntries(files) });
  for (const { pid } of holders) {
    for (const folder of ["fd", "ns"]) mkdirSync(`${host.hostRoot}/proc/${pid}/${folder}`);
    symlinkSync("socket:[5]", `${host.hostRoot}/proc/${pid}/fd/3`);
    symlinkSync("net:[2]", `${host.hostRoot}/proc/${pid}/ns/net`);
  }
  return host;
}

test("a shared socket belongs to the master, not to init or a worker", async () => {
  const { succeeds } = withHolders({ "proc/net/tcp6": listenerLine(443, 5, "0".repeat(32)) }, [
    { pid: 1, name: "systemd", parent: 0 },
    { pid: 20, name: "worker", parent: 90 },
    { pid: 90, name: "nginx", parent: 1 },
  ]);
  expect((await succeeds("network_status", { port: 443 })).text).toMatch(
    /\[::\]:443.*nginx \(pid 90, nginx.service\)/,
  );
});

test("a port that only a container listens on is found there", async () => {
  const { succeeds } = withHolders({ "proc/7/net/tcp": listenerLine(5432, 5) }, [
    { pid: 7, name: "postgres", parent: 1 },
  ]);
  expect((await succeeds("network_status", { port: 5432 })).text).toMatch(
    /postgres \(pid 7.*another network namespace/s,
  );
  expect((await succeeds("network_status", { port: 5433 })).text).toContain(
    "Nothing is listening on port 5433",
  );
});

test("many listeners make a bounded reply with the true total", async () => {
  const table = Array.from({ length: 900 }, (_, n) => listenerLine(n + 1, n + 1)).join("");
  const { text } = await fakeHost({ "proc/net/tcp": table }).succeeds("network_status");
  expect(text).toMatch(/^900 listeners, the first \d+ shown.*Give port/s);
  expect(text.length).toBeLessThan(4096);
});

test("routes, the default first, without the kernel's own", async () => {
  const zero = "0".repeat(32);
  const v6 = (destination: string, gateway: string, metric: string, flags: string) =>
    `${destination} ${zero} 00 ${gateway} ${metric} 00000001 00000000 ${flags}     eth0\n`;
  const { result } = await fakeHost({
    "proc/net/route":
      "eth0\t0000000A\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\neth0\t00000000\t0100000A\t0003\t0\t0\t100\t00000000\t0\n",
    "proc/net/ipv6_route":
      v6(`${zero} 00`, `fe80${"1".padStart(28, "0")}`, "00000400", "00000003") +
      v6(`${zero} 00`, zero, "ffffffff", "00200200") +
      v6(`${"1".padStart(32, "0")} 80`, zero, "00000000", "80200001"),
  }).succeeds("network_status", { view: "routes" });
  expect(result.routes).toMatchObject([
    { destination: "default", gateway: "10.0.0.1", metric: 100 },
    { destination: "default", gateway: "fe80::1", metric: 1024 },
    { destination: "10.0.0.0/16" },
  ]);
});

test.each(["\n", "\r\n"])("resolvers look past the local stub (line end %j)", async (end) => {
  const { result } = await fakeHost({
    "etc/resolv.conf": [
      "# nameserver 192.0.2.9",
      "nameserver 127.0.0.53 # stub",
      "",
      "search old",
      "search a.test b.test",
    ].join(end),
    "run/systemd/resolve/resolv.conf": "nameserver 192.0.2.53\n",
  }).succeeds("network_status", { view: "resolvers" });
  expect(result.resolvers).toEqual({
    servers: ["127.0.0.53"],
    upstream: ["192.0.2.53"],
    search: ["a.test", "b.test"],
    options: [],
  });
});

test("interfaces come with their addresses", async () => {
  expect((await testGateway().succeeds("network_status", { view: "interfaces" })).text).toMatch(
    /^lo +up .*127\.0\.0\.1\/8/m,
  );
});
