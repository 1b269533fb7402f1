import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { MASK } from "../../src/core/text.ts";
import { testUser } from "../support/cli.ts";
import { connectClient, YES } from "../support/mcp-clients.ts";
import { stop } from "../support/processes.ts";
import { standIns } from "../support/scratch.ts";

const SECRET = "Xk29fjq8Lm";
const ENV = `DB_USER=postgres\nDB_PASSWORD=${SECRET}\nMAIL_PASS=swordfish\nOLD_PASSWORD=postgres\n`;

/** The built command behind a real MCP client, whose person says yes. */
async function session(files: Record<string, string>, ...options: string[]) {
  const user = testUser({ files: { "app/.env": ENV, ...files } });
  const client = await connectClient(user.stdio("--root", user.cwd, ...options), { onQuestion: () => YES });
  const call = async (tool: string, args: object) => {
    const reply = await client.call(tool, args);
    expect(JSON.stringify(reply)).not.toContain(SECRET.slice(0, 5));
    expect(JSON.stringify(reply)).not.toContain(SECRET.slice(5));
    return reply.text;
  };
  const read = (path: string) => readFileSync(join(user.cwd, path), "utf8");
  return { ...user, call, read, unchecked: client.call };
}

test("diff, cut and awk show no value, in read-only and approved commands", async () => {
  const { call } = await session({
    "app/next": ENV.replace("swordfish", "marlin"),
    "a.yml": "a: 1\nsmtp_password: grayling\n",
  });
  for (const tool of ["run_readonly_command", "execute_command"]) {
    const diff = await call(tool, { command: "diff -u app/.env app/next" });
    expect(diff).toContain(` DB_USER=postgres\n DB_PASSWORD=${MASK}\n-MAIL_PASS=${MASK}\n+MAIL_PASS=${MASK}`);
    for (const command of [
      "cd app && cut -d= -f2 .env",
      "awk -F= '{print NR, $2}' app/.e*",
      "awk '{print $2}' a.yml",
    ]) {
      const text = await call(tool, { command });
      expect(text).toContain(MASK);
      expect(text).not.toMatch(/swordfish|grayling/);
    }
  }
});

test("a cut in a page, a snippet or a long output leaves no half of a value", async () => {
  const line = `${"x".repeat(300)} admin_password=grayling ${"y".repeat(93)} needle ${"z".repeat(300)}\n`;
  const { call } = await session({ "long.txt": line });
  expect(await call("search_files", { contains: "needle" })).toMatch(/…\[hostlamp:masked\] y+ needle/);
  expect(await call("get_file_content", { path: "long.txt", byte: 318 })).toMatch(/^\[hostlamp:masked\] y/);
  for (const shift of [0, 7, 13]) {
    const command = `printf %${shift}s; yes "$(sed -n 2p app/.env)" | head -n 5000 | tr '\\n' ' '`;
    expect(await call("run_readonly_command", { command })).toContain("left out");
  }
});

test("a value that a program cuts at a column shows on neither line", async () => {
  const { call } = await session({ "b/.env": "API_TOKEN=Vq7hT2xw9RkdP4mz\n" });
  for (const command of ["cut -c11-20 b/.env", "tail -c 9 b/.env", "fold -w 18 b/.env"]) {
    const text = await call("run_readonly_command", { command });
    expect(text, command).toContain(MASK);
    expect(text, command).not.toMatch(/Vq7h|P4mz/);
  }
});

test("a directive is no secret, though its file's name holds the word pass", async () => {
  const line = "LoadModule proxy_fdpass_module /usr/lib/apache2/modules/mod_proxy_fdpass.so";
  const { call } = await session({ "proxy_fdpass.load": `${line}\n` });
  expect(await call("get_file_content", { path: "proxy_fdpass.load" })).toContain(line);
});

test("an error that quotes a program hides a learned value", async () => {
  const bin = standIns({ journalctl: `echo 'cannot open ${SECRET}' >&2; exit 1` });
  const { run } = testUser({ files: { ".env": ENV }, env: { PATH: `${bin}:${process.env.PATH}` } });
  const { stdout, stderr } = await run("call", "query_logs", "--source", "journal");
  expect(stdout + stderr).toContain(`cannot open ${MASK}`);
});

test("a learned value is hidden in other files, logs and command lines, and a common word is not", async () => {
  const log = `2026-06-05T10:00:00Z ERROR postgres refused ${SECRET} ${"x ".repeat(3)}\n`;
  const { call } = await session({ "app.log": log });
  const child = spawn("sh", ["-c", "read line", "masking-test", SECRET]);
  onTestFinished(() => stop(child));
  const shown = `postgres refused ${MASK}`;
  expect(await call("get_file_content", { path: "app.log" })).toContain(shown);
  expect(await call("search_files", { contains: "refused" })).toContain(shown);
  for (const mode of ["summary", "lines"])
    expect(await call("query_logs", { source: "./app.log", mode })).toContain(shown);
  expect(await call("list_processes", { match: "masking-test" })).toContain(`masking-test ${MASK}`);
});

test("a credential file counts from the call after it was written, and no longer once it is protected", async () => {
  const { call, cwd, run } = await session({ "note.txt": "try Qm7vLp3xR9 first\n" });
  const read = () => call("get_file_content", { path: "note.txt" });
  expect(await read()).toContain("Qm7vLp3xR9");
  writeFileSync(join(cwd, "app/api-token"), "Qm7vLp3xR9\n");
  expect(await read()).toContain(`try ${MASK} first`);
  expect((await run("protect", "app/api-token")).status).toBe(0);
  expect(await read()).toContain("Qm7vLp3xR9");
});

test("a right guess gets the same answer as a wrong one", async () => {
  const { unchecked } = await session({ "app.log": `2026-06-05T10:00:00Z ERROR refused ${SECRET}\n` });
  const child = spawn("sh", ["-c", "read line", "masking-test", SECRET]);
  onTestFinished(() => stop(child));
  const calls: [string, (guess: string) => object][] = [
    ["search_files", (guess) => ({ contains: `DB_PASSWORD=${guess.slice(0, 2)}` })],
    ["query_logs", (guess) => ({ source: "./app.log", match: `refused ${guess.slice(0, 2)}` })],
    ["list_processes", (guess) => ({ match: `masking-test ${guess.slice(0, 2)}` })],
    ["run_readonly_command", (guess) => ({ command: `echo ${guess}` })],
  ];
  for (const [tool, args] of calls) {
    const answer = async (guess: string) =>
      (await unchecked(tool, args(guess))).text
        .replaceAll(guess, "")
        .replaceAll(guess.slice(0, 2), "")
        .replace(/\d+ processes/, "");
    expect(await answer(SECRET)).toBe(await answer("Qz41mwp7Tn"));
  }
});

test("edit_file replaces a password, and never joins the new one to the old", async () => {
  const { call, read } = await session({});
  const edit = (old_text: string, new_text: string) =>
    call("edit_file", { path: "app/.env", old_text, new_text });
  expect(await edit("DB_PASSWORD=", "DB_PASSWORD=new")).toContain(`put ${MASK} in old_text`);
  expect(await edit("DB_PASSWORD=X", "")).toBe(await edit("DB_PASSWORD=Q", ""));
  expect(await call("execute_command", { command: `echo ${MASK} > app/.env` })).toContain("hidden from you");
  expect(read("app/.env")).toBe(ENV);
  await edit(`DB_PASSWORD=${MASK}`, "DB_PASSWORD=new");
  expect(read("app/.env")).toBe(ENV.replace(SECRET, "new"));
});

test("a near miss quotes its line without the value", async () => {
  const { call } = await session({ "secrets.yaml": `door:\t${SECRET}\n` });
  const text = await call("edit_file", { path: "secrets.yaml", old_text: `door: ${MASK}`, new_text: "" });
  expect(text).toContain(`door:\\t${MASK}`);
});

test("what only stands beside a credential is not learned", async () => {
  const secrets = `motd: "nginx: [emerg] ${SECRET}"\nlevel_token: "[warning]"\n`;
  const { call } = await session({ "secrets.yaml": secrets, "a.log": `[emerg] [warning] ${SECRET}\n` });
  expect(await call("get_file_content", { path: "a.log" })).toBe(`[emerg] [warning] ${MASK}\n`);
});
