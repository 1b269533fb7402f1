import { expect, onTestFinished } from "vitest";
import { CLI_CALLER } from "../../src/access/policy.ts";
import { type ConfigInput, resolveConfig } from "../../src/config/config.ts";
import { createGateway } from "../../src/gateway/gateway.ts";
import { CATALOGUE } from "../../src/tools/catalogue.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { scratch, type Tree } from "./scratch.ts";

interface Options {
  /** Files in the starting folder. */
  files?: Tree;
  config?: ConfigInput;
  tools?: readonly Tool[];
  hostRoot?: string;
}

/** A gateway in this process, with a scratch HOME and starting folder. Our own bugs fail the test. */
export function testGateway({ files, config, tools = CATALOGUE, hostRoot }: Options = {}) {
  const cwd = config?.cwd ?? scratch(files);
  const home = config?.env?.HOME ?? scratch();
  const bugs: unknown[] = [];
  const gateway = createGateway({
    config: resolveConfig({ cwd, env: { PATH: process.env.PATH, HOME: home }, ...config }),
    tools,
    hostRoot,
    onError: (error) => bugs.push(error),
  });
  onTestFinished(async () => {
    // An approved command would outlive the test.
    for (const { id, state } of gateway.operations.history()) {
      if (state !== "running") continue;
      await gateway.operations.order(id, "stop", CLI_CALLER);
      await gateway.operations.wait(id, { waitMs: 20_000 });
    }
    await gateway.close();
    expect(bugs).toEqual([]);
  });

  const call = (tool: string, args?: unknown, signal?: AbortSignal) =>
    gateway.invoke({ tool, args, signal, caller: CLI_CALLER });

  /** Calls, and says yes if asked. */
  async function approved(tool: string, args?: unknown, signal?: AbortSignal) {
    const first = await call(tool, args, signal);
    if (first.status !== "approval_required") return first;
    await gateway.operations.order(first.request.id, "approve", CLI_CALLER);
    return call(tool, args, signal);
  }

  /** An approved call that must succeed, with a result that fits the tool's schema. */
  async function succeeds(tool: string, args?: unknown) {
    const outcome = await approved(tool, args);
    if (outcome.status !== "success") throw new Error(`${tool}: ${outcome.message}`, { cause: bugs[0] });
    tools.find(({ name }) => name === tool)?.output.parse(outcome.result);
    // biome-ignore lint/suspicious/noExplicitAny: tests reach into results freely
    return outcome as { text: string; result: any };
  }

  /** An approved call that must fail. */
  async function fails(tool: string, args?: unknown) {
    const outcome = await approved(tool, args);
    if (outcome.status !== "error") throw new Error(`${tool} did not fail: ${JSON.stringify(outcome)}`);
    return outcome;
  }

  /** The request that a call raises. */
  async function asks(tool: string, args?: unknown) {
    const outcome = await call(tool, args);
    if (outcome.status !== "approval_required")
      throw new Error(`${tool} did not ask: ${JSON.stringify(outcome)}`);
    return outcome.request;
  }

  return { gateway, cwd, home, bugs, call, approved, succeeds, fails, asks };
}
