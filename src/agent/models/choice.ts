import { isIPv6 } from "node:net";
import type { Config } from "../../config/config.ts";
import type { ModelStatus } from "../conversation.ts";
import { ProblemError } from "../problem.ts";

export type Provider = ModelStatus["provider"];

/** A model, and where it is served. */
export interface ModelChoice {
  readonly provider: Provider;
  /** As its server knows it. */
  readonly name: string;
  readonly url: URL;
  readonly apiKey?: string;
}

/** LiteLLM's spellings. Any other prefix is part of an Ollama name, as in `hf.co/user/model`. */
const PREFIXES = new Map<string, Provider>([
  ["ollama", "ollama"],
  ["ollama_chat", "ollama"],
  ["openai", "openai"],
  ["anthropic", "anthropic"],
  ["google", "google"],
  ["gemini", "google"],
]);

export function splitModel(model: string): Pick<ModelChoice, "provider" | "name"> {
  const [prefix = "", ...rest] = model.trim().split("/");
  const provider = rest.length > 0 ? PREFIXES.get(prefix.toLowerCase()) : undefined;
  return provider ? { provider, name: rest.join("/") } : { provider: "ollama", name: model.trim() };
}

function parseAddress(address: string, variable: string): URL {
  const url = URL.parse(address);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new ProblemError({
    code: "bad_setting",
    message: `The model server's address, "${address}", is not an http:// or https:// address.`,
    fix: `Correct ${variable}.`,
  });
}

/** Reads an address as Ollama does: a bare host means port 11434, and `http://host` means 80. */
export function ollamaUrl(setting: string): URL {
  const text = setting.trim().replace(/^(["'])(.*)\1$/, "$2");
  const [authority = "", ...path] = isIPv6(text) ? [`[${text}]`] : text.split("/");
  const [, host, port = "11434"] = /^(.*?)(?::(\d+))?$/s.exec(authority) ?? [];
  const address = text.includes("://") ? text : `http://${host || "127.0.0.1"}:${port}/${path.join("/")}`;
  const url = parseAddress(address, "OLLAMA_API_BASE or OLLAMA_HOST");
  // The same variable tells the server where to listen.
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  if (url.hostname === "[::]") url.hostname = "[::1]";
  url.pathname = url.pathname.replace(/(\/(v1|api))?\/*$/, "/");
  return url;
}

export function chooseModel(config: Config, model: string): ModelChoice {
  const { provider, name } = splitModel(model);
  if (provider === "ollama") return { provider, name, url: ollamaUrl(config.ollamaHost) };
  const url = parseAddress(config[`${provider}ApiBase`], "OPENAI_API_BASE");
  return { provider, name, url, apiKey: config[`${provider}ApiKey`] };
}

/** Without any password that the setting holds. */
export function addressOf({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/$/, "");
}

/** Such a server may have a prompt that ends in `<think>`, and no parser. Then only `</think>` shows that a reply began with reasoning. */
export function mayReasonUnmarked({ provider }: Pick<ModelChoice, "provider">): boolean {
  return provider === "openai";
}
