import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import type { CommandResult } from "../../src/shell/command.ts";
import { lacksContainers, startContainer } from "../support/container.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";

/** Everyday commands, cut down to the figures that stay put. Each must answer as it does outside, with no note. */
const TRUE_INSIDE = [
  "who",
  "w -h | awk '{ print $1, $2, $3 }'",
  "uptime | grep -o '[0-9]* user'",
  "users",
  "last -w | awk 'NF { print $1 }'",
  "lastlog -u plain",
  "id",
  "id plain; groups plain",
  "getent passwd plain; getent group sudo",
  "hostname",
  "hostname -f",
  "hostname -I; echo",
  "uname -a",
  "cat /etc/os-release",
  "date +%Y%Z",
  "locale",
  "nproc",
  "lscpu | grep -E '^(Architecture|CPU.s.:)'",
  "free -m | awk '{ print $1, $2 }'",
  "vmstat -s | grep 'total memory'",
  "swapon --show; cat /proc/swaps",
  "df --output=source,fstype,size,target",
  "df -i --output=itotal,target /run 2>&1",
  "du -sh /etc/nginx",
  "findmnt -no TARGET,FSTYPE",
  "mount | wc -l",
  "lsblk -no NAME,TYPE; echo",
  "ps -C nginx -o pid,user,args",
  "ps aux | grep -c '[n]ginx:'",
  "pgrep -a nginx",
  "pidof nginx",
  "top -bn1 | grep -c nginx",
  "ss -ltn",
  "ss -Hlx | wc -l",
  "ip address",
  "ip route show table all",
  "ip -br link; ip neigh",
  "sysctl vm.swappiness net.ipv4.ip_forward",
  "ipcs -l | head -5",
  "journalctl -u nginx -o cat",
  "journalctl --list-boots | wc -l",
  "dpkg -l nginx",
  "dpkg -S /usr/sbin/nginx",
  "dpkg --verify procps; dpkg --audit; echo",
  "apt list --installed 2>/dev/null | grep ^nginx",
  "apt-cache policy nginx",
  "apt-mark showhold; apt-mark showmanual | head -3",
  "update-alternatives --display pager",
  "ldconfig -p | grep libc.so",
  "ldd /usr/sbin/nginx | cut -d'(' -f1",
  "nginx -v 2>&1",
  "ls -lA /etc/nginx",
  "stat -c '%U %a %s' /etc/shadow",
  "namei -l /var/log/nginx",
  "find /etc/nginx -name '*.conf' | sort",
  "find / -name nginx.conf",
  "grep -r worker_processes /etc/nginx",
  "tail -n3 /var/log/dpkg.log",
  "tac /etc/hosts | sort | uniq -c",
  "tar cf - -C /etc nginx | sha256sum",
  "getent hosts localhost",
  "systemd-detect-virt",
  "lslocks -no TYPE | wc -l",
  "test -w /etc/hosts && echo writable || echo not",
];

/** These need what the sandbox withholds. Each must answer as it does outside, or say that the sandbox is the cause. */
const NOTED_INSIDE = [
  "service --status-all",
  "service nginx status | grep -c running",
  "/etc/init.d/nginx status >/dev/null 2>&1 || echo stopped",
  "systemctl is-active nginx 2>/dev/null || echo inactive",
  "systemctl --failed",
  "loginctl list-sessions",
  "hostnamectl hostname",
  "timedatectl show -p Timezone",
  "systemd-analyze time | cut -c1-7",
  "nginx -t",
  "nginx -T 2>&1 | tail -1",
  "ss -ltnp",
  "ls -l /proc/$(cat /run/nginx.pid)/fd | wc -l",
  "readlink /proc/1/exe",
  "pmap 1 | wc -l",
  "ischroot; echo $?",
  "start-stop-daemon --status --exec /usr/sbin/nginx; echo $?",
  "lsns -no TYPE | wc -l",
  "blkid; echo",
  "dmesg | head -1",
  "sudo -n true",
  "su plain -c id",
  "visudo -c",
  "pwck -r",
  "chage -l plain",
  "passwd -S plain",
  "getent shadow plain | wc -l",
  "apt-get check",
  "ulimit -d",
  "env | wc -l",
];

const SESSION =
  "[7] [00001] [ts/0] [plain] [null] [192.0.2.7] [192.0.2.7] [2024-01-01T10:00:00,000000+00:00]";

describe.skipIf(lacksContainers())("the sandbox on a host with systemd", () => {
  let host: Awaited<ReturnType<typeof startContainer>>;
  beforeAll(async () => {
    host = await startContainer();
    await host.sh("usermod -aG systemd-journal plain; echo a line of ours | systemd-cat -t probe");
    await host.until("journalctl -t probe | grep -q ours");
  });
  afterAll(() => host?.stop());

  describe.each(["root", "plain"])("as %s", (user) => {
    const sh = (command: string) => host.call("run_readonly_command", { command }, { user });

    it("reads the journal", async () => {
      expect((await sh("journalctl -t probe -o cat")).trim()).toBe("Exit status 0\na line of ours");
    });

    it("cannot reach the service manager, and names the tools that can", async () => {
      expect(await sh("systemctl start nginx; echo $?")).toMatch(/service_status.*control_service/);
      expect((await host.run(["systemctl", "is-active", "nginx"])).stdout).toBe("inactive\n");
    });

    it("reads neither the shadow file nor another process's environment", async () => {
      expect((await sh("cat /etc/shadow /proc/1/environ; true")).match(/Permission denied/g)).toHaveLength(2);
    });
  });

  describe("beside a running nginx and a session", () => {
    beforeAll(() =>
      host.sh(`systemctl start nginx; echo '${SESSION}' | utmpdump -r | tee -a /var/log/wtmp >>/run/utmp`),
    );

    /** A server that a real client has started, and whose questions it answers with yes. */
    async function connect(argv: string[], user = "root") {
      const { call } = await connectClient(host.commandLine([...argv, "--structured"], { user }), {
        onQuestion: () => YES,
      });
      return async (command: string, tool = "run_readonly_command") =>
        (await call(tool, { command, timeout: 120 })).structuredContent as CommandResult;
    }

    it.each(["root", "plain"])(
      "answers everyday commands truly, or says why not, as %s",
      async (user) => {
        const sh = await connect(["hostlamp", "mcp"], user);
        for (const command of [...TRUE_INSIDE, ...NOTED_INSIDE]) {
          const { exitCode, stdout, notes } = await sh(command);
          const outside = await host.run(["bash", "-c", command], { user });
          const isNoted = notes.some((note) => note.startsWith("The sandbox"));
          if (
            isNoted &&
            (NOTED_INSIDE.includes(command) ||
              (user === "plain" && outside.exitCode !== 0 && !command.startsWith("find")))
          )
            continue;
          // What a walk may not list in /proc sets its status.
          const status = command.startsWith("find / ") ? exitCode : outside.exitCode;
          expect
            .soft({ exitCode, stdout, notes }, command)
            .toEqual({ exitCode: status, stdout: outside.stdout, notes: [] });
        }
        expect((await sh("who")).stdout).toContain("192.0.2.7");
      },
      300_000,
    );

    it("lets a hungry command die, and never the service that shares its cgroup", async () => {
      await host.sh(`
        printf '[Slice]\\nMemoryMax=1G\\nMemorySwapMax=0\\n' >/run/systemd/system/tight.slice
        systemctl daemon-reload
        systemd-run --slice=tight --unit=database node -e 'globalThis.held = Buffer.alloc(520 * 2 ** 20, 1); fs.writeFileSync("/run/held", ""); setTimeout(() => {}, 300000)'`);
      onTestFinished(async () => void (await host.run(["systemctl", "stop", "database"])));
      await host.until("test -e /run/held");
      const sh = await connect(["systemd-run", "--quiet", "--scope", "--slice=tight", "hostlamp", "mcp"]);
      for (const command of [
        "head -c 480M /dev/zero | tail -n1 >/dev/null",
        "for i in 1 2 3 4 5 6; do (head -c 100M /dev/zero; sleep 20) | tail -n1 >/dev/null & done; wait",
      ]) {
        const { exitCode, notes } = await sh(command);
        expect(exitCode, command).not.toBe(0);
        expect(notes.join(), command).toMatch(/The sandbox .*memory/);
        expect(await host.sh("systemctl is-active database")).toBe("active\n");
      }
      expect((await sh("head -c 20M /dev/zero | tail -n1 | wc -c")).stdout).toBe("20971520\n");
    });

    it("says that administration may be misled while a file is protected", async () => {
      const sh = await connect(["hostlamp", "mcp", "--protect", "/etc/hostname"]);
      for (const command of [
        "ischroot",
        "start-stop-daemon --status --exec /usr/sbin/nginx",
        "cat /etc/hostname",
      ]) {
        expect((await sh(command, "execute_command")).notes.join(), command).toContain("can lift that");
      }
      expect((await sh("systemctl reload nginx", "execute_command")).exitCode).toBe(0);
      // Also in a container, which has no /dev/fuse.
      expect((await host.run(["hostlamp", "doctor"])).stdout).toContain("by a private mount namespace");
    });
  });
});
