import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type As, type Container, lacksContainers, startContainer } from "../support/container.ts";
import { freshContainer, overviewIn, withoutPressure } from "./inside.ts";

const PLAIN = { user: "plain" };

const UNITS = `cd /etc/systemd/system
  unit() { name=$1; shift; printf '%s\\n' [Service] "$@" [Install] WantedBy=multi-user.target > $name.service; }
  unit web 'ExecStart=/usr/local/bin/node -e "setInterval(() => {}, 1000)"' 'ExecReload=/bin/sh -c "echo bad config; exit 1"'
  unit broken 'ExecStart=/bin/sh -c "echo cannot reach the database; exit 3"'
  unit late 'ExecStart=/bin/sh -c "sleep 1; echo giving up; exit 4"'
  unit looping 'ExecStart=/bin/sh -c "sleep 0.6; exit 5"' Restart=always RestartSec=0
  unit job Type=oneshot ExecStart=/bin/true
  unit picky ExecStart=/bin/true [Unit] ConditionPathExists=/nowhere
  unit idle 'ExecStart=/bin/sleep 900'
  ln -s /dev/null hidden.service
  printf '[Timer]\\nOnActiveSec=2h\\n' > job.timer
  systemctl start web broken job.timer`;

describe.skipIf(lacksContainers())("with a real systemd", () => {
  let container: Container;
  beforeAll(async () => {
    container = await startContainer();
    await container.sh(UNITS);
    await container.until("systemctl -q is-failed broken; journalctl --sync");
  });
  afterAll(() => container?.stop());

  async function cli(tool: string, args: object, flags: string[] = [], as?: As) {
    const { stdout, stderr } = await container.run(
      ["hostlamp", "call", tool, JSON.stringify(args), ...flags],
      as,
    );
    return stdout + stderr;
  }
  const control = (name: string, action: string, as?: As) =>
    cli("control_service", { name, action }, ["--approval", "client"], as);

  const failLate = () => container.sh("systemctl start --wait late || true; journalctl --sync");

  test("lists failed units with their status and last words, running ones and timers", async () => {
    const text = await container.call("service_status");
    expect(text).toMatch(
      /^Failed \(1\):\nbroken.service: failed since .*: exit status 3\n.* cannot reach the database\nRunning/,
    );
    expect(text).toMatch(/Running \(\d+\): .*web.service/);
    expect(text).not.toContain("WARNING");
    const { timers } = JSON.parse(await cli("service_status", {}, ["--json"]));
    const { next } = timers.find(({ name }: { name: string }) => name === "job.timer");
    expect((Date.parse(next) - Date.now()) / 3_600_000).toBeCloseTo(2, 0);
  });

  test("takes state and pid from systemd, though no process bears the name", async () => {
    const pid = (await container.sh("systemctl show -P MainPID web")).trim();
    expect(await container.call("service_status", { name: "web" })).toMatch(
      new RegExp(`active \\(running\\).*\nmain pid ${pid};`),
    );
  });

  test("reads a unit whose command spans lines, and masks the credentials in a long log line", async () => {
    const url = "postgres://app:Zq8vN2xLk4Tp9Rw7@db/shop";
    await container.sh(
      `systemd-run -u script --wait sh -c 'echo ${"x ".repeat(97)}${url}\n\nexit 6' || true; journalctl --sync`,
    );
    const text = await container.call("service_status", { name: "script" });
    await container.sh("systemctl reset-failed script");
    expect(text).toMatch(/^script.service: failed.*\ncause: exit status 6/);
    expect(text).not.toContain("Zq8v");
  });

  test("times are the host's, whatever its zone", async () => {
    const since = async (zone: string) =>
      JSON.parse(await container.sh(`TZ=${zone} hostlamp call service_status --name web --json`)).service
        .since;
    expect(await since("Asia/Kolkata")).toBe(await since("UTC"));
  });

  test.for([
    ["Nginx", /Did you mean nginx.service/],
    ["journald", /Did you mean systemd-journald.service/],
    ["--all", /not the name of one unit/],
    ["web*", /not the name of one unit/],
    ["web broken", /not the name of one unit/],
  ] as const)("refuses the name %j", async ([name, expected]) => {
    expect(await cli("service_status", { name })).toMatch(expected);
    expect(await control(name, "stop")).toMatch(expected);
  });

  test("does nothing before a person approves", async () => {
    expect(await cli("control_service", { name: "web", action: "stop" })).toMatch(
      /Confirmation required[\s\S]*\nsystemctl stop web.service\n/,
    );
    expect(await container.sh("systemctl is-active web")).toBe("active\n");
  });

  test.for([
    ["web", "restart", /^Restarted web.service. It stayed up/],
    ["web", "reload", /^FAILED to reload[\s\S]*active \(running\)[\s\S]*bad config/],
    ["late", "start", /^FAILED to start late.service: it did not stay up: exit status 4[\s\S]*giving up/],
    ["looping", "start", /^FAILED to start looping.service: it did not stay up/],
    ["looping", "stop", /^Stopped looping.service/],
    ["job", "start", /^job.service finished with no error/],
    ["picky", "start", /^FAILED.*Condition/],
    ["idle", "enable", /^idle.service is now enabled.*inactive/],
    ["idle", "disable", /^idle.service is now disabled/],
    ["idle", "reload", /cannot reload. Use restart/],
    ["hidden", "start", /is masked/],
    ["job.timer", "enable", /cannot be enabled/],
  ] as const)("%s: %s", async ([name, action, expected]) => {
    expect(await control(name, action)).toMatch(expected);
  });

  test("a restart takes up a corrected unit file", async () => {
    await container.sh("sed -i 's/exit 3/sleep 900/' /etc/systemd/system/broken.service");
    expect(await cli("control_service", { name: "broken", action: "restart" })).toContain(
      "systemctl daemon-reload\nsystemctl restart broken.service",
    );
    expect(await control("broken", "restart")).toContain("It stayed up");
  });

  test("recent_changes has the restarts and the edit, but not the starts of the boot", async () => {
    await container.sh("systemctl restart web; touch /etc/systemd/system/broken.service; journalctl --sync");
    const text = await container.call("recent_changes", { since: "1h" });
    expect(text).toMatch(/ web.service .*restarted/);
    expect(text).toContain("/etc/systemd/system/broken.service");
    expect(text).not.toContain("dbus.service");
  });

  test("shows no log lines where the logs are outside the roots or protected", async () => {
    await failLate();
    for (const flags of [
      ["--root", "/srv"],
      ["--protect", "/var/log/journal"],
    ]) {
      for (const [tool, args] of [
        ["service_status", { name: "late" }],
        ["service_status", {}],
        ["host_overview", {}],
      ] as const) {
        const text = await cli(tool, args, flags);
        expect(text).toContain("exit status 4");
        expect(text).not.toMatch(/\d giving up/);
      }
    }
  });

  test("without root, says what is closed", async () => {
    await failLate();
    expect(await container.call("service_status", { name: "late" }, PLAIN)).toMatch(
      /exit status 4[\s\S]*systemd-journal group/,
    );
    expect(await container.call("host_overview", {}, PLAIN)).toMatch(
      /late.service has failed[\s\S]*Could not check open files[\s\S]*systemd-journal group/,
    );
  });

  test("without the docker group, says that containers are hidden", async () => {
    await container.sh(`install -m 660 /dev/null /run/docker.sock
      printf '#!/bin/sh\necho permission denied >&2; exit 1' > /usr/local/bin/docker; chmod 755 /usr/local/bin/docker`);
    const text = await container.call("service_status", {}, PLAIN);
    await container.sh("rm /run/docker.sock");
    expect(text).toContain("Could not see docker containers: this account is not in the docker group");
  });

  test("without root, actions need the sudo setting and a sudoers rule", async () => {
    expect(await control("web", "stop", PLAIN)).toContain("sudo = true");
    await container.sh(
      "mkdir -p ~/.config/hostlamp; echo 'sudo = true' > ~/.config/hostlamp/config.toml",
      PLAIN,
    );
    expect(await cli("control_service", { name: "web", action: "stop" }, [], PLAIN)).toContain(
      "\nsudo -n systemctl stop web.service\n",
    );
    expect(await control("web", "stop", PLAIN)).toMatch(/password is required.*NOPASSWD/);
    await container.sh(
      "echo 'plain ALL=NOPASSWD: /usr/bin/systemctl stop web.service' > /etc/sudoers.d/plain",
    );
    expect(await control("web", "stop", PLAIN)).toMatch(/^Stopped web.service/);
  });
});

describe.skipIf(lacksContainers())("hostlamp status", () => {
  test("is short and calm on a healthy host, with or without root", async () => {
    const container = await freshContainer();
    await container.sh("systemctl start nginx; mkdir /mnt/view; mount --bind -o ro /etc /mnt/view");
    for (const as of [undefined, PLAIN]) {
      const overview = await overviewIn(container, as);
      expect(withoutPressure(overview)).toEqual([]);
      expect(JSON.stringify({ ...overview, findings: [], checked: [] }).length).toBeLessThan(700);
    }
  });

  test("exits with 1 for a warning and 2 when critical, and its hint runs as pasted", async () => {
    const container = await freshContainer();
    await container.sh("touch /run/reboot-required");
    expect((await container.run(["hostlamp", "status"])).exitCode).toBe(1);
    await container.sh("systemd-run -u doomed --wait sh -c 'exit 7' || true");
    const { exitCode, stdout } = await container.run(["hostlamp", "status"]);
    expect([exitCode, stdout.includes("\x1b")]).toEqual([2, false]);
    expect(await container.sh(/next: (.*)/.exec(stdout)?.[1] ?? "false")).toContain("exit status 7");
    expect((await container.run(["script", "-qc", "hostlamp status", "/dev/null"])).stdout).toContain(
      "\x1b[31m",
    );
  });

  test("quotes a Node program's error, not the source and the fields around it", async () => {
    const container = await freshContainer();
    await container.sh(`systemctl start nginx
      systemd-run --unit api --wait node -e 'net.createServer().listen(80, "127.0.0.1")' || true`);
    await container.until("journalctl -u api | grep -q 'Node.js v'");
    expect(withoutPressure(await overviewIn(container))).toMatchObject([
      {
        evidence: [expect.stringContaining("EADDRINUSE"), expect.stringMatching(/:80 is in use by nginx/)],
        next: { arguments: { port: 80 } },
      },
    ]);
  });

  test("quotes a Go program's panic, not its frames", async () => {
    const container = await freshContainer();
    await container.sh(String.raw`printf 'panic: no till\n\ngoroutine 1 [running]:\n' > /root/crash
      for n in $(seq 20); do printf 'main.(*Shop).step%s(0x0)\n\t/src/shop.go:%s +0x1d\n' $n $n; done >> /root/crash
      systemd-run --unit shop --wait sh -c 'cat /root/crash; sleep 1; exit 2' || true`);
    await container.until("journalctl -u shop | grep -q 'Failed with'");
    expect(withoutPressure(await overviewIn(container))).toMatchObject([
      {
        evidence: [
          expect.stringContaining("panic: no till"),
          expect.stringContaining("/root/crash was changed"),
        ],
      },
    ]);
  });

  test("stays within 4 KB when a hundred units have failed", async () => {
    const container = await freshContainer();
    await container.sh(
      "for n in $(seq 100); do systemd-run -q -u job$n sh -c 'seq -s error 500; exit 1'; done",
    );
    await container.until("[ $(systemctl --failed --no-legend | wc -l) = 100 ]");
    for (const tool of ["host_overview", "service_status"]) {
      const text = await container.call(tool);
      expect(text).toMatch(/10\d problems|Failed \(100\)/);
      expect(Buffer.byteLength(text)).toBeLessThan(4096);
    }
  });
});
