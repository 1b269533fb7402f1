import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { ACCOUNTS, giveTo, PLAIN_ID, userAs } from "../support/plain-user.ts";
import { shell } from "./support.ts";

const looks = (cwd: string) => shell(cwd, "stat -c '%N %u:%g %a %h' *; getfattr -d -m - -e hex *; ls -A");
const afterMounting = (script: string) => ["unshare", "--mount", "sh", "-ec", `${script}; exec "$@"`, "sh"];
const edit = (path: string) => ({ path, old_text: "old", new_text: "$& new" });

describe.skipIf(lacksProgram("setfacl", "setfattr")).each(ACCOUNTS)("over MCP, as %s", (account) => {
  test("edits and their undoing keep all but the text", async () => {
    const content = Buffer.from("\xef\xbb\xbfold\r\n#caf\xe9\r\n", "latin1");
    const { cwd, connect } = userAs(account, { files: { plain: content, linked: content, real: content } });
    shell(
      cwd,
      "ln linked other; ln -s real symlink; setfattr -n user.x -v 1 plain linked; setfacl -m u:4242:r real",
    );
    shell(giveTo(account, cwd), "chmod 4750 plain linked; chmod 600 real; setfacl -d -m u:4242:rw .");
    const before = looks(cwd);
    const contents = () => readdirSync(cwd).map((name) => readFileSync(join(cwd, name), "latin1"));
    const { call, questions } = await connect();

    const names = ["plain", "linked", "symlink"];
    for (const name of names) await call("edit_file", edit(name));
    expect(questions[0]).toContain("+$& new");
    expect([looks(cwd), contents()]).toEqual([before, Array(5).fill("\xef\xbb\xbf$& new\r\n#caf\xe9\r\n")]);
    for (const _ of names) await call("undo_change");
    expect([looks(cwd), contents()]).toEqual([before, Array(5).fill(content.toString("latin1"))]);
  });

  test("unawaited edits are all applied", async () => {
    const keys = ["a", "b", "c", "d"];
    const { cwd, connect } = userAs(account, { files: { list: keys.map((key) => `${key}=0\n`).join("") } });
    const { call } = await connect("--approval", "client");
    await Promise.all(
      keys.map((key) => call("edit_file", { path: "list", old_text: `${key}=0`, new_text: `${key}=1` })),
    );
    expect(shell(cwd, "cat list")).toBe("a=1\nb=1\nc=1\nd=1\n");
  });

  test("an ambiguous or breaking edit is refused, and a wiped file is announced and restored", async () => {
    const files = { conf: "#old\nold\n", "a.json": '{"a": "old"}\n' };
    const { cwd, connect } = userAs(account, { files });
    const { call, questions } = await connect();
    expect((await call("edit_file", edit("conf"))).text).toContain("line 1, line 2");
    expect((await call("edit_file", { ...edit("a.json"), new_text: '"' })).text).toContain("line 1, column");
    await call("write_file", { path: "conf", content: "new\n" });
    expect(questions).toEqual([expect.stringContaining("2 lines will be replaced")]);
    await call("undo_change");
    expect(shell(cwd, "cat conf a.json")).toBe(Object.values(files).join(""));
  });

  test.skipIf(lacksProgram("visudo", "sshd", "nginx", "systemd-analyze", "findmnt"))(
    "each checker lets a good change through and stops a bad one",
    async () => {
      const files = {
        sudoers: "root ALL=(ALL) ALL\n",
        sshd_config: "Port 22\n",
        "nginx.conf": "events {}\n",
        "a.service": "[Service]\nExecStart=/bin/true\n",
        fstab: "tmpfs /tmp tmpfs defaults 0 0\n",
      };
      // visudo works only for an account that has a name.
      const passwd = `${readFileSync("/etc/passwd")}plain:x:${PLAIN_ID}:${PLAIN_ID}::/:/bin/sh\n`;
      const through = ACCOUNTS.includes("root") ? afterMounting("mount --bind passwd /etc/passwd") : [];
      const { call } = await userAs(account, { files: { ...files, passwd }, through }).connect();
      for (const path of Object.keys(files)) {
        const append = async (content: string) =>
          (await call("write_file", { path, content, append: true })).text;
        expect(await append("# a remark\n")).toMatch(/^Changed/);
        expect(await append("nonsense\n")).toMatch(/^Nothing was written/);
      }
    },
  );

  test.skipIf(lacksRoot())("a bind-mounted file is changed, and a full disk loses nothing", async () => {
    const mounts = `mount --bind source bound; mount -t tmpfs -o size=8k,mode=777 none disk; cp -p source disk/a
      cat /dev/zero > disk/filler 2> /dev/null || true`;
    const { cwd, connect } = userAs(account, {
      files: { source: "old\n", bound: "", "disk/hidden": "" },
      through: afterMounting(mounts),
    });
    const { call, pid } = await connect();
    await call("edit_file", edit("bound"));
    expect((await call("write_file", { path: "disk/a", content: "x".repeat(9000) })).text).toContain(
      "disk is full",
    );
    expect(shell(`/proc/${pid}/root${cwd}`, "cat source disk/a; ls -A disk")).toBe(
      "$& new\nold\na\nfiller\n",
    );
  });
});

describe.skipIf(lacksRoot() || lacksProgram("getfattr"))("a plain user", () => {
  test("edits what it may write but could not replace, and is not asked about the rest", async () => {
    const names = ["shared", "grouped", "roots", "read-only", "set-id", "locked/mine"];
    const { cwd, connect } = userAs("plain", {
      files: Object.fromEntries(names.map((name) => [name, "old\n"])),
    });
    shell(cwd, `chown 0:0 shared roots set-id locked; chown ${PLAIN_ID}:33 grouped`);
    shell(cwd, "chmod 666 shared; chmod 644 roots; chmod 444 read-only; chmod 4777 set-id");
    const before = looks(cwd);
    const { call, questions } = await connect();

    for (const path of ["roots", "read-only", "set-id", "locked/new", "locked/x/new"])
      expect((await call("write_file", { path, content: "x" })).text).toMatch(
        /no permission to write|set-id bits/,
      );
    expect(questions).toEqual([]);
    for (const path of ["shared", "grouped", "locked/mine"]) await call("edit_file", edit(path));
    expect(shell(cwd, "cat shared grouped locked/mine")).toBe("$& new\n".repeat(3));
    expect(looks(cwd)).toBe(before);
  });
});
