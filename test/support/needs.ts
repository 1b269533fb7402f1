import { createPrograms } from "../../src/core/programs.ts";

/**
 * For `describe.skipIf(lacks("nginx", hasProgram("nginx")))`. A missing part is announced;
 * with REQUIRE_ALL_TESTS, as in CI, it is a failure.
 */
export function lacks(what: string, isPresent: boolean): boolean {
  if (isPresent) return false;
  if (process.env.REQUIRE_ALL_TESTS) throw new Error(`These tests need ${what}.`);
  process.stderr.write(`SKIPPED: tests that need ${what}\n`);
  return true;
}

export function lacksProgram(...programs: string[]): boolean {
  return programs.some((program) => lacks(program, createPrograms(process.env).which(program) !== undefined));
}

export function lacksRoot(): boolean {
  return lacks("root", process.getuid?.() === 0);
}
