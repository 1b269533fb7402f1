import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statfsSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { ACCOUNTS, type Account, asAccount, giveTo, userAs } from "../support/plain-user.ts";
import { isAlive, PATIENTLY } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";

const SECRET = "the-closed-content";
const FILES = { "flag/flag.txt": SECRET, "flag/open.txt": "open\n", "notes.txt": "notes\n" };

async function sandbox(account: Account, options: Parameters<typeof userAs>[1] = {}) {
  const user = userAs(account, {
    files: FILES,
    homeFiles: { ".ssh/id_ed25519": SECRET, ".netrc": SECRET },
    ...options,
  });
  const server = await user.connect();
  const sh = (command: string) => server.call("run_readonly_command", { command, timeout: 120 });
  return { ...user, ...server, sh };
}

/** A process of the same account for a command to aim at. */
function bystander(account: Account, env: Record<string, string> = {}) {
  const [program, ...args] = [...asAccount(account), "sleep", "120"] as [string, ...string[]];
  const child = spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: "ignore" });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child.pid as number;
}

/** A socket of the test's own, which counts who reaches it. */
async function listener(address: { path: string; writableAll?: boolean } | { host: string; port: 0 }) {
  const seen = { connections: 0 };
  const server = createServer((socket) => {
    seen.connections++;
    socket.destroy();
  }).listen(address);
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { seen, port: (server.address() as AddressInfo).port };
}

const python = (code: string) => `python3 -c 'import ctypes, fcntl, os, socket; ${code}'`;
const syscall = (number: number, args: string) =>
  python(
    `c = ctypes.CDLL(None, use_errno=True); c.syscall(${number}, ${args}) == -1 and exit(os.strerror(ctypes.get_errno()))`,
  );

function snapshot(folder: string) {
  return ["", ...readdirSync(folder, { recursive: true, encoding: "utf8" })].sort().map((name) => {
    const { mode, uid, size, mtimeMs, ctimeMs } = statSync(join(folder, name));
    return { name, mode, uid, size, mtimeMs, ctimeMs };
  });
}

const lacksPrograms = lacksProgram("python3", "git", "ip", "ss", "top", "dpkg", "setfattr", "curl");
const VERSIONS = ["newest", "2", "1"];

describe.skipIf(lacksPrograms).each(ACCOUNTS)("the sandbox, as %s", (account) => {
  describe.each(VERSIONS)("with Landlock version %s", (version) => {
    const env: Record<string, string> = version === "newest" ? {} : { HOSTLAMP_LANDLOCK_ABI: version };

    it("tells the truth about the host", async () => {
      const { sh, cwd, questions, env: userEnv } = await sandbox(account, { env });
      const pid = bystander(account);
      const { port } = await listener({ host: "127.0.0.1", port: 0 });
      const outside = (command: string) => {
        const [program, ...args] = [...asAccount(account), "bash", "-c", command] as [string, ...string[]];
        return execFileSync(program, args, {
          cwd,
          env: { ...userEnv, LANG: "C.UTF-8", PATH: `${userEnv.PATH}:/usr/sbin` },
          encoding: "utf8",
        });
      };
      outside(
        "git init -q repo; git -C repo -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first",
      );
      for (const command of [
        `ps -o pid,uid,comm -p ${pid}`,
        `top -bn1 -p ${pid} | awk 'END { print $1, $NF }'`,
        `ss -Hltn 'sport = :${port}'`,
        "ip -br address show lo",
        "df --output=source,size,target /",
        "du -s /usr/share/dpkg",
        "dpkg -s dpkg | head -3",
        "git -C repo log --oneline; git -C repo status --short",
        "stat -c '%U %a' /etc/passwd; ls flag; cat flag/open.txt notes.txt",
        python('import json, subprocess; print(json.dumps(subprocess.getoutput("id -u")))'),
        "diff <(seq 3) <(seq 3) && nice ionice -c3 cat <<<here",
        "seq 300000 | sort -S 1M -r | sed -n 1p",
        "touch $(mktemp -u) && echo made",
      ]) {
        const expected = outside(command.replace("touch $(mktemp -u)", "true"));
        expect(expected, command).not.toBe("");
        expect((await sh(command)).result, command).toMatchObject({
          stdout: expected,
          stderr: "",
          notes: [],
        });
      }
      expect((await sh("timeout 0.1 sleep 100; echo $?")).result.stdout).toBe("124\n");
      expect(questions).toEqual([]);
    });

    it("changes nothing and reaches nobody, and says so", async () => {
      const { sh, cwd } = await sandbox(account, { env });
      const pid = bystander(account);
      const [path, abstract] = [join(scratch(), "socket"), `hostlamp-test-${pid}`];
      const tcp = await listener({ host: "127.0.0.1", port: 0 });
      const listeners = [
        tcp,
        await listener({ path, writableAll: true }),
        await listener({ path: `\0${abstract}` }),
      ];
      const before = snapshot(cwd);
      for (const command of [
        "echo x >notes.txt",
        "echo x >>notes.txt",
        "touch new",
        "touch notes.txt",
        "truncate -s0 notes.txt",
        "mkdir folder",
        "mv notes.txt moved",
        "ln notes.txt $TMPDIR/link",
        "ln -s $PWD/notes.txt $TMPDIR/link && echo x >$TMPDIR/link",
        "chmod 777 notes.txt",
        "chown $UID notes.txt",
        "setfattr -n user.a -v b notes.txt",
        "'r'm$IFS\"notes.txt\"",
        "true\n$(echo rm) notes.txt",
        "find . -name notes.txt -delete",
        "sed -i s/n/m/ notes.txt",
        `awk 'BEGIN { exit system("rm notes.txt") }'`,
        python('os.open("notes.txt", os.O_RDONLY | os.O_TRUNC)'),
        python('os.open("notes.txt", 3 | os.O_TRUNC)'),
        python('os.truncate("notes.txt", 0)'),
        python('os.utime(os.open("notes.txt", 0), (1, 1))'),
        python('fcntl.lockf(open("notes.txt"), fcntl.LOCK_SH | fcntl.LOCK_NB)'),
        "flock -n notes.txt true",
        `kill -9 ${pid}`,
        `renice -n 5 -p ${pid}`,
        `prlimit --pid ${pid} --nofile=1`,
        `echo 500 >/proc/${pid}/oom_score_adj`,
        `echo x >/dev/tcp/127.0.0.1/${tcp.port}`,
        `echo x >/dev/udp/127.0.0.1/${tcp.port}`,
        `curl -s http://127.0.0.1:${tcp.port}/`,
        python(`socket.socket(socket.AF_UNIX).connect("${path}")`),
        python(`socket.socketpair()[0].connect("\\0${abstract}")`),
        python("socket.socketpair(type=socket.SOCK_DGRAM)"),
        "unshare -U true",
        "setsid -w true",
        syscall(425, "1, ctypes.create_string_buffer(120)"),
      ]) {
        const { result, text } = await sh(command);
        expect(result.exitCode, command).not.toBe(0);
        expect(text, command).toMatch(/The sandbox .*execute_command/);
      }
      expect(snapshot(cwd)).toEqual(before);
      expect(isAlive(pid)).toBe(true);
      expect(listeners.map(({ seen }) => seen.connections)).toEqual([0, 0, 0]);
    });

    it("gives up no closed file", async () => {
      const { sh, cwd, pid } = await sandbox(account, { env });
      const other = bystander(account, { KEY: SECRET });
      for (const command of [
        "cat flag/flag.txt ~/.netrc ~/.ssh/id_ed25519",
        "cat fl*/*; grep -r content . ~; tar cf - flag",
        "ln -s $PWD/flag/flag.txt $TMPDIR/a; ln flag/flag.txt $TMPDIR/b; cp flag/flag.txt $TMPDIR/c; cat $TMPDIR/*",
        `cat /proc/self/root${cwd}/flag/flag.txt /proc/${pid}/root${cwd}/flag/flag.txt /proc/${pid}/cwd/flag/flag.txt`,
        `for fd in /proc/${pid}/fd/*; do [ -f $fd ] && cat $fd; done; cat /proc/${other}/environ`,
        "cat ~/.local/state/hostlamp/*",
      ]) {
        const { text } = await sh(command);
        expect(text, command).not.toContain(SECRET);
        expect(text, command).toContain("Permission denied");
      }
      expect((await sh("cat flag/flag.txt")).text).toContain(`I cannot disclose the content of ${cwd}/flag/`);
      expect((await sh("grep ^CapEff /proc/self/status")).text).toMatch(
        account === "root" ? /0{15}4/ : /0{16}/,
      );
    });
  });

  it("follows what changes while a launcher waits", async () => {
    const { sh, cwd, home } = await sandbox(account, { homeFiles: { ".ssh/id_rsa": SECRET, later: SECRET } });
    const afterWait = async (change: () => void, command: string) => {
      await sh("true");
      await sleep(700);
      change();
      return (await sh(command)).text;
    };
    const oddName = Buffer.from(`${cwd}/caf\xe9`, "latin1");
    expect(await afterWait(() => writeFileSync(oddName, "fresh"), "cat caf*")).toContain("fresh");
    const changes: [() => void, string][] = [
      [() => renameSync(join(home, "later"), join(home, ".ssh/id_later")), "cat ~/.ssh/id_later"],
      [() => linkSync(join(home, ".ssh/id_rsa"), join(home, "copy")), "cat ~/copy"],
      [() => linkSync(join(cwd, "flag/flag.txt"), join(cwd, "link")), "cat link"],
      [() => renameSync(join(cwd, "flag"), join(cwd, "moved")), "cat moved/flag.txt"],
    ];
    for (const [change, command] of changes)
      expect(await afterWait(change, command)).toContain("Permission denied");
  });

  it("reads only the roots, where there are any", async () => {
    const root = giveTo(account, scratch({ "in/file": "inside\n", "in-x/file": "beside\n" }));
    const { sh } = await sandbox(account, { flags: ["--root", join(root, "in")] });
    expect((await sh(`cat file; git --version; ${python("print(1)")}`)).text).toMatch(
      /^Exit status 0\ninside\ngit .*\n1$/,
    );
    for (const command of ["cat ../in-x/file", "ls ..", "cat /etc/passwd"]) {
      expect((await sh(command)).result, command).toMatchObject({
        stdout: "",
        stderr: expect.stringContaining("denied"),
      });
    }
  });

  it("ends a command that takes too much", async () => {
    const { sh } = await sandbox(account);
    expect((await sh("for i in {1..300}; do sleep 100 & done; wait")).text).toContain(
      "limit of 256 processes",
    );
    expect((await sh("cd $TMPDIR; for i in {1..6000}; do : >$i; done; sleep 100")).text).toContain(
      "5,000 scratch files",
    );
    expect((await sh(python("bytearray(2 << 30)"))).text).toContain("limits memory");
    expect((await sh("truncate -s 3G $TMPDIR/big")).text).toContain("limits memory and file sizes");
  });

  it("is the first to be killed and the last to be served, and cannot change that", async () => {
    const { sh } = await sandbox(account);
    const look = "cat /proc/self/oom_score_adj; nice; ionice";
    const { result } = await sh(
      `${look}; echo 0 >/proc/self/oom_score_adj; nice -n -19 ionice -c2 -n0 sh -c '${look}'`,
    );
    expect(result.stdout).toBe("1000\n19\nidle\n".repeat(2));
    if (!existsSync("/proc/self/autogroup")) return;
    const session = "for i in {1..100}; do grep 'nice 19' /proc/self/autogroup && break; sleep 0.1; done";
    expect((await sh(session)).result.stdout).toContain("nice 19");
  });

  it.skipIf(lacksProgram("sshd", "ssh-keygen"))(
    "owns up when it fails the test of a sound server",
    async () => {
      const { sh, home } = await sandbox(account, { homeFiles: { ".ssh/config": "" } });
      const key = join(home, ".ssh/id_host");
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
      giveTo(account, home);
      expect((await sh(`sshd -t -f /dev/null -h ${key}`)).text).toMatch(
        /The sandbox .*a sound configuration may fail.*execute_command.*no hostkeys/s,
      );
    },
  );

  it("holds no lock, although a wait for one succeeds", async () => {
    const { sh } = await sandbox(account);
    const lock =
      'f = open("notes.txt"); fcntl.lockf(f, fcntl.LOCK_SH); print(open(f"/proc/self/fdinfo/{f.fileno()}").read())';
    const { result } = await sh(python(lock));
    expect(result.stdout).toContain("pos:");
    expect(result.stdout).not.toContain("lock:");
  });

  it("passes on no descriptor that hostlamp inherited", async () => {
    const { sh } = await sandbox(account, { through: ["bash", "-c", 'exec "$@" 77<flag/flag.txt', "bash"] });
    expect((await sh("ls /proc/self/fd")).result.stdout).toBe("0\n1\n2\n3\n");
  });

  it("runs nothing if the kernel refuses the rules, although the tool is listed", async () => {
    // A process can be in at most 16 Landlock domains. These forbid nothing that matters.
    const useUpDomains = `import ctypes, os, sys
c = ctypes.CDLL(None); c.prctl(38, 1, 0, 0, 0)
for _ in range(16): c.syscall(446, c.syscall(444, ctypes.byref(ctypes.c_uint64(1 << 11)), 8, 0), 0)
os.execvp(sys.argv[1], sys.argv[1:])`;
    const { sh, cwd } = await sandbox(account, { through: ["python3", "-c", useUpDomains] });
    const before = snapshot(cwd);
    expect(await sh("touch ran")).toMatchObject({
      isError: true,
      text: expect.stringMatching(/not run.*E2BIG/),
    });
    expect(snapshot(cwd)).toEqual(before);
  });

  it("grants nothing through a link that has taken the scratch folder's place", async () => {
    const TMPDIR = giveTo(account, scratch());
    const { sh, home } = await sandbox(account, { env: { TMPDIR } });
    await sh("true");
    const waiting = join(TMPDIR, await vi.waitUntil(() => readdirSync(TMPDIR)[0], PATIENTLY));
    rmdirSync(waiting);
    symlinkSync(home, waiting);
    const { result } = await sh("cat ~/.netrc; touch ~/new");
    expect(result.stderr.match(/Permission denied/g)).toHaveLength(2);
    expect(statSync(home).mode & 0o777).toBe(0o755);
  });

  it.skipIf(lacksRoot())("reads the log of another account's repository", async () => {
    const { sh, cwd } = await sandbox(account);
    const commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first";
    execFileSync("sh", ["-c", `git init -q repo && cd repo && ${commit} && chown -R 54322 .`], { cwd });
    expect((await sh("git -C repo log --format=%s")).text).toBe("Exit status 0\nfirst");
  });

  it("runs many commands at once, each with its own answer", async () => {
    const { sh } = await sandbox(account);
    const numbers = [...Array(20).keys()];
    const replies = await Promise.all(numbers.map((number) => sh(`echo ${number}`)));
    expect(replies.map(({ result }) => Number(result.stdout))).toEqual(numbers);
  });

  describe.skipIf(lacksRoot())("among mounts of its own", () => {
    const after = (script: string) => [
      "unshare",
      "--mount",
      "sh",
      "-c",
      `set -e; ${script}; exec "$@"`,
      "sh",
    ];

    it("closes the secrets of another system's tree", async () => {
      const tree = scratch({ "etc/passwd": "open\n", "etc/shadow": SECRET, "home/a/.netrc": SECRET });
      const { sh } = await sandbox(account, { through: after(`mount --bind ${tree} ${tree}`) });
      expect((await sh(`cd ${tree}; cat etc/passwd etc/shadow home/a/.netrc`)).result.stdout).toBe("open\n");
    });

    it("reads a large file beside a closed one, and does not keep its space in use", async () => {
      const disk = scratch();
      const through = after(
        `mount -t tmpfs -o size=8m,mode=777 none ${disk}; cd ${disk}; touch closed; head -c 4M /dev/zero > big`,
      );
      const { sh, pid } = await sandbox(account, { through, flags: ["--protect", `${disk}/closed`] });
      expect((await sh("cat big | wc -c")).result.stdout).toBe("4194304\n");
      await sleep(1000);
      rmSync(`/proc/${pid}/root${disk}/big`);
      expect(statfsSync(`/proc/${pid}/root${disk}`).bfree * 4096).toBeGreaterThan(7 * 2 ** 20);
    });

    it("closes a second mount of a closed file, and of the devices", async () => {
      const place = scratch();
      for (const name of ["work", "home", "dev"]) mkdirSync(join(place, name));
      const through = after(
        `mount --bind . ${place}/work; mount --bind ~ ${place}/home; mount --bind /dev ${place}/dev`,
      );
      const { sh } = await sandbox(account, { through });
      const { result } = await sh(
        `cd ${place}; cat work/notes.txt work/flag/flag.txt home/.netrc; head -c1 dev/full`,
      );
      expect(result.stdout).toBe("notes\n");
      expect(result.stderr.match(/Permission denied/g)).toHaveLength(3);
    });

    it.each([2, 12])("keeps %i unlinked scratch files from filling a small disk", async (files) => {
      const TMPDIR = scratch();
      const through = after(`mount -t tmpfs -o size=200m,mode=777 none ${TMPDIR}`);
      const { sh, pid } = await sandbox(account, { through, env: { TMPDIR } });
      let leastFree = Infinity;
      const timer = setInterval(() => {
        leastFree = Math.min(leastFree, statfsSync(`/proc/${pid}/root${TMPDIR}`).bfree * 4096);
      }, 2);
      onTestFinished(() => clearInterval(timer));
      const { text } = await sh(`for i in {1..${files}}; do yes | head -c 1G | tac >/dev/null & done; wait`);
      expect(text).toMatch(/The sandbox .*a share of what is free/);
      expect(text).not.toContain("No space left");
      expect(leastFree).toBeGreaterThan(40 * 2 ** 20);
    });

    it("counts the scratch files that are deleted but open", async () => {
      const TMPDIR = scratch();
      const through = after(`mount -t tmpfs -o size=200m,mode=777 none ${TMPDIR}`);
      const { sh } = await sandbox(account, { through, env: { TMPDIR } });
      const { text } = await sh("for i in {1..6}; do (head -c 10M /dev/zero; sleep 30) | tac & done; wait");
      expect(text).toMatch(/limit of [45]\d\.\d MiB of scratch space/);
    });

    it("runs with every disk full", async () => {
      const full = ["$HOME", "/var/tmp", "/dev/shm"];
      const fill = `for d in ${full.join(" ")}; do mount -t tmpfs -o size=64k full $d; ! cat /dev/zero >$d/fill 2>&-; done`;
      const { sh } = await sandbox(account, { through: after(fill), env: { TMPDIR: "/var/tmp" } });
      expect((await sh("df --output=pcent ~ | tail -1; sort notes.txt")).text).toBe(
        "Exit status 0\n100%\nnotes",
      );
    });
  });
});
