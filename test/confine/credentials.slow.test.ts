import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { MASK } from "../../src/core/text.ts";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { connectClient } from "../support/mcp-clients.ts";

/** Model-labelled sets of ordinary server files. Each made-up credential holds ZQX. */
const SETS = ["credentials", "credentials-1", "credentials-2"];

const load = (name: string) =>
  JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), "utf8"));

describe.skipIf(lacksContainers()).each(SETS)("%s on a real host", (name) => {
  const { files, commandLines, logLines, notSecret, harmless = {} } = load(name);
  const paths = Object.keys(files);
  let host: Container;

  function put(path: string, content: string) {
    mkdirSync(dirname(host.pathOf(path)), { recursive: true });
    writeFileSync(host.pathOf(path), content);
  }

  async function caller() {
    const { call } = await connectClient(host.commandLine(["hostlamp", "mcp"]));
    return async (tool: string, args: object) => {
      const reply = await call(tool, args);
      expect(JSON.stringify(reply), JSON.stringify(args)).not.toContain("ZQX");
      return reply.text;
    };
  }

  beforeAll(async () => {
    host = await startContainer();
    for (const path of paths) put(path, files[path]);
  }, 600_000);
  afterAll(() => host?.stop());

  test("no value shows through a page, a search or a command", async () => {
    const call = await caller();
    for (const path of paths) {
      const page = await call("get_file_content", { path });
      if (page.startsWith("I cannot disclose")) continue;
      expect(page, path).toContain(MASK);
      const plain = files[path].split("\n").filter((line: string) => !line.includes("ZQX"));
      for (const line of [...plain, ...(harmless[path] ?? [])]) expect(page, path).toContain(line);
      expect(await call("run_readonly_command", { command: `cat '${path}'` })).toContain(page.trimEnd());
      await call("search_files", { directory: path, contains: "e" });
    }
    const quoted = paths.map((path) => `'${path}'`).join(" ");
    for (const reader of ["cut -d= -f2-", "awk '{print $NF}'", "grep -n .", "diff -u --from-file=/dev/null"])
      expect(await call("run_readonly_command", { command: `${reader} ${quoted}` })).toContain(MASK);
    expect(await call("search_files", { directory: "/srv", contains: "ZQ" })).toMatch(/^No files/);
  });

  test("nor through command lines, the journal or a service's log", async () => {
    const lines = [...commandLines, ...logLines];
    put("/srv/talker/lines", `${lines.join("\n")}\n`);
    put("/srv/talker/.env", "DB_PASSWORD=ZQXlearned1\n");
    put(
      "/srv/talker/run",
      "#!/bin/sh\ncat /srv/talker/lines\necho 'error: ZQXlearned1 was refused'\nexit 1\n",
    );
    await host.sh("systemd-run --unit=talker sh /srv/talker/run");
    for (const line of commandLines)
      await host.run([
        "systemd-run",
        "bash",
        "-c",
        'exec -a "marked $0" sleep 60',
        line.replaceAll("$", () => "$$"),
      ]);
    await host.until("systemctl is-failed talker && journalctl -u talker | grep -q refused");
    const call = await caller();
    expect(await call("list_processes", { match: "marked" })).toContain(MASK);
    for (const mode of ["summary", "lines"])
      expect(await call("query_logs", { source: "talker", mode })).toContain(MASK);
    expect(await call("service_status", { name: "talker" })).toContain(`${MASK} was refused`);
    expect(await call("host_overview", {})).toContain("talker");
  });

  test("what is no secret is left whole", async () => {
    const content = `${notSecret.join("\n")}\n`;
    put("/srv/plain.conf", content);
    const call = await caller();
    expect(await call("get_file_content", { path: "/srv/plain.conf" })).toBe(content);
    expect(await call("run_readonly_command", { command: "cat /srv/plain.conf" })).toContain(
      content.trimEnd(),
    );
  });
});
