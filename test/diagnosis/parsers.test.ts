import fc from "fast-check";
import { expect, test } from "vitest";
import { checkedName } from "../../src/diagnosis/services/find.ts";
import { MESSAGE_IDS, summariseUnitEvents } from "../../src/diagnosis/services/unit-events.ts";
import { parseContainerLog } from "../../src/host/containers/engines.ts";
import { containerFailure, parseInspection } from "../../src/host/containers/inspection.ts";
import { parseDpkgOwners } from "../../src/host/packages/dpkg.ts";
import { matching } from "../../src/host/packages/query.ts";
import { pairSteps, parseDnfLog } from "../../src/host/packages/rpm.ts";
import { parseBoots, parseSpanSeconds, parseUnitList } from "../../src/host/systemd/systemctl.ts";
import { describeFailure } from "../../src/host/systemd/trouble.ts";
import { parseUnits } from "../../src/host/systemd/unit.ts";

test.for(["● ", "* ", "× ", "  ", ""])("a unit's row may start with %j", (marker) => {
  expect(
    parseUnitList(
      `${marker}web.service loaded failed failed The web app\n${marker}-.mount loaded active mounted /`,
    ),
  ).toEqual([
    { name: "web.service", loadState: "loaded", state: "failed", subState: "failed" },
    { name: "-.mount", loadState: "loaded", state: "active", subState: "mounted" },
  ]);
});

test.for([
  [
    "Result=oom-kill\nExecMainCode=2\nExecMainStatus=9\nMemoryMax=1048576",
    "killed for lack of memory; killed by SIGKILL; with its memory limit of 1.0 MiB",
  ],
  [
    "Result=core-dump\nExecMainCode=3\nExecMainStatus=6\nMemoryMax=18446744073709551615",
    "killed by SIGABRT, core dumped",
  ],
  ["Result=signal\nExecMainCode=2\nExecMainStatus=9\nMemoryMax=infinity", "killed by SIGKILL"],
  ["Result=start-limit-hit\nExecMainCode=1\nExecMainStatus=0", "started too often, so systemd gave up"],
  [
    "Result=exit-code\nExecMainCode=2\nExecMainStatus=15\nExecStartPre={ path=/a ; argv[]=/a ; ignore_errors=no ; pid=5 ; code=exited ; status=2 }",
    "exit status 2",
  ],
])("explains %j", ([properties, expected]) => {
  expect(parseUnits(`Id=a.service\n${properties}\n`, 0).map(describeFailure)).toEqual([expected]);
});

test("a timer runs at the earlier of its two clocks", () => {
  const [timer] = parseUnits(
    "Id=a.timer\nNextElapseUSecRealtime=Thu 1970-01-01 05:00:00 UTC\nNextElapseUSecMonotonic=1h 1min 1.5s\n",
    1000,
  );
  expect(timer?.nextRunMs).toBe(3_662_500);
  expect(["0", "infinity", ""].map(parseSpanSeconds)).toEqual([undefined, undefined, undefined]);
});

test("reads the boots of old and new journalctl", () => {
  const [a, b] = ["a", "b"].map((digit) => digit.repeat(32));
  const text = `IDX BOOT ID FIRST ENTRY\n-1 ${a} Fri 2027-01-01 10:00:00 UTC—Fri 2027-01-01 11:00:00 UTC\n  0 ${b} Sat 2027-01-02 10:00:00 UTC Sat 2027-01-02 11:00:00 UTC`;
  expect(
    parseBoots(text).map(({ firstEntryMs }) => new Date(firstEntryMs).toISOString().slice(0, 13)),
  ).toEqual(["2027-01-01T10", "2027-01-02T10"]);
});

test("the starts of a boot, the stops of a shutdown and a timer's runs are no changes", () => {
  const script = `1 db.service started; 1 - bootFinished; 1 web.service stopped; 1 web.service started;
    1 job.service started; 1 job.service succeeded; 1 multi-user.target stopped; 1 db.service stopped;
    2 db.service started; 2 mail.service failed; 2 - bootFinished`;
  const entries = script.split(";").map((step, timeMs) => {
    const [boot, unit, id] = step.trim().split(" ");
    return {
      timeMs,
      unit,
      priority: 6,
      message: "",
      fields: { _BOOT_ID: boot, MESSAGE_ID: MESSAGE_IDS[id as "failed"] },
    };
  });
  expect(summariseUnitEvents(entries)).toMatchObject([
    { subject: "web.service", what: "restarted" },
    { subject: "mail.service", what: "failed" },
  ]);
});

test.for([
  [{ Status: "restarting", ExitCode: 0 }, "exit status 0"],
  [{ Status: "exited", ExitCode: 137 }, undefined],
  [{ Status: "exited", ExitCode: 137, OOMKilled: true }, "killed for lack of memory; exit status 137"],
  [{ Status: "created", ExitCode: 128, Error: "port is already allocated" }, "port is already allocated"],
  [
    { Status: "running", Health: { Status: "unhealthy", Log: [{ Output: "no answer\n" }] } },
    "its health check fails: no answer",
  ],
  [{ Status: "exited", ExitCode: 0, Health: { Status: "unhealthy" } }, undefined],
] as const)("judges a Docker container in %j", ([State, expected]) => {
  expect(
    parseInspection("docker", JSON.stringify([{ Id: "1", Name: "/web", State }])).map(containerFailure),
  ).toEqual([expected]);
});

test("a container's line that redraws itself is one line, at its own time", () => {
  const text = "2027-01-02T10:00:00.5Z 10%\r2027-?? 90%\r\n2027-01-02T10:00:00.1Z begun\n";
  expect(parseContainerLog(text)).toMatchObject([
    { message: "begun" },
    { message: "2027-?? 90%", timeMs: Date.parse("2027-01-02T10:00:00.5Z") },
  ]);
});

test("joins the steps in dnf 5's log, and adds what only the database knows", () => {
  const step = (minute: number, verb: string, nevra: string) =>
    `2027-01-02T12:0${minute}:00+0100 [7] INFO RPM callback ${verb} stop "${nevra}" amount 1 total 1`;
  const log = [
    step(1, "install", "a-b-2:2.0-1.fc41.x86_64"),
    step(2, "uninstall", "a-b-2:1.0-1.fc41.x86_64"),
    step(3, "uninstall", "gone-0:1.0-1.noarch"),
  ];
  const present = [
    { name: "a-b", version: "2:2.0-1.fc41", timeMs: 0 },
    { name: "manual", version: "1-1", timeMs: 1 },
  ];
  expect(pairSteps(parseDnfLog(log.join("\n")), present)).toMatchObject([
    { name: "manual", action: "installed" },
    {
      name: "a-b",
      previous: "2:1.0-1.fc41",
      version: "2:2.0-1.fc41",
      timeMs: Date.parse("2027-01-02T11:01Z"),
    },
    { name: "gone", action: "removed", version: "1.0-1" },
  ]);
});

test("a diversion owns nothing", () => {
  expect(
    parseDpkgOwners(
      "diversion by dash from: /bin/sh\nlocal diversion to: /bin/x\ndash, libc6:i386: /bin/sh\n",
    ),
  ).toEqual(["dash", "libc6"]);
});

test("a star in a package's name matches as in a regular expression", () => {
  const text = (letters: string) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  fc.assert(
    fc.property(text("ab"), text("ab*"), text("ab*"), (name, head, tail) => {
      const isExpected = new RegExp(`^${`${head}*${tail}`.replaceAll("*", ".*")}$`).test(name);
      expect(matching([{ name, version: "1", manager: "dpkg" }], `${head}*${tail}`).length > 0).toBe(
        isExpected,
      );
    }),
  );
});

test("an accepted name is never an option, a pattern, a path or two words", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."a-.@*?[/ \n=;\\"), maxLength: 4 }), (typed) => {
      let name: string;
      try {
        name = checkedName(typed);
      } catch (error) {
        expect(error).toMatchObject({ code: "invalid_input" });
        return;
      }
      expect(name).not.toMatch(/^-|^$|[*?[/\s=;]/);
    }),
    { numRuns: 2000 },
  );
});
