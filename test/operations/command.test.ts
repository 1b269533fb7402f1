import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { testUser } from "../support/cli.ts";
import { http } from "../support/http.ts";
import { connectClient, requestId } from "../support/mcp-clients.ts";
import { expectToEnd, PATIENTLY, pidIn, UNTIL_GO } from "../support/processes.ts";

function script(options?: Parameters<typeof testUser>[0]) {
  const user = testUser(options);
  const call = (tool: string, args: object, ...flags: string[]) =>
    user.run("call", ...flags, tool, JSON.stringify(args));
  return {
    ...user,
    call,
    ask: async (tool: string, args: object, ...flags: string[]) =>
      requestId((await call(tool, args, ...flags)).stdout),
    detail: async (id: string) => JSON.parse((await user.run("operations", id, "--json")).stdout),
    read: (name: string) => readFileSync(join(user.cwd, name), "utf8"),
  };
}

test("a yes runs it though the script that asked has ended, and the script's repeat gets the result once", async () => {
  const { call, run, read } = script({ env: { FROM_ASKER: "here" } });
  const args = { command: "echo ran $FROM_ASKER | tee -a out" };
  const asked = await call("execute_command", args);
  expect(asked.status).toBe(3);
  await run("approve", requestId(asked.stdout), "--yes");
  await run("operations", requestId(asked.stdout));
  expect(read("out")).toBe("ran here\n");
  expect(await call("execute_command", args)).toMatchObject({
    status: 0,
    stdout: "Exit status 0\nran here\n",
  });
  expect((await call("execute_command", args)).status).toBe(3);
  expect(read("out")).toBe("ran here\n");
});

test("many yeses at once run it once", async () => {
  const { ask, run, read } = script();
  const id = await ask("execute_command", { command: "echo ran >> out" });
  await Promise.all(Array.from({ length: 5 }, () => run("approve", id, "--yes")));
  expect((await run("operations", id)).status).toBe(0);
  expect(read("out")).toBe("ran\n");
});

test("it runs under the policy of the process that was asked, and only the person can lift its confinement", async () => {
  const { ask, run, cwd } = script({ files: { "salaries.txt": "forty-two\n" } });
  const cat = (more = {}) =>
    ask("execute_command", { command: "cat salaries.txt", ...more }, "--protect", join(cwd, "salaries.txt"));
  const confined = await cat({ unconfined: true });
  expect((await run("approve", confined, "--yes")).stdout).toContain("Confined:");
  expect((await run("operations", confined)).stdout).toMatch(/Permission denied.*failed: exit status 1/s);

  const lifted = await cat({ timeout: 20 });
  await run("approve", lifted, "--yes", "--unconfined");
  expect((await run("operations", lifted)).stdout).toMatch(/confinement was lifted.*forty-two/s);
  expect((await run("audit", "--outcome", "success", "--changes")).stdout).toContain("unconfined");
});

test("a request whose file has changed is void before the yes, and stays so when the file is restored", async () => {
  const { ask, run, cwd, read, detail } = script({ files: { a: "one\n" } });
  const id = await ask("write_file", { path: "a", content: "new\n" });
  writeFileSync(join(cwd, "a"), "other\n");
  expect((await run("approve")).stdout).toContain("No request is waiting");
  expect(await detail(id)).toMatchObject({
    state: "void",
    failure: `${cwd}/a has changed since the request`,
  });
  writeFileSync(join(cwd, "a"), "one\n");
  expect(await run("approve", id, "--yes")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("void"),
  });
  expect(read("a")).toBe("one\n");
});

test("a set is void once what it would delete is gone or its new name is taken, but not when a log grows", async () => {
  const { ask, cwd, detail } = script({ files: { log: "one\n", old: "", a: "" } });
  const ids: string[] = [];
  for (const step of [
    { action: "delete", path: "log" },
    { action: "delete", path: "old" },
    { action: "move", path: "a", to: "b" },
  ])
    ids.push(await ask("apply_changes", { title: "Tidy", steps: [step] }));
  for (const name of ["log", "b"]) writeFileSync(join(cwd, name), "one\ntwo\n");
  rmSync(join(cwd, "old"));
  expect((await Promise.all(ids.map(detail))).map(({ state }) => state)).toEqual([
    "requested",
    "void",
    "void",
  ]);
});

test("a failed command and a finished edit tell what happened", async () => {
  const { ask, run, audit, detail } = script({ files: { a: "one\n" } });
  const failing = await ask("execute_command", { command: "echo oops >&2; exit 3" });
  const edit = await ask("edit_file", { path: "a", old_text: "one", new_text: "two" });
  for (const id of [failing, edit]) await run("approve", id, "--yes");
  expect(await run("operations", failing)).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/exit 3\n.*Approved by cli.*oops\n.*failed: exit status 3/s),
  });
  expect(await audit("--outcome", "failed")).toMatchObject([
    { operation: failing, failure: "exit status 3", decidedBy: "cli" },
  ]);
  expect(await detail(edit)).toMatchObject({
    state: "finished",
    preview: expect.stringContaining("-one\n+two"),
    changeId: expect.any(String),
  });
});

test("a model follows its command, and sees its output masked while it runs", async () => {
  const { stdio, run, cwd } = script();
  const { call } = await connectClient(stdio());
  const id = requestId(
    (
      await call("execute_command", {
        command: `printf 'first\\nDB_PASSWORD='; printf '%s\\n' Zq81$((1+1))hGw; ${UNTIL_GO}; echo last`,
      })
    ).text,
  );
  expect((await call("operation_status", { id })).text).toContain("waiting for approval");
  await run("approve", id, "--yes");
  await vi.waitFor(
    async () =>
      expect((await call("operation_status", { id })).text).toMatch(
        /running\nOutput:\nfirst\nDB_PASSWORD=\[hostlamp:masked\]$/,
      ),
    PATIENTLY,
  );
  writeFileSync(join(cwd, "go"), "");
  const { text } = await call("operation_status", { id, wait: 25 });
  expect(text).toMatch(/: done\nExit status 0\nfirst\n.*\nlast$/);
  expect(text).not.toContain("Zq812hGw");
  expect((await call("operation_status")).text).toMatch(
    new RegExp(`^1 operation of yours:\n${id} .* done: printf`),
  );
});

test("a flood of output takes bounded room, and keeps its start and its end", async () => {
  const { ask, run, call, home } = script();
  const id = await ask("execute_command", { command: "seq 3000000" });
  await run("approve", id, "--yes");
  await call("operation_status", { id, wait: 25 });
  expect((await call("operation_status", { id, offset: 0 })).stdout).toMatch(
    /of 22888896:\n1\n2\n.*\nNext: offset=\d+\n$/s,
  );
  expect((await call("operation_status", { id, offset: 22_888_880 })).stdout).toMatch(
    /\n2999999\n3000000\n$/,
  );
  expect(readFileSync(join(home, `.local/state/hostlamp/operations/parts/${id}.output`)).length).toBeLessThan(
    9 * 2 ** 20,
  );
});

test("paging passes from the start that is kept to the end, though the cut falls inside a line", async () => {
  const { ask, run, call } = script();
  const id = await ask("execute_command", { command: "yes 'twelve bytes' | head -n 800000; echo the end" });
  await run("approve", id, "--yes");
  expect((await run("operations", id)).stdout.slice(-60)).toContain("twelve bytes\nthe end\n");
  const lastLine = 4 * 2 ** 20 - ((4 * 2 ** 20) % 13);
  const { output } = JSON.parse((await call("operation_status", { id, offset: lastLine }, "--json")).stdout);
  expect(output.nextOffset).toBeGreaterThan(lastLine);
});

test("a model cannot read what the person's own command printed", async () => {
  const { ask, run, stdio, cwd } = script({ files: { "salaries.txt": "forty-two\n" } });
  const id = await ask("execute_command", { command: "cat salaries.txt" });
  await run("approve", id, "--yes");
  const model = await connectClient(stdio("--protect", join(cwd, "salaries.txt")));
  expect((await model.call("operation_status", { id, wait: 25 })).text).toContain(`${id} is not among yours`);
});

test("a repeat says that its result is an earlier one, if another change has run since", async () => {
  const { ask, call, run } = script();
  const write = (content: string) => ({ path: "a", content });
  for (const content of ["on", "off"]) await run("approve", await ask("write_file", write(content)), "--yes");
  expect((await call("write_file", write("on"))).stdout).toMatch(
    /other changes have run since.*To run it again/,
  );
  expect((await call("write_file", write("off"))).stdout).not.toContain("To run it again");
});

test("an operation whose process is killed says so, and is not run again", async () => {
  const { ask, run, cwd, detail, read } = script();
  const id = await ask("execute_command", { command: `echo ran >> out; echo $$ > pid; ${UNTIL_GO}` });
  await run("approve", id, "--yes");
  const pid = await pidIn(join(cwd, "pid"));
  const parentOf = (child: number) =>
    Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${child}/status`, "utf8"))[1]);
  let own = pid;
  while (!readFileSync(`/proc/${own}/cmdline`, "utf8").includes(id)) own = parentOf(own);
  process.kill(own, "SIGKILL");
  await expectToEnd(own);
  expect(await detail(id)).toMatchObject({ state: "finished", failure: "interrupted" });
  writeFileSync(join(cwd, "go"), "");
  await expectToEnd(pid);
  expect(read("out")).toBe("ran\n");
});

test("a token follows only its own operations, and no job outlasts its operation or holds hostlamp's keys", async () => {
  const { serve, token, ask, run, home } = script({ env: { ANTHROPIC_API_KEY: "not-for-the-disk" } });
  const [{ url }, other] = await Promise.all([serve("--no-ui"), token()]);
  const id = await ask("execute_command", { command: "true" });
  expect((await http(`${url}/tools/operation_status`, { token: other, body: { id } })).status).toBe(404);
  expect(
    (await http(`${url}/api/operations/${id}`, { token: other, body: { order: "approve" } })).status,
  ).toBe(403);
  const parts = join(home, ".local/state/hostlamp/operations/parts");
  expect(readFileSync(join(parts, `${id}.job.json`), "utf8")).not.toContain("not-for-the-disk");
  await run("approve", id, "--deny");
  expect(readdirSync(parts)).toEqual([`${id}.shown.json`]);
});

test("a user's own tool runs at the yes too, after the script that asked has ended", async () => {
  const module = `import { appendFileSync } from "node:fs"; import { defineTool } from "hostlamp";
    export const mark = defineTool({ name: "mark", description: "Marks.", access: "change", run: () => appendFileSync("marks", "x") });`;
  const { ask, run, read } = script({
    homeFiles: {
      ".config/hostlamp/tools.js": module,
      ".config/hostlamp/package.json": '{"type":"module"}',
      ".config/hostlamp/config.toml": 'tool_modules = ["tools.js"]',
    },
  });
  expect((await run("approve", await ask("mark", {}), "--yes")).stdout).toContain(": done");
  expect(read("marks")).toBe("x");
});

test("a card shows a blank that ends a path", async () => {
  const { ask, run, cwd } = script();
  const id = await ask("write_file", { path: "motd ", content: "x\n" });
  expect((await run("approve", id)).stdout).toContain(`${cwd}/motd⟦1 blank⟧`);
  expect(existsSync(join(cwd, "motd "))).toBe(false);
});
