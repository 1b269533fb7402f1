import { execFileSync } from "node:child_process";
import { readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { testUser } from "../support/cli.ts";
import { http } from "../support/http.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";
import { lacksProgram } from "../support/needs.ts";
import { startProgram } from "../support/program.ts";
import { exec, installer } from "./install.ts";

const { pack, gitUrl, project, global } = installer();
const commandIn = (folder) => join(folder, "node_modules/.bin/hostlamp");
let tarball: string;
let repository: string;

describe.skipIf(lacksProgram("git", "setfattr", "getfattr"))("installed outside the checkout", () => {
  beforeAll(async () => {
    [tarball, repository] = await Promise.all([pack(), gitUrl()]);
  });

  describe.each([
    ["from a tarball, globally", () => global("a", tarball)],
    [
      "from a tarball, with install scripts off",
      () => project("b", tarball, "--ignore-scripts").then(commandIn),
    ],
    ["from a git URL, globally", () => global("c", repository)],
  ])("%s", (_, install) => {
    let command: string;
    beforeAll(async () => {
      command = await install();
    });

    test("searches, measures, writes and runs commands over MCP", async () => {
      const { cwd, env } = testUser({ files: { "deep/er/a.py": "needle\n", "notes.txt": "old\n" } });
      const { call } = await connectClient({ command, args: ["mcp"], cwd, env }, { onQuestion: () => YES });
      expect((await call("search_files", { directory: ".", contains: "needle" })).text).toContain(
        "deep/er/a.py",
      );
      expect((await call("disk_usage", { path: ".", depth: 1 })).text).toContain("deep");
      expect((await call("run_readonly_command", { command: "cat notes.txt" })).text).toContain("old");

      // Only through koffi can a replaced file keep its extended attributes.
      execFileSync("setfattr", ["-n", "user.origin", "-v", "kept", "notes.txt"], { cwd });
      await call("write_file", { path: "notes.txt", content: "new\n" });
      expect(readFileSync(join(cwd, "notes.txt"), "utf8")).toBe("new\n");
      expect((await exec("getfattr", ["--dump", "notes.txt"], { cwd })).stdout).toContain("kept");
    });

    test("serves the web app", async () => {
      const url = await startProgram([command, "serve", "--port", "0", "--no-open"], testUser()).printed(
        /listening on (\S+)\n/,
      );
      const assets = (await http(`${url}/`)).text.match(/ui\/assets\/[\w.-]+/g);
      expect(assets.join()).toMatch(/\.js/);
      for (const asset of assets) expect((await http(`${url}/${asset}`)).status).toBe(200);
    });

    test("carries the licences of what is bundled, and of nothing else", () => {
      const licences = readFileSync(join(realpathSync(command), "../../THIRD-PARTY-LICENCES"), "utf8");
      const names = [...licences.matchAll(/^=+\n(\S+) /gm)].map(([, name]) => name);
      expect(names).toEqual(
        expect.arrayContaining(["@modelcontextprotocol/server", "hono", "zod", "react-dom"]),
      );
      expect(names.filter((name) => ["vitest", "typescript", "koffi"].includes(name))).toEqual([]);
      expect(licences).toContain("Permission is hereby granted");
    });
  });
});
