import { existsSync } from "node:fs";
import { constants } from "node:os";
import { describe, expect, it } from "vitest";
import { whyNoLandlock } from "../../src/confine/commands/availability.ts";
import { packagePath } from "../../src/core/package.ts";
import type { Finding } from "../../src/doors/cli/doctor/checks.ts";
import { testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { lacksProgram } from "../support/needs.ts";
import { userAs } from "../support/plain-user.ts";

const noModel = async () => ({ OLLAMA_HOST: `127.0.0.1:${await freePort()}` });

it("reports every part of a sound install as ok, but for what this host lacks", async () => {
  const { run } = testUser({ env: await noModel(), files: { "flag/flag.txt": "x" } });
  const { stdout, stderr } = await run("doctor", "--json");
  const findings: Finding[] = JSON.parse(stdout);
  const lacking = {
    Model: /^Ollama is not running/,
    Account: /^not root|group/,
    control_service: /systemd is not running/,
    ...(!existsSync(packagePath("dist/web")) && { "Web app": /not built/ }),
  } as Record<string, RegExp>;
  expect(
    findings.filter(({ state, subject, detail }) => state !== "ok" && !lacking[subject]?.test(detail)),
  ).toEqual([]);
  expect(findings.map(({ subject }) => subject)).toEqual(
    expect.arrayContaining(["Settings", "State", "Tools", "Sandbox", "Protection", "Protected", "Search"]),
  );
  expect(stderr).toBe("");
});

describe("without Landlock", () => {
  /** Starts hostlamp under a filter that answers landlock_create_ruleset as such a kernel does. */
  const answering = (errno: number) => [
    "python3",
    "-c",
    `import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | ${errno}), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
c = ctypes.CDLL(None); c.prctl(38, 1, 0, 0, 0)
assert c.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[1], sys.argv[1:])`,
  ];

  it.skipIf(lacksProgram("python3")).each([
    ["ENOSYS", /built without Landlock.*execute_command runs.*No boot option/],
    ["EOPNOTSUPP", /not switched on at boot.*lsm=/],
    ["EPERM", /a filter on system calls.*seccomp profile/],
  ] as const)("gives the reason for %s, and what still works", async (errno, reason) => {
    const user = userAs("plain", { through: answering(constants.errno[errno]), env: await noModel() });
    const findings: Finding[] = JSON.parse((await user.run("doctor", "--json")).stdout);
    const { detail, fix } = findings.find(({ subject }) => subject === "Sandbox") as Finding;
    expect(`${detail} ${fix}`).toMatch(reason);
    expect(fix?.includes("lsm=")).toBe(errno === "EOPNOTSUPP");
    const { call } = await user.connect();
    expect((await call("execute_command", { command: "echo works" })).result.stdout).toBe("works\n");
  });

  it("tells an old kernel from one that was built without it", () => {
    expect(whyNoLandlock("ENOSYS", "5.4.0-200-generic", false).detail).toContain("too old");
    expect(whyNoLandlock("ENOSYS", "6.6.51+rpt-rpi-v8", false)).toEqual({
      detail: "Linux 6.6.51+rpt-rpi-v8 was built without Landlock",
      fix: "No boot option adds it: use a kernel built with CONFIG_SECURITY_LANDLOCK.",
    });
  });
});
