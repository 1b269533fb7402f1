import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createWriteStream, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { installedModels } from "../src/agent/models/ollama-api.ts";
import { createPrograms } from "../src/core/programs.ts";
import { freePort } from "../test/support/free-port.ts";

const CACHE = process.env.TEST_CACHE ?? "/var/cache/hostlamp-tests";
const REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct";
const FILES = [
  "config.json",
  "generation_config.json",
  "special_tokens_map.json",
  "tokenizer.json",
  "tokenizer_config.json",
  "model.safetensors",
];

export const LOCAL_MODEL = "smollm2:1.7b-q8_0";
/** On a small CPU, a model that rambles would take minutes over each reply. */
export const LOCAL_SETTINGS = { model: LOCAL_MODEL, replyTokens: 300 };
/** The same weights under a template that has no tools. */
export const TOOLLESS_MODEL = "smollm2:plain-q8_0";

export interface LocalOllama {
  readonly url: string;
  stop(): Promise<void>;
}

function findOllama(): string {
  const { which } = createPrograms(process.env);
  const own = join(CACHE, "ollama/bin/ollama");
  const found = existsSync(own) ? own : which("ollama");
  if (found) return found;
  if (!which("micromamba")) throw new Error("Install Ollama, or micromamba to fetch it with.");
  const create = [
    "create",
    "--yes",
    "--prefix",
    join(CACHE, "ollama"),
    "-c",
    "conda-forge",
    "ollama=0.24.0=cpu*",
  ];
  execFileSync("micromamba", create, { stdio: "inherit" });
  return own;
}

async function downloadWeights(): Promise<string> {
  const folder = join(CACHE, REPOSITORY.split("/")[1] as string);
  mkdirSync(folder, { recursive: true });
  for (const file of FILES.filter((name) => !existsSync(join(folder, name)))) {
    console.log(`Downloading ${REPOSITORY}/${file}`);
    const response = await fetch(`https://huggingface.co/${REPOSITORY}/resolve/main/${file}`);
    if (!response.ok || !response.body) throw new Error(`${file}: HTTP ${response.status}`);
    await pipeline(response.body, createWriteStream(join(folder, `${file}.part`)));
    renameSync(join(folder, `${file}.part`), join(folder, file));
  }
  return folder;
}

async function modelsOnceUp(url: string): Promise<string[]> {
  for (let tries = 0; tries < 600; tries++, await sleep(100)) {
    const models = await installedModels(new URL(url)).catch(() => undefined);
    if (models) return models.map(({ name }) => name);
  }
  throw new Error("Ollama did not start.");
}

/** A private Ollama on loopback, with a real small model. The first use downloads 3.4 GB. */
export async function startLocalOllama(): Promise<LocalOllama> {
  const program = findOllama();
  const url = `http://127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    HOME: join(CACHE, "ollama-home"),
    OLLAMA_MODELS: join(CACHE, "models"),
    OLLAMA_HOST: url,
    OLLAMA_NO_CLOUD: "1",
    OLLAMA_KEEP_ALIVE: "1h",
  };
  mkdirSync(env.HOME, { recursive: true });
  const server = spawn("setpriv", ["--pdeathsig=TERM", program, "serve"], {
    env,
    stdio: "ignore",
  });
  const exited = once(server, "exit");
  const stop = async (): Promise<void> => void (server.kill() && (await exited));

  function create(name: string, modelfile: string, ...options: string[]): void {
    const path = join(env.HOME, "Modelfile");
    writeFileSync(path, modelfile);
    execFileSync(program, ["create", name, "--file", path, ...options], { env, stdio: "pipe" });
  }

  try {
    if (!(await modelsOnceUp(url)).includes(TOOLLESS_MODEL))
      create(TOOLLESS_MODEL, `FROM ${await downloadWeights()}\n`, "--quantize", "q8_0");
    const template = readFileSync(new URL("smollm2.template", import.meta.url), "utf8");
    create(LOCAL_MODEL, `FROM ${TOOLLESS_MODEL}\nTEMPLATE """${template}"""\n`);
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
