import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { withoutPressure } from "./inside.ts";
import { approvedIn, HELPERS, LAB_PACKAGES, NETWORK } from "./network-lab.ts";

/** What is planted, what is asked, what one finding must then say, and how it is cleared. */
type Case = [name: string, plant: string, about: string, cause: RegExp, clear: string];

const job = (line: string) => `printf '%s\\n' '${line}' > /etc/cron.d/job`;
const NO_JOB = "rm -f /etc/cron.d/job* /opt/job* /usr/local/bin/pack";
const mount = (line: string) => `cp /etc/fstab /tmp/fstab; echo '${line}' >> /etc/fstab`;
const NO_MOUNT = "cp /tmp/fstab /etc/fstab";
const NO_RULES = "nft flush ruleset; systemctl stop dash";

// biome-ignore format: a table
const CASES: Case[] = [
  ["a cron file with a dot", "echo '0 3 * * * root true' > /etc/cron.d/job.sh", "", /ignores \/etc\/cron.d\/job.sh.*dot/, NO_JOB],
  ["a cron file that others may write", `${job("0 3 * * * root true")}; chmod 666 /etc/cron.d/job`, "", /ignores.*mode 666/, NO_JOB],
  ["a cron line with no user", job("0 3 * * * rsync -a a b"), "", /no account rsync/, NO_JOB],
  ["a bare % in a job", job("0 3 * * * root tar cf /tmp/$(date +%F).tar /etc"), "", /job:1 cannot run.*unescaped %/, NO_JOB],
  ["a script that is not executable", `echo true > /opt/job; ${job("0 3 * * * root flock -n /tmp/l /opt/job")}`, "", /execute \/opt\/job.*644/, NO_JOB],
  ["a script that needs a login's PATH", `script /usr/local/bin/pack ''; script /opt/job '#!/bin/sh\\npack all\\n'; ${job("0 3 * * * root /opt/job")}`, "", /pack is not found: it is \/usr\/local\/bin\/pack/, NO_JOB],
  ["a job whose log cannot be written", "echo '0 3 * * * date >> /var/log/date.log 2>&1' | crontab -u plain -", "", /plain has no permission to write to \/var\/log/, "crontab -u plain -r"],
  ["a script whose interpreter cron cannot find", `script /opt/job '#!/usr/bin/env node\\n'; ${job("0 3 * * * root /opt/job")}`, "", /node is not found: it is \/usr\/local\/bin\/node/, NO_JOB],
  ["a daily script with CRLF", "script /etc/cron.daily/job '#!/bin/sh\\r\\ntrue\\r\\n'", "", /cron.daily\/job.*CRLF/, "rm /etc/cron.daily/job"],
  ["a job of an expired account", "useradd -m -e 2020-01-01 temp; echo '0 3 * * * date' | crontab -u temp -", "", /temp expired on 2020-01-01/, "crontab -u temp -r; userdel temp"],
  ["cron is stopped", `${job("0 3 * * * root true")}; systemctl stop cron`, "", /cron is not running/, `${NO_JOB}; systemctl start cron`],
  ["a timer that is enabled, not started", "timer report OnCalendar=daily ''; systemctl -q enable report.timer", "", /report.timer will not fire.*not started/, "no_timer report"],
  ["a timer with no first run", "timer sweep OnUnitActiveSec=1h ''; systemctl start sweep.timer", "", /sweep.timer will not fire.*OnBootSec/, "no_timer sweep"],
  ["a log in a folder that logrotate distrusts", "install -d -m 777 /var/log/app; echo x > /var/log/app/a.log; printf '/var/log/app/*.log {\\ndaily\\n}\\n' > /etc/logrotate.d/app", "", /\/var\/log\/app\/a.log.*insecure permissions/, "rm /etc/logrotate.d/app"],
  ["a half-configured package", "package agent '' false", "", /agent is half-configured/, "dpkg -P agent"],
  ["a package without its dependency", "package viewer 'Depends: libgone\\n' true", "", /viewer depends on libgone/, "dpkg -P viewer"],
  ["a held lock", `systemd-run -q --collect --unit=upgrader python3 -c "import fcntl,time; f=open('/var/lib/dpkg/lock-frontend','w'); fcntl.lockf(f,fcntl.LOCK_EX); time.sleep(60)"; for try in $(seq 100); do grep -q POSIX /proc/locks && break; sleep 0.1; done`, "apt will not run", /locked by python3 .*upgrader/, "systemctl stop upgrader"],
  ["a malformed source", "echo 'deb nonsense' > /etc/apt/sources.list.d/x.list", "apt update fails", /Malformed.*x\.list/, "rm /etc/apt/sources.list.d/x.list"],
  ["a disk that is gone", mount("UUID=0b1c2d3e-dead /mnt/data ext4 defaults 0 2"), "", /emergency mode.*\/mnt\/data.*no disk has UUID=0b1c2d3e/, NO_MOUNT],
  ["a misspelt mount option", mount("tmpfs /srv/empty tmpfs defualts 0 0"), "", /emergency mode.*"defualts"/, NO_MOUNT],
  ["a home that anyone may write", "person ann; chmod 777 /home/ann; refused ann", "", /\/home\/ann.*777/, "chmod 755 /home/ann; login ann"],
  ["a key that was wrapped", "person bob; fold -w 60 /root/key.pub > /home/bob/.ssh/authorized_keys; refused bob", "bob cannot ssh in", /authorized_keys:1 is no whole public key/, "userdel bob"],
  ["an account that sshd leaves out", "person cat; echo AllowUsers ann > /etc/ssh/sshd_config.d/only.conf; systemctl restart ssh; refused cat", "", /not allow cat.*only.conf:1: AllowUsers ann/, "userdel cat; rm /etc/ssh/sshd_config.d/only.conf; systemctl restart ssh"],
  ["an expired account", "person dan; chage -E 2020-01-01 dan; refused dan", "dan cannot log in", /dan expired on 2020-01-01/, "userdel -f dan"],
  ["a shell that is not installed", "person eve; usermod -s /bin/zsh eve 2> /dev/null; refused eve", "", /\/bin\/zsh does not exist/, "userdel eve"],
  ["an account whose shell is nologin", "person fay; usermod -s /usr/sbin/nologin fay; refused fay", "fay is thrown out", /its shell in \/etc\/passwd is \/usr\/sbin\/nologin/, "userdel -f fay"],
  ["an expired certificate", "certificate git.lan -1; tls_site git.lan", "", /git.lan expired.*git.lan.crt, used by nginx/, "no_site"],
  ["a renewed certificate that is not served", "certificate git.lan -1; tls_site git.lan; certificate git.lan 90", "git.lan says that its certificate expired", /git.lan.crt holds a newer one.*reload/, "no_site"],
  ["a port that nftables drops", "serve dash 8108 127.0.0.1; nft 'add table inet lab; add chain inet lab in { type filter hook input priority 0; }; add rule inet lab in tcp dport { 8100-8110 } counter drop'", "port 8108 times out", /drops.*8100-8110 drop.*table inet lab/, NO_RULES],
  ["a port that only this host reaches", "serve dash 8108 0.0.0.0; iptables -A INPUT -i lo -j ACCEPT; iptables -A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT; iptables -A INPUT -p tcp --dport 22 -j ACCEPT; iptables -P INPUT DROP", "port 8108 times out", /drops port 8108 from other machines.*-P INPUT DROP/, NO_RULES],
  ["a service bound to loopback", "serve dash 8108 127.0.0.1", "my laptop cannot reach port 8108", /127.0.0.1:8108, which other machines cannot reach/, NO_RULES],
  ["a stale line in /etc/hosts", "serve dash 8108 127.0.0.1; cp /etc/hosts /tmp/hosts; echo 127.0.0.9 db.test >> /etc/hosts", "nothing reaches db.test:8108", /127.0.0.9:8108.*\/etc\/hosts line \d.*DNS's 10.9.0.80/, `cat /tmp/hosts > /etc/hosts; ${NO_RULES}`],
  ["a dead resolver", "echo nameserver 10.9.0.80 > /etc/resolv.conf", "names do not resolve", /nameserver 10.9.0.80 cannot be reached/, "echo nameserver 10.9.0.53 > /etc/resolv.conf"],
  ["no default route", "ip route del default", "there is no internet", /no default route/, "ip route add default via 10.9.0.1"],
  ["a banned address", "iptables -N f2b; iptables -A INPUT -p tcp --dport 22 -j f2b; for last in 5 6 7 8; do iptables -A f2b -s 10.9.0.$last -j REJECT; done", "ssh from 10.9.0.8 is refused", /rejects port 22 from 10.9.0.8.*-A f2b -s 10.9.0.8/, "nft flush ruleset"],
  ["a port that is closed going out", "iptables -A OUTPUT -p tcp --dport 5432 -j DROP", "the app cannot reach 10.9.0.80:5432", /drops connections to 10.9.0.80:5432.*-A OUTPUT/, "nft flush ruleset"],
  ["a certificate for another name", "certificate git.lan 90; tls_site git.lan", "https://code.lan:8443 gives a certificate warning", /covers code.lan.*for git.lan/, "no_site"],
  ["a slip in a sudo rule", "echo 'sam ALL=(ALL) NOPASWD: ALL' > /etc/sudoers.d/sam", "sudo fails for sam", /sudoers.d\/sam:1.*syntax error/, "rm /etc/sudoers.d/sam"],
  ["a dependency that was forced out", "package libpic '' true; package paint 'Depends: libpic\\n' true; dpkg -P --force-depends libpic 2> /dev/null", "apt install fails", /paint : Depends: libpic/, "dpkg -P paint"],
  ["a service that writes to its rotated log", "systemd-run -q --collect --unit=feed -p Type=exec -p StandardOutput=append:/var/log/feed.log sleep 60; mv /var/log/feed.log /var/log/feed.log.1", "the log is empty since it was rotated", /feed.service still writes to \/var\/log\/feed.log.1/, "systemctl stop feed"],
  ["a disk filled by a log", "mkdir -p /data; mount -t tmpfs -o size=8m data /data; mkdir /data/app; systemd-run -q --collect --unit=chatty sh -c 'exec > /data/app/debug.log; head -c 7900K /dev/zero; exec sleep 60'; for try in $(seq 100); do df /data | grep -q '9.%' && break; sleep 0.1; done", "", /\/data is 9\d% full.*file \/data\/app\/debug.log, written by .*chatty/, "systemctl stop chatty; umount /data"],
  ["a folder that takes the inodes", "mkdir -p /data; mount -t tmpfs -o size=8m,nr_inodes=500 data /data; mkdir -p /data/php/sessions; cd /data/php/sessions; touch $(seq 490)", "", /inodes.*490 files in \/data\/php\/sessions/, "umount /data"],
];

/** All of this is in order, and much of it looks like a fault. */
const NOISE = `
  systemctl start cron ssh
  script /opt/report '#!/bin/sh\\nif command -v zip; then\\n  zip\\nfi\\ndate\\n'
  printf '%s\\n' 'MAILTO=""' '0 3 * * * root cd /opt && ./report >> /var/log/report.log 2>&1' \\
    '0 4 * * * root test -x /opt/gone && /opt/gone' '0 5 * * * root date +\\%F > /tmp/day-$(date +\\%F)' > /etc/cron.d/fine
  echo 'done, 0 errors' > /var/log/report.log; echo nonsense > /etc/cron.d/old.bak
  echo 'UUID=0b1c2d3e /mnt/usb ext4 nofail,noatime 0 2' >> /etc/fstab
  timer paused OnCalendar=daily ''; timer tidy OnCalendar=daily ''; systemctl -q enable --now tidy.timer
  person sam; login sam
  for guess in root admin www-data backup plain; do refused $guess; done
`;

describe.skipIf(lacksContainers())("on real packages", () => {
  let container: Container;
  const sh = (script: string) => container.sh(HELPERS + script);

  async function findings(about: string): Promise<string[]> {
    const { stdout } = await container.run([
      "hostlamp",
      "call",
      "host_overview",
      JSON.stringify({ about }),
      "--json",
    ]);
    const found = withoutPressure(JSON.parse(stdout));
    if (process.env.SHOW_REPLIES) console.log(await container.call("host_overview", { about }));
    return found.map(({ title, evidence }) => [title, ...evidence].join(" | "));
  }

  beforeAll(async () => {
    container = await startContainer({}, LAB_PACKAGES);
    await sh(NETWORK + NOISE);
  }, 300_000);
  afterAll(() => container?.stop());

  test("ordinary noise is no finding, and with no question nothing is sent", async () => {
    expect(await findings("")).toEqual([]);
    expect(await sh("grep -c query /run/dns.log || true; cat /run/web.log")).toBe("0\n");
  });

  test.for(CASES)("%s", async ([, plant, about, cause, clear], { onTestFinished }) => {
    onTestFinished(async () => void (await sh(clear)));
    await sh(plant);
    expect(await findings(about)).toContainEqual(expect.stringMatching(cause));
  });

  test("asking about packages leaves apt's cache alone", async () => {
    await findings("apt is slow");
    expect(await sh("ls /var/cache/apt")).toBe("archives\n");
  });

  test("what is protected is not quoted", async () => {
    await sh(`echo '0 3 * * * root /opt/ZQX' > /etc/cron.d/private; echo 'ZQX {' > /etc/logrotate.d/private
      echo 'ZQX ALL' > /etc/sudoers.d/private; echo 'ZQX x' > /etc/apt/sources.list.d/private.list`);
    const call = ["hostlamp", "call", "host_overview", '{"about":"cron, sudo, apt and logrotate fail"}'];
    const paths = (await sh("ls /etc/*.d/private /etc/apt/*/private.list")).trim().split("\n");
    const open = (await container.run(call)).stdout;
    const closed = (await container.run([...call, ...paths.flatMap((path) => ["--protect", path])])).stdout;
    await sh(`rm ${paths.join(" ")}`);
    expect(open).toContain("ZQX");
    expect(closed).toMatch(/^Status/);
    expect(closed).not.toContain("ZQX");
  });

  test("recent_changes tells of accounts, sudo rights, keys and commands", async () => {
    await sh(`person zoe; usermod -aG sudo zoe; echo 'zoe ALL=(ALL) NOPASSWD: ALL' > /etc/sudoers.d/zoe
      echo 'toor:x:0:0::/root:/bin/sh' >> /etc/passwd; journalctl --sync`);
    await approvedIn(container, "execute_command", { command: "exit 3" });

    const reply = await container.call("recent_changes", { since: "1m" });
    if (process.env.SHOW_REPLIES) console.log(reply);
    expect(reply).toMatch(/account zoe joined the group sudo, which gives root's power/);
    expect(reply).toMatch(/exit 3 \(failed: exit status 3/);
    expect(reply).toMatch(/account toor was added with uid 0/);
    expect(reply).toMatch(/sudoers.d\/zoe .*NOPASSWD: ALL/);
    expect(reply).toMatch(/zoe\/.ssh\/authorized_keys .*1 ssh key.* laptop/);
  });
});
