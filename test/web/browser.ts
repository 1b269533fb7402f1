import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { createPrograms } from "../../src/core/programs.ts";
import { type TestUser, testUser } from "../support/cli.ts";
import { type Script, type ScriptedModel, startModelServer } from "../support/model-server.ts";
import type { Tree } from "../support/scratch.ts";

/** Without these, Chromium calls home at every start. */
const OFFLINE_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function launchChromium() {
  return chromium.launch({
    executablePath: createPrograms(process.env).which("chromium"),
    args: OFFLINE_FLAGS,
  });
}

interface AppOptions {
  files?: Tree;
  replies?: Script[];
  models?: Record<string, ScriptedModel>;
  flags?: string[];
  context?: BrowserContextOptions;
}

export async function signInLink(user: TestUser) {
  return (await user.run("open", "--no-open")).stdout.split("\n")[0];
}

/** One Chromium for the tests of a file. */
export function useChromium() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** A new profile. An uncaught error, a breach of the policy or a request to another origin fails the test. */
  async function newPage(origin: string, options?: BrowserContextOptions) {
    const context = await browser.newContext(options);
    const faults: string[] = [];
    context.setDefaultTimeout(30_000);
    context.on("weberror", (error) => faults.push(error.error().message));
    context.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
    context.on("console", (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()));
    await context.route(
      (url) => url.origin !== origin,
      (route) => {
        faults.push(`request: ${route.request().url()}`);
        return route.abort();
      },
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  }

  /** The built `hostlamp serve` on a scripted model, and a browser that is signed in to it. */
  async function openApp(view: string, { files, replies, models, flags = [], context }: AppOptions = {}) {
    const model = await startModelServer(replies, { models });
    onTestFinished(model.close);
    const user = testUser({ files, env: { OLLAMA_API_BASE: model.url } });
    const server = await user.serve(...flags);
    const page = await newPage(server.url, context);
    await page.goto(await signInLink(user));
    await goTo(page, view);
    return { model, user, server, page };
  }

  return { newPage, openApp };
}

export async function goTo(page: Page, view: string) {
  await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view }).click();
}

export async function say(page: Page, question: string) {
  await page.getByLabel("Message").fill(question);
  await page.keyboard.press("Enter");
}

export function button(page: Page, name: string) {
  return page.getByRole("button", { name, exact: true });
}

/** Waits until the text is on the page. */
export function sees(page: Page, text: string | RegExp) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}
