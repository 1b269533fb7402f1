import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { crontabFault } from "../../src/files/changes/checkers/cron.ts";
import { CLI, testUser } from "../support/cli.ts";
import { lacksProgram, lacksRoot } from "../support/needs.ts";

const writeCall = (path: string, content: string) => [
  ...["call", "--approval=client", "write_file"],
  JSON.stringify({ path, content }),
];

async function written(path: string, content: string) {
  const { stdout, stderr } = await testUser().run(...writeCall(path, content));
  return stdout + stderr;
}

describe("cron", () => {
  test("a job with four time fields is refused, and one with five is written", async () => {
    expect(await written("cron.d/backup", "0 3 * * root backup\n")).toMatch(/line 1: the day of the week/);
    expect(await written("cron.d/backup", "0 3 * * * root backup\n")).toMatch(/^Created/);
  });

  test.skipIf(!existsSync("/etc/debian_version"))("a name that cron passes over is refused", async () => {
    expect(await written("cron.d/backup.cron", "0 3 * * * root backup\n")).toContain("no dot");
    expect(await written("cron.daily/backup.sh", "#!/bin/sh\n")).toContain("no dot");
  });

  test.each([
    "# why\n\n  MAILTO = ''\n*/5 1-5,22 1 JAN-mar Mon-Fri www-data cd / && a=b run\n",
    "@reboot\troot\trun\n-0~30 0 * * 7 root run\n# no line end",
    "",
  ])("%j is valid", (text) => {
    expect(crontabFault(text, true)).toBeUndefined();
  });

  test.each([
    ["60 * * * * root run\n", "minute"],
    ["*/0 * * * * root run\n", "minute"],
    ["\n0 0 0 * * root run\n", "line 2: the day of the month"],
    ["* * * * * /usr/bin/run now\n", "a user"],
    ["* * * * * * root run\n", "a user"],
    ["@sometimes root run\n", "no such @"],
    ["* * * * * root run", "no line end"],
    ["* * * * * root run\r\n", "CRLF"],
  ])("%j is not", (text, fault) => {
    expect(crontabFault(text, true)).toContain(fault);
  });

  test("no job is valid with a time field left out", () => {
    const field = fc.constantFrom("*", "1", "*/2", "1-5", "2,4");
    fc.assert(
      fc.property(fc.array(field, { minLength: 5, maxLength: 5 }), fc.boolean(), (fields, hasUser) => {
        const job = (times: string[]) => `${times.join(" ")} ${hasUser ? "root " : ""}run now\n`;
        expect(crontabFault(job(fields), hasUser)).toBeUndefined();
        expect(crontabFault(job(fields.slice(1)), hasUser)).toContain("line 1");
      }),
    );
  });
});

test.skipIf(lacksProgram("findmnt"))("an absent disk is accepted in fstab only with nofail", async () => {
  const line = (options: string) => `UUID=0000 /mnt/absent ext4 ${options} 0 2\n`;
  expect(await written("fstab", line("defaults,nofail"))).toMatch(/^Created[^\n]*\n$/);
  expect(await written("fstab", line("nofail") + line("defaults"))).toMatch(/^Nothing was written/);
});

test.skipIf(lacksRoot() || lacksProgram("nft"))(
  "nftables rules are checked with their fragments",
  async () => {
    const { cwd, env } = testUser();
    // A network of its own, so that nft never speaks to this machine's firewall.
    const write = (path: string, content: string) =>
      promisify(execFile)("unshare", ["--net", process.execPath, CLI, ...writeCall(path, content)], {
        cwd,
        env,
      })
        .catch((failure) => failure)
        .then(({ stdout, stderr }) => stdout + stderr);
    expect(await write("nftables.conf", "nonsense here\n")).toMatch(
      /^Nothing was written.*\n.*conf:1.*syntax/,
    );
    const main = `define web = 80\ninclude "${cwd}/nftables.d/*.nft"\n`;
    expect(await write("nftables.conf", main)).toMatch(/^Created[^\n]*\n$/);
    const rule = (port: string) => `table inet t {\n chain c {\n tcp dport ${port} accept\n }\n}\n`;
    expect(await write("nftables.d/a.nft", rule("$wbe"))).toMatch(/^Nothing was written.*\n.*a\.nft:3/);
    expect(await write("nftables.d/a.nft", rule("$web"))).toMatch(/^Created[^\n]*\n$/);
  },
);
