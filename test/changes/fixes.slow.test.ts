// Whole fixes on a real Debian with systemd, through a real MCP client, each under one approval.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";

const write = (path: string, content: string, more = {}) => ({ action: "write", path, content, ...more });
const site = (port: number, body: string) =>
  `server {\n  listen 127.0.0.1:${port};\n  location / { ${body} }\n}\n`;

const SSH =
  "ssh -o BatchMode=yes -o StrictHostKeyChecking=no -o LogLevel=QUIET -i /root/key plain@127.0.0.1 true";
const LOCK_OUT = {
  title: "Only let admins in",
  steps: [
    write("/etc/ssh/sshd_config.d/admins.conf", "AllowUsers admin\n"),
    { action: "reload", name: "ssh" },
  ],
};

describe.skipIf(lacksContainers())("on a real host", () => {
  let host: Container;
  beforeAll(async () => {
    host = await startContainer();
    await host.sh(`
      ssh-keygen -q -t ed25519 -N '' -f /root/key; usermod -p '*' plain; rm -f /run/nologin
      install -D -o plain /root/key.pub /home/plain/.ssh/authorized_keys
      systemctl start nginx ssh`);
  }, 300_000);
  afterAll(() => host?.stop());

  const fetched = async (port: number) =>
    (
      await host.run([
        "node",
        "-e",
        `fetch("http://127.0.0.1:${port}").then(r => r.text()).then(console.log)`,
      ])
    ).stdout;
  const tree = () =>
    host.sh(
      "find /etc /opt/app -xdev -printf '%p %y %m %l\\n' 2>&1 | sort; find /etc/nginx -type f -exec cksum {} + | sort",
    );
  const canLogIn = async () => (await host.run(["sh", "-c", SSH])).exitCode === 0;

  async function assistant() {
    const questions: string[] = [];
    const onQuestion = (message: string) => questions.push(message) && YES;
    const { call } = await connectClient(
      host.commandLine(["sh", "-c", "echo $$ > /run/server.pid; exec hostlamp mcp"]),
      { onQuestion },
    );
    /** Follows an operation that outlasts its call, as the reply advises. */
    async function finished(text: string) {
      const id = /operation_status with id "(\w+)"/.exec(text)?.[1];
      return id ? finished((await call("operation_status", { id, wait: 25 })).text) : text;
    }
    return {
      questions,
      call,
      finish: async (tool: string, args = {}) => finished((await call(tool, args)).text),
    };
  }

  test("an app is put behind nginx with a new unit and site, and one id undoes it", async () => {
    const { finish, questions } = await assistant();
    const before = await tree();
    const server = 'require("http").createServer((_, out) => out.end("hello")).listen(3000, "127.0.0.1");\n';
    const unit = "[Service]\nUser=plain\nExecStart=/opt/app/run\n[Install]\nWantedBy=multi-user.target\n";
    const text = await finish("apply_changes", {
      title: "Put the app behind nginx",
      steps: [
        write("/etc/systemd/system/app.service", unit),
        write("/opt/app/run", `#!/usr/local/bin/node\n${server}`, { mode: "0755" }),
        write("/etc/nginx/sites-available/app", site(8080, "proxy_pass http://127.0.0.1:3000;")),
        { action: "link", path: "/etc/nginx/sites-enabled/app", to: "../sites-available/app" },
        { action: "enable", name: "app" },
        { action: "start", name: "app" },
        { action: "reload", name: "nginx" },
      ],
      verify: ["http://127.0.0.1:8080/"],
    });
    expect(text).toContain("Applied. This is change");
    expect(text).not.toContain("has not read");
    expect(questions).toEqual([
      expect.stringMatching(/\+ExecStart=.*\+ {2}listen.*reload nginx.*127\.0\.0\.1:8080\/ answers/s),
    ]);
    expect([await fetched(8080), await host.sh("systemctl is-enabled app")]).toEqual([
      "hello\n",
      "enabled\n",
    ]);

    const undone = await finish("undo_change", { id: /is change (\w+)/.exec(text)?.[1] });
    expect(undone).not.toMatch(/FAILED|has not read/);
    expect([await tree(), await fetched(8080), await fetched(3000)]).toEqual([before, "", ""]);
    expect(await host.sh("systemctl list-units --all 'app*' --no-legend")).toBe("");
  }, 240_000);

  test.each([
    ["nginx's checker", "proxy_pass http://127.0.0.1:3001", /Nothing was written.*\[emerg\]/s],
    [
      "its verification",
      "proxy_pass http://127.0.0.1:3001;",
      /NOT APPLIED.*502.*files are as they were.*Reloaded nginx/s,
    ],
  ])(
    "a three-file change that fails %s leaves everything as it was",
    async (_, body, reason) => {
      const { finish, questions } = await assistant();
      const [before, page] = [await tree(), await fetched(80)];
      const text = await finish("apply_changes", {
        title: "Move the site",
        steps: [
          {
            action: "edit",
            path: "/etc/nginx/nginx.conf",
            old_text: "sendfile on;",
            new_text: "sendfile off;",
          },
          write("/etc/nginx/conf.d/moved.conf", site(8081, body)),
          write("/etc/nginx/sites-available/default", "server { listen 80; return 200 moved; }\n"),
          { action: "reload", name: "nginx" },
        ],
        verify: ["http://127.0.0.1:8081/"],
      });
      expect([text, questions.length]).toEqual([expect.stringMatching(reason), 1]);
      expect([await tree(), await fetched(80), await fetched(8081)]).toEqual([before, page, ""]);
      expect(page).toContain("nginx");
    },
    240_000,
  );

  test("an sshd change that locks the user out reverts by itself", async () => {
    const { call, questions } = await assistant();
    expect(await canLogIn()).toBe(true);
    const { text } = await call("apply_changes", { ...LOCK_OUT, confirm_seconds: 6 });
    expect([text, questions.length, await canLogIn()]).toEqual([
      expect.stringContaining("Applied for now"),
      1,
      false,
    ]);
    await host.until(`${SSH} && [ ! -e /etc/ssh/sshd_config.d/admins.conf ]`);
    const id = /operation (\w{8})/.exec(text)?.[1];
    await host.until(`hostlamp operations ${id} 2>&1 | grep -q 'did not keep it'`);
  }, 240_000);

  test("it does so too when a command of several parts has reloaded sshd", async () => {
    const { call, questions } = await assistant();
    const steps = [
      LOCK_OUT.steps[0],
      { action: "command", command: 'sshd -t && systemctl reload ssh && echo "done"' },
    ];
    const { text } = await call("apply_changes", { ...LOCK_OUT, steps, confirm_seconds: 120 });
    expect(questions).toEqual([
      expect.stringContaining("`systemctl reload ssh` again if the change is taken back"),
    ]);
    await host.until(`! ${SSH}`);
    await host.sh(`hostlamp operations ${/operation (\w{8})/.exec(text)?.[1]} --stop`);
    await host.until(SSH);
  }, 240_000);

  test("it does so too when every process of hostlamp has been killed", async () => {
    const { call } = await assistant();
    const { text } = await call("apply_changes", { ...LOCK_OUT, confirm_seconds: 8 });
    const id = /operation (\w{8})/.exec(text)?.[1];
    // The server, and the process that holds the lock on this change.
    const pids = await host.sh(
      `cat /run/server.pid; lslocks -nu -o PID,PATH | awk '/unfinished.${id}$/ { print $1 }'`,
    );
    expect(pids).toMatch(/^\d+\n\d+\n$/);
    await host.sh(`kill -9 ${pids.replaceAll("\n", " ")}`);
    expect(await canLogIn()).toBe(false);
    await host.until(`${SSH} && [ ! -e /etc/ssh/sshd_config.d/admins.conf ]`);
    await host.until(`hostlamp operations ${id} 2>&1 | grep -q 'so it was taken back'`);
  }, 240_000);

  test("an edit and its undo name the running service that has not read them", async () => {
    const { finish } = await assistant();
    const unread = /nginx\S* is running and has not read this change to \/etc\/nginx\/\S+ yet: reload/;
    const edit = { path: "/etc/nginx/nginx.conf", old_text: "gzip on;", new_text: "gzip off;" };
    expect(await finish("edit_file", edit)).toMatch(unread);
    expect(await finish("undo_change")).toMatch(unread);
    expect(await finish("write_file", { path: "/etc/nginx/conf.d/new.conf", content: "# new\n" })).toMatch(
      unread,
    );
    expect(await finish("undo_change")).toMatch(unread);
    expect(await finish("write_file", { path: "/etc/motd", content: "hello\n" })).not.toContain(
      "has not read",
    );
  }, 240_000);
});
