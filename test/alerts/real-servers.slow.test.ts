import { execFileSync, spawn } from "node:child_process";
import { describe, expect, onTestFinished, test } from "vitest";
import { readReport } from "../../src/watch/alerts/report.ts";
import type { Notice } from "../../src/watch/channels/channel.ts";
import { readChannels } from "../../src/watch/channels/channels.ts";
import { machine } from "../diagnosis/machine.ts";
import { testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { lacksProgram } from "../support/needs.ts";
import { stop } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";
import { startSshd } from "../support/sshd.ts";
import { soon, startReceiver, watchQuickly } from "./support.ts";

const NOTICE: Notice = {
  event: "raised",
  host: "nas",
  severity: "critical",
  title: "/srv/größe is full =?utf-8?q?=0D=0ABcc:_x@x.test?=",
  evidence: [".", "**2 GiB** in <b>a</b> \\n file"],
  url: "https://lamp.test/#/health?finding=disk%3A%2Fsrv",
};

const send = (notify: string, notice = NOTICE) =>
  readChannels({ notify })[0]?.send(notice, new AbortController().signal);

async function startServer(program: string, args: string[], readyAt: string, cwd: string, env = {}) {
  const child = spawn(program, args, {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, ...env },
    stdio: "ignore",
  });
  onTestFinished(() => stop(child));
  await soon(() => fetch(readyAt).catch(() => undefined));
}

describe.skipIf(lacksProgram("ntfy"))("a real ntfy server", () => {
  test("takes alerts by a login and by a token, keeps their text, and refuses a stranger", async () => {
    const address = `127.0.0.1:${await freePort()}`;
    const cwd = scratch({
      "server.yml": `listen-http: "${address}"\nauth-file: auth.db\nauth-default-access: read-only\n`,
    });
    const env = { NTFY_CONFIG_FILE: "server.yml", NTFY_PASSWORD: "p@ss/word" };
    await startServer("ntfy", ["serve"], `http://${address}/v1/health`, cwd, env);
    const ntfy = (...args: string[]) =>
      execFileSync("sh", ["-c", 'ntfy "$@" 2>&1', "sh", ...args], {
        cwd,
        env: { PATH: process.env.PATH, ...env },
        encoding: "utf8",
      });
    ntfy("user", "add", "--role=admin", "lamp");
    const token = /tk_\w+/.exec(ntfy("token", "add", "lamp"))?.[0];

    await expect(send(`ntfy://${address}/ops`)).rejects.toThrow("HTTP 403: check the token or the login");
    await send(`ntfy://lamp:p%40ss%2Fword@${address}/ops`);
    await send(`ntfy://${address}/ops?token=${token}`, { ...NOTICE, evidence: ["語".repeat(5000)] });
    const user = testUser({ env: { HOSTLAMP_NOTIFY: `ntfy://${token}@${address}/ops` } });
    expect((await user.run("alerts", "test")).stdout).toBe("ntfy  sent\n");

    const feed = await (await fetch(`http://${address}/ops/json?poll=1`)).text();
    const [alert, long, trial] = feed
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(alert).toMatchObject({ message: NOTICE.evidence.join("\n"), click: NOTICE.url, priority: 4 });
    expect([alert.title.replace("\u200b", ""), alert.content_type]).toEqual([
      `CRITICAL on nas: ${NOTICE.title}`,
      undefined,
    ]);
    expect([long.attachment, long.message.at(-1)]).toEqual([undefined, "…"]);
    expect(trial.title).toContain("Test from hostlamp");
  });
});

describe.skipIf(lacksProgram("mailpit", "openssl"))("a real SMTP server", () => {
  async function startMailpit(cwd: string, ...flags: string[]) {
    const [smtp, api] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
    const quiet = ["--disable-version-check", "--smtp-disable-rdns", "--database", `${smtp.slice(-5)}.db`];
    await startServer(
      "mailpit",
      ["--smtp", smtp, "--listen", api, ...quiet, ...flags],
      `http://${api}/readyz`,
      cwd,
    );
    return { smtp, latest: async () => (await fetch(`http://${api}/api/v1/message/latest`)).json() };
  }

  test("takes an alert as plain text, with no header from the host, and is sent nothing where TLS is demanded", async () => {
    const { smtp, latest } = await startMailpit(scratch());
    await send(`smtp://${smtp}?from=lamp@a.test&to=me+ops@a.test,you@a.test`);
    const mail = await latest();
    expect(mail).toMatchObject({
      To: [{ Address: "me+ops@a.test" }, { Address: "you@a.test" }],
      Bcc: [],
      HTML: "",
    });
    expect(mail.Subject).toMatch(/^CRITICAL on nas: \/srv\/größe is full = \?utf-8[^\r\n]*$/);
    expect(mail.Text.trim().split("\r\n")).toEqual([NOTICE.title, ...NOTICE.evidence, "", NOTICE.url]);
    await expect(send(`mailtos://u:s3cret@${smtp}?to=me@a.test`)).rejects.toThrow(/offers no TLS/);
  });

  test("takes the command's test over STARTTLS with a login, once its certificate is trusted", async () => {
    const cwd = scratch({ logins: "me@a.test:p@ss\n" });
    const names = ["-subj", "/CN=mail", "-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync(
      "openssl",
      ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", ...names],
      { cwd, stdio: "ignore" },
    );
    const { smtp, latest } = await startMailpit(
      cwd,
      "--smtp-tls-cert=cert",
      "--smtp-tls-key=key",
      "--smtp-require-starttls",
      "--smtp-auth-file=logins",
    );
    const urlWith = (password: string) => `mailtos://me%40a.test:${password}@${smtp}`;
    await expect(send(urlWith("p%40ss"))).rejects.toThrow(/certificate/);

    const env = {
      HOSTLAMP_NOTIFY: `${urlWith("p%40ss")} ${urlWith("wrong")}`,
      NODE_EXTRA_CA_CERTS: `${cwd}/cert`,
    };
    const { stdout } = await testUser({ env }).run("alerts", "test");
    expect(stdout).toBe("e-mail    sent\ne-mail 2  failed: the login was refused (SMTP 535)\n");
    expect(await latest()).toMatchObject({ From: { Address: "me@a.test" }, To: [{ Address: "me@a.test" }] });
  });
});

describe.skipIf(lacksProgram("sshd", "ssh"))("other hosts, through a real sshd", () => {
  test("their findings and a dead host are told and can be muted, and the rounds make one entry in their audit record", async () => {
    const sshd = await startSshd(scratch());
    onTestFinished(sshd.stop);
    const [hook, port] = [await startReceiver(), await freePort()];
    const there = testUser({
      homeFiles: { ".config/hostlamp/config.toml": `probes = ["127.0.0.1:${port}"]\n` },
    });
    const hosts = [{ name: "web1", command: there.remoteCommand }, { name: "down" }];
    const { gateway } = machine({}, {}, { hosts, sshConfig: sshd.sshConfig, notify: `${hook.url}/hook` });
    watchQuickly(gateway);
    const told = () =>
      hook
        .at("/hook")
        .flatMap(({ event, host, title, evidence }) =>
          [title, ...evidence].map((line) => `${event} ${host} ${line}`),
        )
        .join("\n");
    await soon(
      () => told().includes("down cannot be checked") && told().includes(`127.0.0.1:${port}`),
      120_000,
    );
    const finding = `probe:127.0.0.1:${port}`;
    expect(readReport(gateway).open).toEqual(
      expect.arrayContaining([expect.objectContaining({ host: "web1", finding })]),
    );

    await there.run("alerts", "mute", finding);
    await soon(() => readReport(gateway).open.find((alert) => alert.finding === finding)?.isMuted, 120_000);
    await there.run("alerts", "unmute", finding);
    await soon(() => readReport(gateway).open.every(({ isMuted }) => !isMuted), 120_000);
    await startReceiver(port);
    await soon(() => /^cleared .*127\.0\.0\.1/m.test(told()), 120_000);
    // Two, if an hour has turned meanwhile.
    expect([1, 2]).toContain((await there.audit("--tool", "host_overview")).length);
  });
});
