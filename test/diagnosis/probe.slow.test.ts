import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { approvedIn, HELPERS, LAB_PACKAGES, NETWORK } from "./network-lab.ts";

const AWAITING_APPROVAL = 3;
const chain = (rules: string, policy = "accept") =>
  `nft -f - <<'END'\ntable inet t {\nset web { type inet_service; elements = { 80, 8108 }; }\nchain known { tcp dport @web accept; }\nchain in {\ntype filter hook input priority 0; policy ${policy};\n${rules}\n}\n}\nEND`;

const RULESETS = [
  chain("iif lo accept\nct state established,related accept\ntcp dport 22 accept", "drop"),
  chain(
    "ct state vmap { established : accept, invalid : drop }\niifname vmap { lo : accept, eth0 : jump known }\nreject",
    "drop",
  ),
  chain('iifname "eth*" tcp dport != 22 log drop'),
  chain("udp dport 8108 drop\nip6 saddr ::/0 drop\nmeta l4proto tcp th dport 1-1000 reject"),
  "iptables -N mine; iptables -A INPUT -j mine; iptables -A mine -m addrtype --dst-type LOCAL -j RETURN; iptables -A mine -j DROP",
  "iptables -A INPUT ! -i lo -p tcp --syn -m multiport --dports 25,8000:9000 -m comment --comment 'a -j ACCEPT' -j REJECT",
  `iptables -A INPUT -j ACCEPT; ${chain("iif != lo tcp dport 8108 drop")}`,
];

describe.skipIf(lacksContainers())("the probe, on a network", () => {
  let container: Container;
  const probe = (target: string) => container.run(["hostlamp", "call", "probe", JSON.stringify({ target })]);
  const heard = () => container.sh("cat /run/dns.log /run/web.log; journalctl -q -u dash -o cat");

  beforeAll(async () => {
    container = await startContainer({}, LAB_PACKAGES);
    await container.sh(
      `${HELPERS}${NETWORK} serve dash 8108 0.0.0.0; echo 10.9.0.80 pinned.test >> /etc/hosts`,
    );
  }, 300_000);
  afterAll(() => container?.stop());

  test("nothing that the caller wrote leaves unasked", async () => {
    const targets = [
      "secret.shop.test",
      "http://secret.localhost:8108",
      "self.test:8108",
      "http://10.9.0.80",
      "http://pinned.test",
      "http://10.9.0.53",
      "http://10.9.0.2:8108/secret",
      "http://[::ffff:10.9.0.80]",
    ];
    for (const target of targets)
      expect([target, (await probe(target)).exitCode]).toEqual([target, AWAITING_APPROVAL]);
    await container.call("host_overview", { about: `cannot reach ${targets.join(" or ")}` });
    expect(await heard()).not.toMatch(/secret|self\.test/);
    expect(await container.sh("cat /run/web.log")).toBe("");
  });

  test("its resolver, its gateway and its own address are free", async () => {
    expect((await probe("10.9.0.53")).stdout).toContain("the DNS server 10.9.0.53 answers");
    expect((await probe("10.9.0.1")).stdout).toContain("that machine is up");
    expect((await probe("http://10.9.0.2:8108")).stdout).toContain("200 OK");
  });

  test("with a yes, it goes on to the step that fails", async () => {
    expect(await approvedIn(container, "probe", { target: "http://shop.test" })).toMatch(
      /resolves to 10.9.0.80.*200 OK/s,
    );
    expect(await approvedIn(container, "probe", { target: "http://shop.test/gone" })).toContain(
      "fails at the http step: GET /gone gives 404",
    );
    expect(await approvedIn(container, "probe", { target: "shop.test:5432" })).toContain(
      "10.9.0.80:5432 refuses the connection",
    );
    expect(await approvedIn(container, "probe", { target: "typo.test" })).toMatch(
      /fails at the name step.*10.9.0.53 answers with no address/,
    );
  });

  test("a service that waits behind a socket is not started unasked", async () => {
    await container.sh(
      "systemd-run -q --unit=sleeper --socket-property=ListenStream=127.0.0.1:8200 sleep 60",
    );
    expect((await probe("8200")).exitCode).toBe(AWAITING_APPROVAL);
    expect((await container.run(["systemctl", "is-active", "sleeper.service"])).stdout).toBe("inactive\n");
  });

  test("a configured name is free on its port alone", async () => {
    const configured = (target: string) =>
      container.run([
        "env",
        "HOSTLAMP_PROBES=http://shop.test",
        "hostlamp",
        "call",
        "probe",
        JSON.stringify({ target }),
      ]);
    expect((await configured("shop.test:80")).stdout).toContain("200 OK");
    expect((await configured("shop.test:22")).exitCode).toBe(AWAITING_APPROVAL);
  });

  test.for(RULESETS)("it reads the firewall as the kernel does: %#", async (rules) => {
    await container.sh(`nft flush ruleset; ${rules}`);
    const fromOutside = await container.run(
      "ip netns exec world curl -s --connect-timeout 0.5 10.9.0.2:8108".split(" "),
    );
    const { stdout } = await probe("8108");
    await container.sh("nft flush ruleset");
    expect(/firewall +(ok|WARNING|FAILED)/.exec(stdout)?.[1], stdout).toBe(
      fromOutside.exitCode === 0 ? "ok" : "WARNING",
    );
  });

  test("traffic through a bridge and its port counts once", async () => {
    const bytes =
      await container.sh(`ip link add br0 type bridge; ip addr flush eth0; ip link set eth0 master br0
      ip addr add 10.9.0.2/24 dev br0; ip link set br0 up; head -c 10M /dev/zero > /srv/empty/big
      systemd-run -q --unit=charts --setenv=HOME=/root hostlamp serve --port 8300 --no-open
      token=$(hostlamp token)
      vitals() { curl -sf --retry 30 --retry-connrefused --retry-delay 1 -H "Authorization: Bearer $token" 127.0.0.1:8300/api/vitals; echo; }
      vitals; curl -s -o /dev/null 10.9.0.80/big; vitals; systemctl stop charts`);
    const [before, after] = bytes
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).networkReceivedBytes);
    expect((after - before) / (10 * 2 ** 20)).toBeCloseTo(1, 0);
  });

  test("one full disk is one finding under any number of overlays", async () => {
    await container.sh(`mkdir /data; mount -t tmpfs -o size=20m data /data; cd /data; head -c 19500K /dev/zero > big
      for n in $(seq 12); do mkdir -p low $n/up $n/work $n/merged; mount -t overlay -o lowerdir=/data/low,upperdir=/data/$n/up,workdir=/data/$n/work overlay $n/merged; done`);
    expect((await container.call("host_overview")).match(/\S+ is \d+% full/g)).toEqual(["/data is 96% full"]);
  });
});
