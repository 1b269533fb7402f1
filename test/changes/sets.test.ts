import { execFileSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  existsSync,
  linkSync,
  readdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { CHANGE_LIMITS } from "../../src/core/limits/changes.ts";
import { MASK } from "../../src/core/text.ts";
import { DAY_MS } from "../../src/core/units.ts";
import { couldLockOut } from "../../src/operations/change-set/lockout.ts";
import { restorationOf } from "../../src/operations/change-set/program-steps.ts";
import { reloadsIn } from "../../src/operations/change-set/reloads.ts";
import { testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { scratch, textAt, writeTree } from "../support/scratch.ts";
import { treeOf } from "./support.ts";

const set = (steps: object[], more = {}) => ({ title: "A fix", steps, ...more });
const write = (path: string, content: string, more = {}) => ({ action: "write", path, content, ...more });
const command = (line: string, more = {}) => ({ action: "command", command: line, ...more });
const modeAt = (...path: string[]) => (statSync(join(...path)).mode & 0o7777).toString(8);

const cardOf = async ({ operations }, { id }) => operations.detail(await operations.find(id));

const FILES = { "app/conf": "port 80\n", "old/a": "a\n", "old/deep/b": "b\n", note: "note\n" };
const EVERY_KIND = [
  { action: "mkdir", path: "srv/data", mode: "0750" },
  write("srv/data/new", "one\n", { mode: "0600" }),
  { action: "edit", path: "srv/data/new", old_text: "one", new_text: "two" },
  { action: "move", path: "app", to: "srv/app" },
  { action: "link", path: "current", to: "srv/app" },
  { action: "edit", path: "current/conf", old_text: "80", new_text: "8080" },
  { action: "delete", path: "old" },
  { action: "permissions", path: "note", mode: "640" },
];

describe("a set", () => {
  test("is one request that shows every step, and changes nothing until the yes", async () => {
    const { asks, gateway, cwd } = testGateway({ files: FILES });
    const before = treeOf(cwd);
    const request = await cardOf(
      gateway,
      await asks("apply_changes", set([...EVERY_KIND, command("echo hi")])),
    );
    expect(request.title).toBe("A fix (9 steps)");
    expect(request.steps?.map(({ title }) => title.replaceAll(`${cwd}/`, ""))).toEqual([
      "Make the folder srv/data, and 1 folder above it, mode 0750",
      "Create srv/data/new with 1 line, mode 0600",
      "Edit srv/data/new: 1 line will be replaced by 1 line",
      "Move the folder app to srv/app",
      "Make current a link to srv/app",
      "Edit srv/app/conf (reached as current/conf): 1 line will be replaced by 1 line",
      "Move the folder old and all that is in it to the trash",
      expect.stringMatching(/^Give note mode 0640 \(now \S+:\S+, 06\d\d\)$/),
      `Run a command in ${cwd}`,
    ]);
    expect(request.steps?.[5]?.preview).toContain("-port 80\n+port 8080\n");
    expect(request.steps?.filter(({ isIrreversible }) => isIrreversible)).toMatchObject([
      { preview: "echo hi" },
    ]);
    expect(treeOf(cwd)).toBe(before);
  });

  test("is applied, undone by one id, and redone by the undo's", async () => {
    const { succeeds, cwd } = testGateway({ files: FILES });
    const before = treeOf(cwd);
    const { result, text } = await succeeds("apply_changes", set(EVERY_KIND));
    expect(text).toMatch(/^Applied\. This is change/);
    expect([textAt(cwd, "srv/data/new"), textAt(cwd, "srv/app/conf"), readdirSync(cwd)]).toEqual([
      "two\n",
      "port 8080\n",
      ["current", "note", "srv"],
    ]);
    expect(["srv/data", "srv/data/new", "note"].map((path) => modeAt(cwd, path))).toEqual([
      "750",
      "600",
      "640",
    ]);
    const after = treeOf(cwd);
    const undone = await succeeds("undo_change", { id: result.changeId });
    expect(treeOf(cwd)).toBe(before);
    await succeeds("undo_change", { id: undone.result.changeId });
    expect(treeOf(cwd)).toBe(after);
  });

  test("whose command fails is put back, with the output, and runs nothing further", async () => {
    const { succeeds, gateway, cwd } = testGateway({ files: FILES });
    const before = treeOf(cwd);
    const steps = [
      ...EVERY_KIND,
      command("echo more >> current/conf; echo no luck >&2; exit 3"),
      command("touch ran"),
    ];
    const { result, text } = await succeeds("apply_changes", set(steps));
    expect(text).toMatch(
      /^NOT APPLIED.*FAILED: Run a command.*Exit status 3\.\n\s+no luck.*not run.*as they were\./s,
    );
    expect(textAt(String(/That version is now at (.*)\.$/m.exec(text)?.[1]))).toBe("port 8080\nmore\n");
    expect(text).not.toContain("not free yet");
    expect([result.changeId, gateway.services.changes.list(), treeOf(cwd)]).toEqual([undefined, [], before]);
  });

  test("may work on what its commands make", async () => {
    const { succeeds, cwd } = testGateway();
    const steps = [
      { action: "mkdir", path: "pkg" },
      command("echo theirs | tee conf junk run", { cwd: "pkg" }),
      write("pkg/conf", "ours\n", { mode: "0600" }),
      { action: "delete", path: "pkg/junk" },
      { action: "permissions", path: "pkg/run", mode: "0755" },
    ];
    expect((await succeeds("apply_changes", set(steps))).result.failure).toBeUndefined();
    expect([readdirSync(join(cwd, "pkg")), textAt(cwd, "pkg/conf")]).toEqual([["conf", "run"], "ours\n"]);
    expect([modeAt(cwd, "pkg/conf"), modeAt(cwd, "pkg/run")]).toEqual(["600", "755"]);
  });

  test("repeats a reload once its files are back", async () => {
    const cwd = scratch({ conf: "old\n", "bin/nginx": '#!/bin/sh\ncat conf >> "$HOME/read"\n' });
    chmodSync(join(cwd, "bin/nginx"), 0o755);
    const env = { PATH: `${cwd}/bin:${process.env.PATH}`, HOME: scratch() };
    const { succeeds } = testGateway({ config: { cwd, env } });
    await succeeds(
      "apply_changes",
      set([write("conf", "new\n"), command("nginx -s reload"), command("false")]),
    );
    expect(textAt(env.HOME, "read")).toBe("new\nold\n");
  });

  test.each([
    ["sshd -t && sudo systemctl reload ssh", ["sudo systemctl reload ssh"], false],
    [
      "service ssh reload 2>&1 || service sshd reload",
      ["service ssh reload 2>&1 || service sshd reload"],
      false,
    ],
    [
      'systemctl daemon-reload\nsystemctl restart app; echo "a; ufw reload; b"',
      ["systemctl daemon-reload", "systemctl restart app"],
      true,
    ],
    ["systemctl reload app || reboot", [], true],
    ["cat > deploy <<END\nsystemctl restart app\nEND", [], true],
    ["true # then; ufw reload", [], true],
  ])("finds the reloads in %j", (line, reloads, doesMore) => {
    expect(reloadsIn(line)).toEqual({ reloads, doesMore });
  });

  test("does not hold up other changes while its command runs, and leaves what they did", async () => {
    const { succeeds, gateway, cwd } = testGateway({ files: { a: "old\n" } });
    const waits = command("touch waiting; timeout 20 sh -c 'until [ -e go ]; do sleep 0.05; done'; false");
    const running = succeeds("apply_changes", set([write("a", "new\n"), waits]));
    await vi.waitUntil(() => existsSync(join(cwd, "waiting")), { timeout: 20_000 });
    expect(await gateway.services.changes.recover()).toEqual([]);
    await succeeds("write_file", { path: "go", content: "" });
    await running;
    expect([textAt(cwd, "a"), existsSync(join(cwd, "go"))]).toEqual(["old\n", true]);
  });

  test("of any steps is undone to the byte", async () => {
    const path = fc.constantFrom("a", "b", "d", "d/a", "d/e", "d/e/f", "l", "l/a");
    const step = fc.oneof(
      fc.record({ action: fc.constant("write"), path, content: fc.constantFrom("x\n", "y\n") }),
      fc.record({ action: fc.constantFrom("move", "link"), path, to: path }),
      fc.record({ action: fc.constantFrom("delete", "mkdir"), path }),
      fc.record({ action: fc.constant("permissions"), path, mode: fc.constantFrom("0700", "0775") }),
    );
    const { approved, succeeds, gateway } = testGateway({ config: { approval: "client" } });
    let applied = 0;
    for (const steps of fc.sample(fc.array(step, { minLength: 2, maxLength: 6 }), { numRuns: 60, seed: 7 })) {
      const cwd = scratch({ a: "a\n", "d/a": "da\n" });
      symlinkSync("d", join(cwd, "l"));
      const placed = steps.map((one) => ({
        ...one,
        path: join(cwd, one.path),
        ...("to" in one && { to: join(cwd, one.to) }),
      }));
      // Steps that cannot be are refused in the plan. Those that pass it must work.
      const possible: object[] = [];
      for (const one of placed) {
        const asker = {
          signal: new AbortController().signal,
          mayUse: () => true,
          lastOperation: () => undefined,
        };
        const plan = gateway.services.changes.planSet(
          { title: "t", verify: [], steps: [...possible, one] },
          asker,
        );
        if (await plan.catch(() => undefined)) possible.push(one);
      }
      if (possible.length === 0) continue;
      const before = treeOf(cwd);
      const outcome = await approved("apply_changes", set(possible));
      expect(outcome.text ?? outcome.message, JSON.stringify(possible)).toMatch(/^Applied/);
      if (outcome.result.changeId && ++applied)
        await succeeds("undo_change", { id: outcome.result.changeId });
      expect(treeOf(cwd), JSON.stringify(possible)).toBe(before);
    }
    expect(applied).toBeGreaterThan(40);
  }, 120_000);

  test.each([
    [{ action: "write", path: "a" }, "Step 2 (write) needs content"],
    [{ action: "delete", path: "note", to: "b" }, "takes no to"],
    [
      { action: "edit", path: "note", old_text: "absent", new_text: "" },
      "Step 2 (edit): old_text was not found",
    ],
    [{ action: "delete", path: "absent" }, "does not exist"],
    [{ action: "move", path: "note", to: "old" }, "whole new path"],
    [{ action: "move", path: "old", to: "old/deep/old" }, "into itself"],
    [{ action: "move", path: "note", to: "/dev/shm/hostlamp-absent/note" }, "another filesystem"],
    [{ action: "link", path: "note", to: "old/a" }, "Delete it in an earlier step"],
    [{ action: "mkdir", path: "note/x" }, "is not a folder"],
    [{ action: "permissions", path: "note", mode: "rwx" }, "is not a mode"],
    [{ action: "permissions", path: "note", owner: "no-such-user" }, "no user named"],
    [{ action: "restart", name: "--all" }, "not the name of one unit"],
  ])("with %j is refused before anyone is asked", async (step, words) => {
    const { call } = testGateway({ files: FILES });
    expect((await call("apply_changes", set([write("first", ""), step]))).message).toContain(words);
  });

  test("takes a link's paths in ln's order too", async () => {
    const { succeeds, cwd } = testGateway({ files: FILES });
    await succeeds("apply_changes", set([{ action: "link", path: "note", to: join(cwd, "alias") }]));
    expect(readlinkSync(join(cwd, "alias"))).toBe(join(cwd, "note"));
  });

  test("takes a step as small models write it", async () => {
    const { succeeds, cwd } = testGateway();
    await succeeds(
      "apply_changes",
      set([{ action: "Write", path: "a", content: "x", mode: 640, owner: null, to: "" }]),
    );
    expect(modeAt(cwd, "a")).toBe("640");
  });

  test("leaves no content in the audit record", async () => {
    const { succeeds, gateway } = testGateway();
    await succeeds("apply_changes", set([write("a", "swordfish")]));
    expect(textAt(gateway.state.dir, "audit.jsonl")).toMatch(/apply_changes/);
    expect(textAt(gateway.state.dir, "audit.jsonl")).not.toContain("swordfish");
  });
});

describe("the checkers", () => {
  test("judge a file's last state, not each step", async () => {
    const { succeeds, call } = testGateway({ files: { "a.json": '{"a": 1}' } });
    const edit = (old_text: string, new_text: string) => ({
      action: "edit",
      path: "a.json",
      old_text,
      new_text,
    });
    await succeeds("apply_changes", set([edit("1", "[1"), edit("1", "1]")]));
    expect((await call("apply_changes", set([edit("1", "2"), edit("]", "")]))).message).toContain(
      "invalid (JSON)",
    );
  });

  describe.skipIf(lacksProgram("nginx"))("of nginx", () => {
    const files = {
      "nginx.conf": "events {}\nhttp { include sites-enabled/*; }\n",
      "sites-enabled/old": "",
      "snippets/old.conf": "",
    };
    const site = write(
      "sites-available/a",
      "include snippets/log.conf; server { access_log /dev/null short; }\n",
    );
    const enable = { action: "link", path: "sites-enabled/a", to: "../sites-available/a" };

    test("see files that need each other together", async () => {
      const { succeeds } = testGateway({ files });
      const steps = [site, enable, write("snippets/log.conf", "log_format short $status;\n")];
      expect((await succeeds("apply_changes", set(steps))).result).toMatchObject({
        notes: [],
        changeId: expect.any(String),
      });
    });

    test("refuse before any step is taken", async () => {
      const { fails, cwd } = testGateway({ files });
      const before = treeOf(cwd);
      const steps = [
        site,
        enable,
        write("snippets/log.conf", "log_format long $status;\n"),
        command("touch ran"),
      ];
      expect((await fails("apply_changes", set(steps))).message).toMatch(
        /^Nothing was written.*unknown log format/s,
      );
      expect(treeOf(cwd)).toBe(before);
    });

    test("see what a deletion breaks", async () => {
      const { succeeds, fails } = testGateway({ files });
      await succeeds("write_file", { path: "sites-enabled/old", content: "include snippets/old.conf;\n" });
      const { message } = await fails(
        "apply_changes",
        set([{ action: "delete", path: "snippets/old.conf" }]),
      );
      expect(message).toContain("No such file");
    });
  });

  test.skipIf(lacksProgram("systemd-analyze"))("wait for a program that the set brings", async () => {
    const { succeeds, cwd } = testGateway();
    const steps = (mode: string) => [
      write("a.service", `[Service]\nExecStart=${cwd}/run\n`),
      write("run", "#!/bin/sh\n", { mode }),
    ];
    expect((await succeeds("apply_changes", set(steps("0644")))).text).toMatch(
      /^NOT APPLIED.*not executable/s,
    );
    expect(readdirSync(cwd)).toEqual([]);
    expect((await succeeds("apply_changes", set(steps("0755")))).text).toMatch(/^Applied/);
  });
});

describe("the guard", () => {
  test.each([
    [{ action: "move", path: "keep/closed", to: "open" }],
    [{ action: "move", path: "keep", to: "open" }],
    [{ action: "move", path: "hard-link", to: "open" }],
    [{ action: "delete", path: "keep" }],
    [{ action: "link", path: "open", to: "keep/closed" }],
    [{ action: "permissions", path: "keep/closed", mode: "0666" }],
    [{ action: "move", path: "~/.ssh", to: "open" }],
    [{ action: "move", path: "~/.ssh/id_ed25519", to: "open" }],
    [{ action: "delete", path: "~/.ssh" }],
    [{ action: "link", path: "open", to: "~/.ssh/id_ed25519" }],
    [{ action: "move", path: "plant", to: "~/.aws" }],
    [{ action: "link", path: "~/.aws", to: "HERE/plant" }],
    [{ action: "link", path: "~/.netrc", to: "HERE/plant/credentials" }],
    [{ action: "move", path: "plant", to: "~/.config" }],
    [{ action: "link", path: "~/.config", to: "HERE/plant" }],
    [{ action: "delete", path: "~/.local" }],
    [{ action: "link", path: "home", to: "~" }, write("home/.ssh/id_new", "x")],
    [write("plant/deep/x", ""), { action: "move", path: "plant/deep", to: "~/.gnupg" }],
  ])("refuses %j", async (...steps) => {
    const cwd = scratch({
      "keep/closed": "swordfish",
      "plant/credentials": "",
      "plant/hostlamp/config.toml": "",
    });
    const env = { PATH: process.env.PATH, HOME: scratch({ ".ssh/id_ed25519": "key" }) };
    const { call } = testGateway({ config: { cwd, env, protect: ["keep/closed"] } });
    linkSync(join(cwd, "keep/closed"), join(cwd, "hard-link"));
    const placed = JSON.parse(JSON.stringify(steps).replaceAll("HERE", cwd));
    expect(await call("apply_changes", set(placed))).toMatchObject({ status: "error", code: "forbidden" });
  });

  test("keeps every path of a step within the roots", async () => {
    const cwd = scratch({ "in/a": "" });
    const { call } = testGateway({ config: { cwd, root: [join(cwd, "in")] } });
    for (const steps of [
      [{ action: "move", path: "in/a", to: "a" }],
      [{ action: "link", path: "in/up", to: ".." }],
      [{ action: "mkdir", path: "out" }],
      [{ action: "delete", path: "in" }],
      [command("true", { cwd: "." })],
    ])
      expect(await call("apply_changes", set(steps)), JSON.stringify(steps)).toMatchObject({
        code: "forbidden",
      });
  });

  test("allows a step only where its own tool is allowed", async () => {
    const { call } = testGateway({ files: { a: "a" }, config: { tools: ["apply_changes", "edit_file"] } });
    const outcomeOf = (step: object, more = {}) => call("apply_changes", set([step], more));
    const edit = { action: "edit", path: "a", old_text: "a", new_text: "b" };
    expect((await outcomeOf(edit)).status).toBe("approval_required");
    expect((await outcomeOf(edit, { verify: ["http://127.0.0.1:1/"] })).message).toContain("tool probe");
    expect((await outcomeOf({ action: "delete", path: "a" })).message).toContain("tool write_file");
    expect((await outcomeOf(command("true"))).message).toContain("tool execute_command");
    expect((await outcomeOf({ action: "stop", name: "a" })).message).toContain("tool control_service");
  });
});

describe("a masked value", () => {
  const ENV = "PORT=80\nDB_PASSWORD=hunter2-ZQX81\n";
  const edit = (old_text: string, new_text: string) => JSON.stringify({ path: ".env", old_text, new_text });

  test("is kept, moved or replaced within its file, and carried to no other", async () => {
    const { run, cwd } = testUser({ files: { ".env": ENV } });
    const call = async (tool: string, args: string) => {
      const { stdout, stderr } = await run("call", "--approval=client", tool, args);
      return stdout + stderr;
    };
    await call("write_file", JSON.stringify({ path: ".env", content: `DB_PASSWORD=${MASK}\nPORT=81\n` }));
    expect(textAt(cwd, ".env")).toBe("DB_PASSWORD=hunter2-ZQX81\nPORT=81\n");
    expect(await call("edit_file", edit("DB_PASSWORD=", "DB_PASSWORD=new"))).toContain("would join");
    expect(await call("write_file", JSON.stringify({ path: "other", content: `A=${MASK}\n` }))).toContain(
      "another file",
    );
    await call("edit_file", edit(`=${MASK}`, "=fresh-one-7"));
    expect(textAt(cwd, ".env")).toBe("DB_PASSWORD=fresh-one-7\nPORT=81\n");
  });

  test("cannot be guessed by a match, a title or a move", async () => {
    const { call, asks } = testGateway({ files: { ".env": ENV, "secrets.yaml": "wifi: hunter3-ZQX81\n" } });
    const [right, wrong] = [edit("=hunter2", ""), edit("=hunter3", "")].map((args) =>
      call("edit_file", JSON.parse(args)),
    );
    expect(await right).toEqual(await wrong);
    const titleOf = async (content: string) => (await asks("write_file", { path: ".env", content })).title;
    expect(await titleOf(ENV)).toBe(await titleOf(ENV.replace("2", "3")));
    const move = { action: "move", path: "secrets.yaml", to: "notes.txt" };
    expect((await call("apply_changes", set([move]))).message).toContain("would not be masked");
  });
});

describe.skipIf(lacksRoot())("what root makes in a user's folder", () => {
  test("is that user's, and in .ssh is private", async () => {
    const { succeeds, asks, cwd } = testGateway({ files: { "bob/.profile": "" } });
    chownSync(join(cwd, "bob"), 4242, 4243);
    const args = { path: "bob/.ssh/authorized_keys", content: "ssh-ed25519 AAAA bob\n" };
    expect((await asks("write_file", args)).title).toContain("owner 4242:4243, mode 0600");
    await succeeds("write_file", args);
    expect(treeOf(join(cwd, "bob"))).toMatch(/\.ssh d 700 4242:4243 \n.*authorized_keys f 600 4242:4243/);
  });

  test("has the owner that a step names, until that is undone", async () => {
    const { succeeds, cwd } = testGateway({ files: { a: "old\n" } });
    execFileSync("chmod", ["4755", join(cwd, "a")]);
    const before = treeOf(cwd);
    await succeeds(
      "apply_changes",
      set([write("a", "new\n", { owner: "4242:4243", mode: "0640" }), write("b", "", { owner: "nobody:" })]),
    );
    expect(treeOf(cwd)).toMatch(/a f 640 4242:4243 \n.*b f \d+ 65534:65534/);
    await succeeds("undo_change");
    expect(treeOf(cwd)).toBe(before);
  });
});

describe("the trash", () => {
  const remove = (path: string) => set([{ action: "delete", path }]);

  test("says how to free the space, after which the undo says that it is gone", async () => {
    const { succeeds, fails } = testGateway({ files: { big: "x".repeat(100_000) } });
    const { text } = await succeeds("apply_changes", remove("big"));
    execFileSync("sh", ["-c", /not free yet.*run the command: (.*)/.exec(text)?.[1] ?? "false"]);
    expect((await fails("undo_change")).message).toContain("no longer in the trash");
  });

  test("does not close a deleted file's other names", async () => {
    const { succeeds, cwd, home } = testGateway({ files: { a: "text\n" } });
    linkSync(join(cwd, "a"), join(cwd, "twin"));
    await succeeds("apply_changes", remove("a"));
    const later = testGateway({ config: { cwd, env: { HOME: home } } });
    expect((await later.succeeds("get_file_content", { path: "twin" })).text).toContain("text");
  });

  test("is emptied of what is old, and of nothing else", async () => {
    const { succeeds, fails, gateway, cwd } = testGateway({ files: { a: "", b: "" } });
    const first = (await succeeds("apply_changes", remove("a"))).result.changeId;
    const [name] = gateway.state.list("changes/trash");
    const bin = gateway.state.read<object>(`changes/trash/${name}`);
    gateway.state.write(`changes/trash/${name}`, {
      ...bin,
      timeMs: Date.now() - CHANGE_LIMITS.trashMs - DAY_MS,
    });
    await succeeds("apply_changes", remove("b"));
    expect((await fails("undo_change", { id: first })).message).toContain("no longer in the trash");
    await succeeds("undo_change");
    expect([readdirSync(cwd), readdirSync(join(gateway.state.dir, "changes/trash"))]).toEqual([["b"], []]);
  });
});

describe("undo", () => {
  // Never edit this record: it is what the first release of format 2 wrote.
  test("opens a stored set of format 2", async () => {
    const { succeeds, gateway, cwd } = testGateway({ files: { "d/moved": "new\n" } });
    symlinkSync("d", join(cwd, "l"));
    const attributes = `{"uid":${process.getuid?.()},"gid":${process.getgid?.()},"mode":384,"xattrs":{}}`;
    const record = `{"format":2,"id":"49254fb3","time":"2027-01-04T14:51:30.000Z","title":"A fix (5 steps)","actions":[
      {"type":"content","path":"HERE/a","before":"01d09d19c2139a46aebfb577780d123d7396e97201bc7ead210a2ebff8239dee",
       "after":"7aa7a5359173d05b63cfd682e3c38487f3cb4f7f1d60659fe59fab1505977d4c","copy":"before","inode":"12",
       "attributes":${attributes},"temporary":".hostlamp-92030fdef1dbd01382e2d3e5.tmp"},
      {"type":"permissions","path":"HERE/a","before":${attributes},"after":{"mode":420}},
      {"type":"mkdir","path":"HERE/d"},{"type":"move","path":"HERE/a","to":"HERE/d/moved","inode":"13"},
      {"type":"link","path":"HERE/l","after":"d","temporary":".hostlamp-6708830127ce3b03d0cf63eb.tmp"},
      {"type":"command"}],"isComplete":false}`;
    writeTree(join(gateway.state.dir, "changes/kept/0000000001-49254fb3"), {
      "change.json": record.replaceAll("HERE", cwd),
      before: "old\n",
    });
    expect((await succeeds("undo_change")).text).toContain("What its commands did is not undone");
    expect([readdirSync(cwd), textAt(cwd, "a"), modeAt(cwd, "a")]).toEqual([["a"], "old\n", "600"]);
  });

  test("with no id, after a command, says so and names the earlier change", async () => {
    const { run, stdio, cwd } = testUser({ files: { junk: "" } });
    const { call } = await connectClient(stdio(), { onQuestion: () => YES });
    const id = /change (\w+);/.exec((await call("write_file", { path: "a", content: "x" })).text)?.[1];
    await call("execute_command", { command: "rm junk" });
    expect((await call("undo_change")).text).toMatch(
      new RegExp(`last action was a command.*earlier change ${id}`),
    );
    expect(existsSync(join(cwd, "a"))).toBe(true);
    expect((await run("undo", String(id))).status).toBe(0);
  });

  test("of a set is refused whole if one file has changed since", async () => {
    const { succeeds, fails, cwd } = testGateway({ files: { a: "old", b: "old" } });
    await succeeds("apply_changes", set([write("a", "new"), write("b", "new")]));
    writeFileSync(join(cwd, "a"), "theirs");
    expect((await fails("undo_change")).code).toBe("conflict");
    expect(textAt(cwd, "b")).toBe("new");
  });

  test("stops and disables what is new before its files go, and reloads the rest afterwards", () => {
    const taken = (name: string, action: string, was: boolean) => ({
      type: "service",
      name,
      action,
      wasRunning: was,
      wasEnabled: was,
    });
    const actions = [
      taken("app", "enable", false),
      taken("app", "start", false),
      taken("nginx", "reload", true),
      taken("old", "stop", true),
      taken("old", "disable", false),
      taken("db", "start", true),
    ];
    const { first, last } = restorationOf(actions);
    expect([first, last].map((steps) => steps.map(({ action, name }) => `${action} ${name}`))).toEqual([
      ["disable app", "stop app"],
      ["reload nginx", "enable old", "restart old"],
    ]);
  });
});

describe("a set that could lock the person out", () => {
  test.each([
    [[write("/etc/ssh/sshd_config.d/a.conf", "")], true],
    [[write("/etc/sudoers.d/bob", "")], true],
    [[write("/etc/netplan/a.yaml", "")], true],
    [[write("/etc/systemd/system/ssh.socket.d/port.conf", "")], true],
    [[{ action: "reload", name: "nftables.service" }], true],
    [[write("/srv/a", ""), command("sudo ufw enable")], true],
    [[command("ufw enable")], false],
    [
      [write("/etc/nginx/nginx.conf", ""), { action: "reload", name: "nginx" }, command("pip install zip")],
      false,
    ],
  ])("%j: %s", (steps, isRisky) => {
    expect(couldLockOut(steps, [])).toBe(isRisky);
  });

  test("gets 300 s, and the card says if the model waived them", async () => {
    const { asks, gateway } = testGateway();
    const steps = [write("sshd_config", "Port 22\n")];
    expect((await cardOf(gateway, await asks("apply_changes", set(steps)))).confirmSeconds).toBe(300);
    expect((await asks("apply_changes", set(steps, { confirm_seconds: 0 }))).title).toContain(
      "will NOT revert",
    );
  });

  test("a lone write or edit has no timer, and its card says so, also through a link", async () => {
    const { asks, cwd } = testGateway({ files: { sshd_config: "Port 22\n" } });
    symlinkSync("sshd_config", join(cwd, "link"));
    const warning = /could lock you out, and will NOT revert.*apply_changes/;
    expect((await asks("edit_file", { path: "link", old_text: "22", new_text: "23" })).title).toMatch(
      warning,
    );
    expect((await asks("write_file", { path: "sshd_config", content: "" })).title).toMatch(warning);
    expect((await asks("write_file", { path: "motd", content: "" })).title).not.toMatch(warning);
  });

  test.each([
    ["keep", "new", "Applied."],
    ["stop", "old", "the user stopped it"],
    [undefined, "old", "did not keep it"],
  ])("after the person's %s, holds the %s content", async (order, content, words) => {
    const { approved, gateway, cwd } = testGateway({ files: { a: "old" } });
    const { operations } = gateway;
    const args = set([write("a", "new")], { confirm_seconds: order ? 60 : 1 });
    expect((await approved("apply_changes", args)).status).toBe("running");
    const [{ id }] = operations.history();
    if (order) await operations.order(id, order, CLI_CALLER);
    const { answer } = operations.detail(await operations.wait(id, { untilEnd: true, waitMs: 20_000 }));
    expect([answer.text, textAt(cwd, "a")]).toEqual([expect.stringContaining(words), content]);
  });
});
