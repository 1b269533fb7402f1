import { closeSync, openSync, readdirSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { testGateway } from "../support/gateway.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { shell } from "./support.ts";

const LOOK = "stat -c '%U:%G %a %h' a; getfattr -d -m - -e hex a; lsattr a 2>&1 || true";

/** Prepares the file `a`, then edits it and undoes that. Tells whether it kept its inode. */
async function survives(preparation: string) {
  const { succeeds, cwd } = testGateway({ files: { a: "old\n" } });
  shell(cwd, preparation);
  const [looks, names, { ino }] = [shell(cwd, LOOK), readdirSync(cwd), statSync(join(cwd, "a"))];
  const expectAll = (content: string) => {
    expect([shell(cwd, LOOK), readdirSync(cwd)]).toEqual([looks, names]);
    for (const name of names) expect(readFileSync(join(cwd, name), "utf8")).toBe(content);
  };
  await succeeds("edit_file", { path: "a", old_text: "old", new_text: "longer" });
  expectAll("longer\n");
  const way = statSync(join(cwd, "a")).ino === ino ? "in place" : "by rename";
  await succeeds("undo_change");
  expectAll("old\n");
  return way;
}

describe.skipIf(lacksProgram("getfattr", "setfacl"))("an edit and its undo keep", () => {
  test.each([
    ["mode 755", "chmod 755 a", "by rename"],
    ["mode 600", "chmod 600 a", "by rename"],
    ["special bits", "chmod 7755 a", "by rename"],
    ["extended attributes", "setfattr -n user.x -v 0x00ff a; setfattr -n user.empty a", "by rename"],
    ["an ACL", "setfacl -m u:4242:rw,m::r a", "by rename"],
    ["the lack of the folder's default ACL", "setfacl -d -m u:4242:rwx .", "by rename"],
    ["a hard link", "ln a b; chmod 4750 a; setfattr -n user.x -v 1 a", "in place"],
  ])("%s", async (_, preparation, way) => {
    expect(await survives(preparation)).toBe(way);
  });

  describe.skipIf(lacksRoot() || lacksProgram("setcap", "chattr"))("as root", () => {
    test.each([
      ["the group of a service", "chown 0:33 a; chmod 640 a", "by rename"],
      ["another owner, with set-id bits", "chown 33:33 a; chmod 6750 a", "by rename"],
      ["an SELinux label", "setfattr -n security.selinux -v system_u:object_r:etc_t:s0 a", "by rename"],
      ["a capability", "setcap cap_net_bind_service=p a", "by rename"],
      ["a capability and a link", "ln a b; chgrp 33 a; setcap cap_net_bind_service=p a", "in place"],
      ["inode flags", "chattr +d a", "in place"],
    ])("%s", async (_, preparation, way) => {
      expect(await survives(preparation)).toBe(way);
    });

    test.each(["i", "a"])("a file with chattr +%s is refused before anyone is asked", async (flag) => {
      const { call, cwd } = testGateway({ files: { a: "old\n" } });
      shell(cwd, `chattr +${flag} a`);
      const outcome = await call("write_file", { path: "a", content: "" }).finally(() =>
        shell(cwd, `chattr -${flag} a`),
      );
      expect(outcome).toMatchObject({ status: "error", message: expect.stringContaining("lsattr") });
    });
  });

  test("a new file does get the folder's default ACL", async () => {
    const { succeeds, cwd } = testGateway();
    shell(cwd, "setfacl -d -m u:4242:rw .");
    await succeeds("write_file", { path: "a", content: "" });
    expect(shell(cwd, "getfacl -n a")).toContain("user:4242:rw-\n");
  });
});

test("a program that holds a log open goes on writing to it", async () => {
  const { succeeds, cwd } = testGateway({ files: { log: "old\n" } });
  const held = openSync(join(cwd, "log"), "a");
  await succeeds("write_file", { path: "log", content: "" });
  writeSync(held, "next\n");
  closeSync(held);
  expect(readFileSync(join(cwd, "log"), "utf8")).toBe("next\n");
});
