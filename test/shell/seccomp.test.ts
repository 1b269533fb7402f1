import { execFileSync } from "node:child_process";
import { constants } from "node:os";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  AUDIT_ARCH,
  BPF,
  compileFilter,
  type Instruction,
  VERDICT,
} from "../../src/confine/kernel/seccomp.ts";
import { CALLS, type CallName, callNumber } from "../../src/confine/kernel/syscalls.ts";
import { lacksProgram } from "../support/needs.ts";

/** Runs a filter as the kernel would, so that the table of the other processor is tested too. */
function evaluate(program: Instruction[], arch: number, number: number, args: number[] = []) {
  const data = [number, arch, 0, 0, ...args.flatMap((value) => [value, 0])];
  let accumulator = 0;
  for (let at = 0; at < program.length; at++) {
    const [code, ifTrue, ifFalse, value] = program[at] as Instruction;
    if (code === BPF.return) return value;
    if (code === BPF.load) accumulator = data[value / 4] ?? 0;
    else if (code === BPF.and) accumulator = (accumulator & value) >>> 0;
    else at += accumulator === value ? ifTrue : ifFalse;
  }
  throw new Error("The filter ran off its end.");
}

/** The generic table is arm64's, given the options that its own header sets. */
const HEADERS = {
  [process.arch]: "#include <asm/unistd.h>",
  arm64: `${["RENAMEAT", "NEW_STAT", "SET_GET_RLIMIT"].map((want) => `#define __ARCH_WANT_${want}\n`).join("")}#include <asm-generic/unistd.h>`,
};

describe.skipIf(lacksProgram("cpp"))("the call numbers", () => {
  it.each(Object.entries(HEADERS))("are those of the kernel's headers for %s", (architecture, header) => {
    const names = Object.keys(CALLS) as CallName[];
    const input = `${header}\n${names.map((name) => `@ __NR_${name}`).join("\n")}`;
    const expanded = execFileSync("cpp", ["-P"], { input, encoding: "utf8" }).matchAll(/^@ (\d+)?/gm);
    const numbers = [...expanded].map(([, number]) => number && Number(number));
    expect(names.map((name) => callNumber(name, architecture))).toEqual(numbers);
  });
});

describe.each(["x64", "arm64"] as const)("the filter for %s", (architecture) => {
  const [scoped, unscoped] = [compileFilter(architecture, true), compileFilter(architecture, false)];
  const allows = (name: CallName, args: number[], program = scoped) =>
    evaluate(program, AUDIT_ARCH[architecture], callNumber(name, architecture) ?? -1, args) === VERDICT.allow;

  it("kills another architecture, and has no jump too long to encode", () => {
    expect(evaluate(scoped, 0x40000003, 3)).toBe(VERDICT.kill);
    expect(Math.max(...scoped.flatMap(([, ifTrue, ifFalse]) => [ifTrue, ifFalse]))).toBeLessThan(256);
  });

  it("answers ENOSYS to every call that it does not know, x32 ones included", () => {
    const known = new Set(Object.keys(CALLS).map((name) => callNumber(name as CallName, architecture)));
    const numbers = [...Array(600).keys()].flatMap((number) => [number, number | 0x40000000]);
    const verdicts = numbers
      .filter((n) => !known.has(n))
      .map((n) => evaluate(scoped, AUDIT_ARCH[architecture], n));
    expect(new Set(verdicts)).toEqual(new Set([VERDICT.errno | constants.errno.ENOSYS]));
    expect(allows("unshare", [0])).toBe(false);
  });

  it("allows only the two netlink sockets that answer questions", () => {
    fc.assert(
      fc.property(fc.nat(20), fc.nat(10), fc.nat(6), (domain, type, protocol) => {
        return allows("socket", [domain, type, protocol]) === (domain === 16 && [0, 4].includes(protocol));
      }),
      { numRuns: 2000 },
    );
  });

  it("allows truncation only with write access, and never the access mode 3", () => {
    fc.assert(
      fc.property(fc.nat(0o7777), (flags) => {
        const mode = flags & 3;
        return (
          allows("openat", [0, 0, flags]) === (mode === 1 || mode === 2 || (mode === 0 && !(flags & 0o1000)))
        );
      }),
    );
  });

  it("leaves signals to Landlock only where it can scope them", () => {
    expect(allows("kill", [77, 9])).toBe(true);
    expect([77, 0xffffffff, 0].map((pid) => allows("kill", [pid, 9], unscoped))).toEqual([
      false,
      false,
      true,
    ]);
    expect(allows("tgkill", [77, 77, 9], unscoped)).toBe(false);
  });
});
