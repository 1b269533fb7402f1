import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../src/config/config.ts";
import { packagePath } from "../../src/core/package.ts";
import { lacksProgram } from "../support/needs.ts";
import { scratch, type Tree } from "../support/scratch.ts";

const SHIPPED = ["compose.yaml", "compose.gpu.yaml", "compose.host.yaml", "scripts/setup.sh"];
const UNCOMMENTED = readFileSync(packagePath(".env.example"), "utf8").replace(/^#(?=\w+=)/gm, "");

function checkout(tree: Tree) {
  const cwd = scratch(tree);
  for (const name of SHIPPED) cpSync(packagePath(name), `${cwd}/${name}`);
  return cwd;
}

test(".env.example loads with every line uncommented", async () => {
  const cwd = scratch({ ".env": UNCOMMENTED });
  expect(await loadConfig({ cwd, dotenv: ".env", env: { HOME: cwd } })).toMatchObject({
    model: "qwen3:14b",
    readOnly: true,
  });
});

describe.skipIf(lacksProgram("docker-compose"))("as Compose reads them", () => {
  function services(tree: Tree, ...overrides: string[]) {
    const files = ["compose.yaml", ...overrides].flatMap((name) => ["-f", name]);
    const cwd = checkout(tree);
    const options = { cwd, env: { PATH: process.env.PATH, HOME: cwd }, encoding: "utf8" } as const;
    const { stdout, stderr } = spawnSync("docker-compose", [...files, "config", "--format", "json"], options);
    expect(stderr).toBe("");
    return JSON.parse(stdout).services;
  }

  test("the files need no .env, and publish on loopback only", () => {
    const { ollama, agent, "mcp-server": server } = services({});
    expect([ollama, server, agent].map(({ ports }) => ports)).toMatchObject(
      [11_434, 9000, 8080].map((port) => [{ host_ip: "127.0.0.1", published: `${port}`, target: port }]),
    );
    expect(ollama.environment).toEqual({ OLLAMA_KEEP_ALIVE: "24h", LLM_MODEL: "qwen3:14b" });
    expect(ollama.deploy).toBeUndefined();
  });

  test("a .env sets the policy, and its addresses do not upset the wiring", async () => {
    const { agent, "mcp-server": server } = services({ ".env": `${UNCOMMENTED}HOSTLAMP_HOST=127.0.0.1\n` });
    const load = (env: object) => loadConfig({ env: { ...env, HOME: scratch() } });
    expect(await load(server.environment)).toMatchObject({
      host: "0.0.0.0",
      port: 9000,
      readOnly: true,
      ollamaHost: "http://ollama:11434",
    });
    expect(await load(agent.environment)).toMatchObject({
      host: "0.0.0.0",
      mcpServerHost: "mcp-server",
      ollamaHost: "http://ollama:11434",
      publicUrl: "https://lamp.example.com",
    });
  });

  test("the overrides combine", () => {
    const { ollama, agent, "mcp-server": server } = services({}, "compose.gpu.yaml", "compose.host.yaml");
    expect(ollama.deploy.resources.reservations.devices).toMatchObject([{ capabilities: ["gpu"] }]);
    for (const service of [agent, server])
      expect(service).toMatchObject({
        network_mode: "host",
        environment: { HOSTLAMP_HOST: "127.0.0.1", OLLAMA_API_BASE: "http://127.0.0.1:11434" },
      });
  });
});

describe("setup.sh", () => {
  /** With a `docker` that records its arguments, and fails when they hold `failing`. */
  function setUp(dotenv: string, { args = [] as string[], failing = "ollama show" } = {}) {
    const docker = `#!/bin/sh\necho "$*" >> calls\ncase "$*" in *"${failing}"*) exit 1; esac`;
    const cwd = checkout({ ".env": dotenv, "bin/docker": docker, calls: "" });
    chmodSync(`${cwd}/bin/docker`, 0o755);
    const env = { PATH: `${cwd}/bin:${process.env.PATH}` };
    const result = spawnSync(`${cwd}/scripts/setup.sh`, args, { cwd: "/", env, encoding: "utf8" });
    return { ...result, calls: readFileSync(`${cwd}/calls`, "utf8") };
  }

  test.for([
    "LLM_MODEL=tiny:1b\nHOSTLAMP_PORT=81",
    "\ufeffLLM_MODEL=tiny:1b\r\n\r\nHOSTLAMP_PORT=81\r\n",
    "#LLM_MODEL=no\n export LLM_MODEL = \"tiny:1b\" # small\nHOSTLAMP_PORT='81'\n",
    "LLM_MODEL=no\nLLM_MODEL=ollama_chat/tiny:1b\nHOSTLAMP_PORT=81 # web\n",
  ])("reads %j", (dotenv) => {
    const { stdout, calls } = setUp(dotenv);
    expect(calls).toMatch(/ up --build .*\n.*\n.* ollama pull tiny:1b\n.* hostlamp open\n$/);
    expect(stdout).toContain("http://127.0.0.1:81/");
  });

  test("pulls the default model, and none for a hosted one", () => {
    expect(setUp("").calls).toContain("ollama pull qwen3:14b\n");
    expect(setUp("LLM_MODEL=openai/gpt-5").calls).not.toContain("ollama");
  });

  test.for(["llm_model=tiny:1b", "# mine\rHOSTLAMP_READ_ONLY=true\r"])(
    "refuses %j, which Compose misreads",
    (dotenv) => {
      expect(setUp(dotenv)).toMatchObject({ status: 1, calls: "" });
    },
  );

  test("adds the overrides that it is asked for", () => {
    expect(setUp("", { args: ["--gpu", "--host"] }).calls).toContain(
      "compose -f compose.yaml -f compose.gpu.yaml -f compose.host.yaml up",
    );
  });

  test.for([
    ["version", "Compose plugin"],
    ["info", "Docker does not answer"],
    ["up", "did not start"],
    ["ollama", "could not be pulled"],
  ])("stops with the cause when `%s` fails", ([failing, cause]) => {
    const { status, stderr, calls } = setUp("", { failing });
    expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
    expect(calls).not.toContain("hostlamp open");
  });
});
