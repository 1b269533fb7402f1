import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { packagePath } from "../../src/core/package.ts";
import { scratch } from "../support/scratch.ts";

test("an edit of the program that keeps its length runs, and the cache is renewed once", () => {
  const copy = scratch();
  const folder = join(copy, "dist/node");
  cpSync(packagePath("dist/node"), folder, { recursive: true });
  symlinkSync(packagePath("node_modules"), join(copy, "node_modules"));
  const input = `${JSON.stringify({
    jsonrpc: "2.0",
    id: 1,
    method: "initialize",
    params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "1" } },
  })}\n`;
  const run = (...args) =>
    execFileSync(process.execPath, [join(folder, "cli.js"), ...args], {
      env: { HOME: scratch() },
      input,
      encoding: "utf8",
    });
  const cacheInode = () =>
    statSync(
      join(
        folder,
        readdirSync(folder).find((name) => name.endsWith(".cache")),
      ),
    ).ino;

  const built = cacheInode();
  run("mcp");
  expect(cacheInode()).toBe(built);

  const program = join(folder, "program.js");
  writeFileSync(program, readFileSync(program, "utf8").replace("offer no tool", "OFFER NO TOOL"));
  expect(run("mcp", "--help")).toContain("OFFER NO TOOL");
  const renewed = cacheInode();
  expect(renewed).not.toBe(built);
  expect(run("mcp", "--help")).toContain("OFFER NO TOOL");
  expect(cacheInode()).toBe(renewed);
});
