import { totalmem } from "node:os";
import type { Config } from "../../config/config.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { bytes } from "../../core/units.ts";
import { isLoopback } from "../../core/url.ts";
import type { InstalledModel, ModelStatus, Problem, PullProgress } from "../conversation.ts";
import { ProblemError } from "../problem.ts";
import { addressOf, chooseModel, type ModelChoice, splitModel } from "./choice.ts";
import { cloudHostOf, installedModels, type ModelFacts, pullModel, showModel } from "./ollama-api.ts";
import { explainFailure, missingKey, noTools, notInstalled, smallerThan } from "./problems.ts";

export interface Models {
  /** Whether a model, by default the configured one, is ready. It never throws, and contacts only Ollama. */
  status(model?: string): Promise<ModelStatus>;
  /** Has Ollama download a model. An interrupted download resumes. */
  pull(model: string, signal: AbortSignal): AsyncIterable<PullProgress>;
}

/** Download sizes of the models that hostlamp itself suggests, so that nobody fetches one in vain. */
const DOWNLOAD_BYTES = new Map([
  ["qwen3:14b", 9.3e9],
  ["qwen3:4b", 2.5e9],
]);

function withSizeWarning(problem: Problem, { name, url }: ModelChoice): Problem {
  const size = DOWNLOAD_BYTES.get(name) ?? 0;
  if (size < totalmem() || !isLoopback(url.hostname)) return problem;
  const warning = `It takes ${bytes(size)} and this machine has ${bytes(totalmem())} of memory, so without a graphics card choose a smaller one, such as ${smallerThan(name)}.`;
  return { ...problem, message: `${problem.message} ${warning}` };
}

/** Throws a `ProblemError` that offers the installed models, if this one cannot be used. */
export async function checkOllamaModel(choice: ModelChoice, signal?: AbortSignal): Promise<ModelFacts> {
  const others = (): Promise<InstalledModel[]> => installedModels(choice.url, signal).catch(() => []);
  const facts = await showModel(choice.url, choice.name, signal).catch(async (cause: unknown) => {
    const problem = explainFailure(cause, choice);
    if (problem.code !== "not_installed") throw new ProblemError(problem, { cause });
    throw new ProblemError(withSizeWarning(notInstalled(choice, await others()), choice));
  });
  if (!facts.hasTools) throw new ProblemError(noTools(choice, await others()));
  return facts;
}

export function createModels(config: Config): Models {
  async function status(wanted = config.model): Promise<ModelStatus> {
    const { provider, name } = splitModel(wanted);
    const model = provider === "ollama" ? name : wanted;
    let known: ModelStatus = { model, provider, address: "", isLocal: true, installed: [] };
    try {
      const choice = chooseModel(config, wanted);
      known = { ...known, address: addressOf(choice.url), isLocal: isLoopback(choice.url.hostname) };
      if (provider !== "ollama") return { ...known, problem: missingKey(choice) };
      const cloudHost = cloudHostOf(name);
      if (cloudHost) known = { ...known, address: cloudHost, isLocal: false };
      const installed = await installedModels(choice.url).catch((cause: unknown) => {
        throw new ProblemError(explainFailure(cause, choice));
      });
      known = { ...known, installed };
      const { remoteHost } = await checkOllamaModel(choice);
      return remoteHost ? { ...known, address: remoteHost, isLocal: false } : known;
    } catch (error) {
      if (!(error instanceof ProblemError)) throw error;
      return { ...known, problem: error.problem };
    }
  }

  async function* pull(model: string, signal: AbortSignal): AsyncGenerator<PullProgress> {
    if (splitModel(model).provider !== "ollama")
      throw new UserError(
        "invalid_input",
        `${model} is not an Ollama model, so there is nothing to download.`,
      );
    try {
      const { url, name } = chooseModel(config, model);
      yield* pullModel(url, name, signal);
    } catch (cause) {
      if (signal.aborted)
        throw new UserError("cancelled", "The download was stopped. It resumes if started again.");
      const advice = "Check the name, the disk space and Ollama's connection, then try again.";
      throw new UserError("unavailable", `${model} was not downloaded: ${messageOf(cause)}. ${advice}`, {
        cause,
      });
    }
  }

  return { status, pull };
}
