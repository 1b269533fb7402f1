import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { packagesOf, readCases } from "./cases/case.ts";
import { overviewIn, withoutPressure } from "./inside.ts";

const SITE = (settings: string) => `echo 'server { ${settings} }' > /etc/nginx/conf.d/site.conf`;

describe.skipIf(lacksContainers())("with real services", () => {
  let container: Container;
  beforeAll(async () => {
    container = await startContainer(
      {},
      packagesOf(readCases(new URL("cases/service-faults.json", import.meta.url))),
    );
    await container.sh(`rm /etc/nginx/sites-enabled/default; ${SITE("listen 127.0.0.1:8200; root /var/www/html;")}
      echo 'ListenAddress 127.0.0.1' > /etc/ssh/sshd_config.d/local.conf
      printf '[Service]\\nExecStart=/usr/bin/python3 -m http.server 8201 --bind 127.0.0.1\\n' > /etc/systemd/system/docs.service
      systemctl start docs nginx postgresql redis-server ssh cron`);
    await container.until("curl -s 127.0.0.1:8201; pg_isready");
  }, 600_000);
  afterAll(() => container?.stop());

  async function cli(tool: string, args: object, ...flags: string[]) {
    const { stdout, stderr } = await container.run([
      "hostlamp",
      "call",
      tool,
      JSON.stringify(args),
      ...flags,
    ]);
    return stdout + stderr;
  }
  const control = (name: string, action: string) =>
    cli("control_service", { name, action }, "--approval", "client");
  const since = async (name: string) =>
    JSON.parse(await cli("service_status", { name }, "--json")).service.since;

  test("scanners, missing pages and a mistyped password make no finding", async () => {
    await container.sh(`for n in $(seq 12); do
        curl -s 127.0.0.1:8200/wp-admin/$n.php 127.0.0.1:8200/favicon.ico 127.0.0.1:8201/nothing 127.0.0.1:22 127.0.0.1:5432 > /dev/null || true
      done
      PGPASSWORD=wrong psql -h 127.0.0.1 -U postgres || true; journalctl --sync`);
    expect(withoutPressure(await overviewIn(container))).toEqual([]);
  });

  test("service_status shows a service's accounts, ports, peers, configuration and log files", async () => {
    await container.sh(
      `systemd-run -q -u client python3 -c 'import socket,time; s=socket.create_connection(("127.0.0.1",6379)); time.sleep(300)'`,
    );
    await container.until("ss -tnH dport = :6379 | grep -q ESTAB");
    expect(await cli("service_status", { name: "client" })).toContain(
      "talks to: 127.0.0.1:6379 (redis-server.service)",
    );
    expect(await cli("service_status", { name: "nginx" })).toMatch(
      /user: www-data, root\nlistens on: 127.0.0.1:8200\nconfiguration: \/etc\/nginx\/nginx.conf, \/etc\/nginx\/conf.d\/site.conf.*\nlog files: .*\/var\/log\/nginx\/error.log/,
    );
    expect(await cli("service_status", {})).toContain("redis-server.service (port 6379)");
  });

  test("a protected log or configuration file is not quoted", async () => {
    await container.sh(
      "echo \"$(date '+%Y/%m/%d %T') [emerg] 1#1: sealed words\" >> /var/log/nginx/error.log",
    );
    const ask = (...flags: string[]) => cli("host_overview", { about: "nginx on port 8200" }, ...flags);
    expect(await ask()).toMatch(
      /nginx.service is running, but logs a fatal error[\s\S]*sealed words[\s\S]*root \/var\/www\/html/,
    );
    expect(
      await ask("--protect", "/var/log/nginx/error.log", "--protect", "/etc/nginx/conf.d/site.conf"),
    ).not.toMatch(/sealed words|root \/var\/www\/html/);
    await container.sh(": > /var/log/nginx/error.log");
  });

  test("a restart takes up a first drop-in", async () => {
    await container.sh(
      "mkdir /etc/systemd/system/docs.service.d; printf '[Service]\\nEnvironment=MODE=new\\n' > /etc/systemd/system/docs.service.d/mode.conf",
    );
    expect(await control("docs", "restart")).toMatch(/^Restarted docs.service/);
    expect(await container.sh("cat /proc/$(systemctl show -P MainPID docs)/environ")).toContain("MODE=new");
  });

  test("a reload onto a taken port fails, with the service's own line and the port's holder", async () => {
    await container.sh(SITE("listen 127.0.0.1:8201;"));
    expect(await control("nginx", "reload")).toMatch(
      /^FAILED to reload nginx.service: .*\[emerg\].*8201.*already in use[\s\S]*in use by python3 .*docs.service/,
    );
  });

  test("a good reload clears that, and does not move the time since which it runs", async () => {
    const before = await since("nginx");
    await container.sh(SITE("listen 127.0.0.1:8202;"));
    expect(await control("nginx", "reload")).toMatch(/^Reloaded nginx.service/);
    expect(await since("nginx")).toBe(before);
    expect(withoutPressure(await overviewIn(container))).toEqual([]);
  });

  test("an edit that was never read is a finding with a steady id, and the checker's complaint", async () => {
    await container.sh(SITE("lisen 8202;"));
    const finding = {
      id: "stale:nginx.service",
      evidence: expect.arrayContaining([expect.stringMatching(/checker rejects.*"lisen"/)]),
    };
    await expect
      .poll(async () => withoutPressure(await overviewIn(container)), { timeout: 30_000 })
      .toMatchObject([finding]);
    await container.sh("systemctl stop nginx");
  });

  test("a reload or restart of a wrapper fails with the unit that it stands for", async () => {
    await container.sh("echo 'host all all 192.168.1.0/24 md6' >> /etc/postgresql/15/main/pg_hba.conf");
    expect(await control("postgresql", "reload")).toMatch(
      /^FAILED to reload postgresql.service: postgresql@15-main.service still runs.*not reloaded/,
    );
    expect(await control("postgresql", "restart")).toMatch(
      /^FAILED to restart postgresql.service: postgresql@15-main.service, which it stands for[\s\S]*md6/,
    );
    await container.sh("sed -i /md6/d /etc/postgresql/15/main/pg_hba.conf");
    expect(await control("postgresql", "restart")).toMatch(
      /^Restarted postgresql.service. With postgresql@15-main.service, it stayed up/,
    );
  });

  test("the question about a stop is the same whatever state the service is in", async () => {
    const question = async () =>
      /Stop docs.service.*/.exec(await cli("control_service", { name: "docs", action: "stop" }))?.[0];
    const whileUp = await question();
    await container.sh("systemctl kill -s KILL docs");
    await container.until("systemctl -q is-failed docs");
    expect([whileUp, await question()]).toEqual([expect.not.stringContaining("active"), whileUp]);
    expect(whileUp).toBeDefined();
  });

  test("an enabled service that is dead is a finding, and folds in the errors that it causes", async () => {
    await container.sh(`systemctl reset-failed; systemctl enable -q redis-server; systemctl stop redis-server
      systemd-run -q -u shop sh -c 'echo "ERROR dial tcp 127.0.0.1:6379: connect: connection refused"; sleep 300'`);
    await container.until("journalctl -u shop | grep -q 'ERROR dial'");
    expect(withoutPressure(await overviewIn(container))).toMatchObject([
      {
        id: "service:redis-server.service",
        title: expect.stringContaining("enabled, but not running"),
        evidence: expect.arrayContaining([expect.stringContaining("Also: shop.service")]),
      },
    ]);
  });

  test("a user's unit is listed, shown and restarted", async () => {
    await container.sh(`loginctl enable-linger plain; systemctl start user@$(id -u plain)
      systemd-run -q --user -M plain@ -u notes sleep 300`);
    expect(await cli("service_status", { name: "notes" })).toMatch(
      /^plain:notes.service: active[\s\S]*user: plain/,
    );
    expect(await control("plain:notes", "restart")).toMatch(/^Restarted notes.service/);
  });
});
