import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { CLI, testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";

/** Runs a script in namespaces of its own, where `tool NAME ARGS` calls a tool with nobody asked. */
async function inPrivate(script: string) {
  const { cwd, env } = testUser();
  const tool = 'tool() { "$NODE" "$CLI" call --approval client "$@" 2>&1 || true; }';
  const { stdout } = await promisify(execFile)(
    "unshare",
    ["--mount", "--ipc", "--net", "sh", "-ec", `${tool}\n${script}`],
    {
      cwd,
      env: { ...env, NODE: process.execPath, CLI },
    },
  );
  return stdout;
}

describe.skipIf(lacksRoot() || lacksProgram("unshare"))("on real mounts", () => {
  test("a bind-mounted file is changed from either end", async () => {
    const output = await inPrivate(`
      echo one > source; touch target; mount --bind source target
      tool edit_file --path target --old_text one --new_text two; echo "source: $(cat source)"
      tool edit_file --path source --old_text two --new_text three; echo "target: $(cat target)"
      ls -A | xargs`);
    expect(output).toMatch(/source: two\n.*target: three\nsource target\n$/s);
  });

  test("a container sees a change to a file that is mounted into it", async () => {
    const output = await inPrivate(`
      echo one > source; touch target; mkfifo ready go
      timeout 25 unshare --mount sh -c 'mount --bind source target; echo > ready; read _ < go; echo "inside: $(cat target)"' &
      read _ < ready; tool write_file --path source --content two; echo > go; wait`);
    expect(output).toContain("inside: two");
  });

  const FULL_DISK = `
    mkdir disk; mount -t tmpfs -o size=64k none disk; echo old > disk/a; echo old > disk/b; ln disk/b disk/c
    cat /dev/zero > disk/filler 2> /dev/null || true`;

  test("a full disk loses nothing and leaves nothing, and a change that fits still works", async () => {
    const output = await inPrivate(`${FULL_DISK}
      for name in a b x/new; do tool write_file --path disk/$name --content "$(seq 5000)"; done
      cat disk/a disk/b | xargs; ls -A disk | xargs; ls -A ~/.local/state/hostlamp/changes/*/ | grep -c '^[0-9c]' || true
      tool edit_file --path disk/a --old_text old --new_text newer > /dev/null; cat disk/a`);
    expect(output).toMatch(/^(.*the disk is full.*\n){3}old old\na b c filler\n0\nnewer\n$/);
  });

  test("with no room for the old content in the state folder, the file is not touched", async () => {
    const output = await inPrivate(`
      mount -t tmpfs -o size=1m none ~; seq 300000 > a
      tool edit_file --path a --old_text 300000 --new_text x; tail -n 1 a`);
    expect(output).toMatch(/state folder.*disk is full.*\n300000\n$/);
  });

  test("a deletion goes to a trash on its own filesystem, which an undo empties", async () => {
    const output = await inPrivate(`
      mkdir disk; mount -t tmpfs none disk; mkdir -p disk/a/b; echo kept > disk/a/b/c
      tool apply_changes '{"title":"t","steps":[{"action":"delete","path":"disk"}]}'
      tool apply_changes '{"title":"t","steps":[{"action":"delete","path":"disk/a/b"}]}' | grep -o 'rm -rf.*'
      stat -c %a disk/.hostlamp-trash-*; tool undo_change > /dev/null; ls -A disk; cat disk/a/b/c`);
    expect(output).toMatch(/mount point.*\nrm -rf \S+\/disk\/\.hostlamp-trash-\w+\n700\na\nkept\n$/);
  });

  test("a read-only mount is refused", async () => {
    const output = await inPrivate(`
      mkdir disk; mount -t tmpfs -o ro none disk; "$NODE" "$CLI" call write_file --path disk/a --content x 2>&1 || true`);
    expect(output).toContain("read-only filesystem");
  });

  test.skipIf(lacksProgram("nginx"))("the installed nginx configuration gets the whole test", async () => {
    const output = await inPrivate(`
      cp -a /etc/nginx copy; mount --bind copy /etc/nginx; site=/etc/nginx/conf.d/a.conf
      for folder in /run /var/lib/nginx /var/log/nginx; do mount -t tmpfs none $folder; done
      tool write_file --path $site --content 'server { listen 81; access_log /no/such/log; }'
      tool write_file --path $site --content 'server { listen 81; }'`);
    expect(output).toMatch(/^Nothing was written.*\n.*\/no\/such\/log.*\nCreated.*\n$/);
  });

  test("a kernel setting is set, refused and undone", async () => {
    // This setting belongs to the script's own IPC namespace.
    const output = await inPrivate(`
      setting=/proc/sys/kernel/msgmax; echo 1000 > $setting
      tool write_file --path $setting --content 2000; cat $setting
      tool write_file --path $setting --content nonsense
      tool undo_change; cat $setting`);
    expect(output).toMatch(/until the next boot.*\n2000\nThe kernel refused.*\nUndid.*\n1000\n$/);
  });
});
