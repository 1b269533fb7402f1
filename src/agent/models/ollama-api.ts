import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { sum } from "../../core/collections.ts";
import { AGENT_LIMITS } from "../../core/limits/agent.ts";
import { shorten } from "../../core/text.ts";
import type { InstalledModel, PullProgress } from "../conversation.ts";
import { habitsOf, type TemplateHabits } from "./ollama-template.ts";
import { patientRequest } from "./patient-fetch.ts";

export interface ModelFacts {
  readonly hasTools: boolean;
  readonly canThink: boolean;
  readonly habits: TemplateHabits;
  /** The context that it was trained for. */
  readonly contextTokens?: number;
  /** Set for a cloud model, which Ollama only relays. */
  readonly remoteHost?: string;
}

/**
 * Ollama relays a model whose tag is `cloud` or ends in `-cloud`, whether or not it was ever pulled.
 * The cloud then answers `api/show` itself, with no `remote_host`.
 */
export function cloudHostOf(model: string): string | undefined {
  return /:\s*([^:/]*-)?cloud$/i.test(model) ? "https://ollama.com" : undefined;
}

function parseLine<Reply>(line: string, statusCode = 200): Reply {
  let reply: { error?: string } | undefined;
  try {
    reply = JSON.parse(line);
  } catch {
    // A proxy's page, or another program on that port.
  }
  if (reply && !reply.error && statusCode === 200) return reply as Reply;
  const said = reply?.error ?? `not a reply of Ollama's: HTTP ${statusCode} ${shorten(line.trim(), 100)}`;
  throw Object.assign(new Error(String(said)), { statusCode });
}

/** The JSON lines of a reply. An error is thrown, also one that arrives mid-stream under HTTP 200. */
export async function* ollamaLines<Reply>(
  url: URL,
  path: string,
  body: object | undefined,
  signal: AbortSignal | undefined,
): AsyncGenerator<Reply> {
  const options = { method: body ? "POST" : "GET", headers: { "content-type": "application/json" }, signal };
  const response = await patientRequest(new URL(path, url), options, body && JSON.stringify(body));
  try {
    if (response.statusCode !== 200) parseLine(await text(response), response.statusCode);
    const lines = createInterface({ input: response }).on("error", () => undefined);
    for await (const line of lines) if (line) yield parseLine<Reply>(line);
  } finally {
    response.destroy();
  }
}

async function probe<Reply>(url: URL, path: string, body?: object, signal?: AbortSignal): Promise<Reply> {
  const deadline = AbortSignal.timeout(AGENT_LIMITS.modelProbeMs);
  const either = signal ? AbortSignal.any([signal, deadline]) : deadline;
  try {
    for await (const reply of ollamaLines<Reply>(url, path, body, either)) return reply;
  } catch (error) {
    throw deadline.aborted ? deadline.reason : error;
  }
  throw new Error("its reply was empty");
}

export async function showModel(url: URL, model: string, signal?: AbortSignal): Promise<ModelFacts> {
  type Shown = {
    capabilities?: string[];
    model_info?: Record<string, unknown>;
    remote_host?: string;
    template?: string;
  };
  const shown = await probe<Shown>(url, "api/show", { model }, signal);
  const { capabilities = ["tools"], model_info: info = {} } = shown;
  return {
    hasTools: capabilities.includes("tools"),
    canThink: capabilities.includes("thinking"),
    habits: habitsOf(shown.template ?? ""),
    contextTokens: info[`${info["general.architecture"]}.context_length`] as number | undefined,
    remoteHost: shown.remote_host,
  };
}

/** Cloud models are left out: offering one would lead the host's data off the machine. */
export async function installedModels(url: URL, signal?: AbortSignal): Promise<InstalledModel[]> {
  type Listed = { models?: { name: string; size: number; remote_host?: string }[] };
  const { models = [] } = await probe<Listed>(url, "api/tags", undefined, signal);
  return Promise.all(
    models
      .filter((model) => !model.remote_host && !cloudHostOf(model.name))
      .map(async ({ name, size }) => {
        const facts = await showModel(url, name, signal).catch(() => undefined);
        return { name, sizeBytes: size, hasTools: facts?.hasTools ?? false };
      }),
  );
}

export async function* pullModel(url: URL, model: string, signal: AbortSignal): AsyncGenerator<PullProgress> {
  type Line = { status: string; digest?: string; total?: number; completed?: number };
  const layers = new Map<string, Line>();
  const bytesOf = (key: "total" | "completed"): number => sum(layers.values(), (layer) => layer[key] ?? 0);
  for await (const line of ollamaLines<Line>(url, "api/pull", { model }, signal)) {
    if (line.digest) layers.set(line.digest, line);
    yield { stage: line.status, completedBytes: bytesOf("completed"), totalBytes: bytesOf("total") };
    if (line.status === "success") return;
  }
  throw new Error("the download broke off");
}
