import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Page } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import { type TestUser, testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { startModelServer } from "../support/model-server.ts";
import { lacksProgram } from "../support/needs.ts";
import { button, goTo, plantFinding, SLOWLY, say, sees, signInLink, useChromium } from "./browser.ts";

/** A desktop client on stdio, in a process of its own. Gives its way to write a file. */
async function desktopClient(user: TestUser) {
  const client = new Client({ name: "claude-ai", version: "1" });
  await client.connect(new StdioClientTransport(user.stdio()));
  onTestFinished(() => client.close());
  return (path: string) => client.callTool({ name: "write_file", arguments: { path, content: "new\n" } });
}

async function editByForm(page: Page) {
  await page.getByRole("link", { name: "edit_file" }).click();
  await page.getByLabel("path").fill("app.conf");
  await page.getByLabel("old_text").fill("80");
  await page.getByLabel("new_text").fill("8080\nsecure = true");
  await button(page, "Run").click();
}

describe.skipIf(lacksProgram("chromium"))("the views", () => {
  const { openApp, newPage } = useChromium();

  it("shows the host's health with no model, and folds its own reads into one row of Activity", async () => {
    const { page, model } = await openApp("Health");
    await model.close();
    await page.getByRole("heading", { level: 1, name: hostname() }).waitFor();
    await sees(page, /^(No problems found|Needs attention|Critical)$/);
    await page.getByRole("region", { name: "Filesystems" }).getByText("/", { exact: true }).waitFor();
    await page.getByRole("region", { name: "Top processes" }).getByRole("listitem").first().waitFor();
    await page
      .getByRole("region", { name: "Failed units" })
      .getByText(/\d+ running/)
      .waitFor();
    await expect
      .poll(() => page.locator(".chart dd").allInnerTexts(), SLOWLY)
      .toEqual(Array(6).fill(expect.stringMatching(/^\d/)));
    await page
      .locator(".chart-plot")
      .first()
      .hover({ position: { x: 150, y: 30 } });
    await page
      .locator(".chart figcaption")
      .getByText(/\d\d:\d\d:\d\d/)
      .waitFor();
    expect(await page.getByLabel("Host in view").count()).toBe(0);

    await goTo(page, "Activity");
    await sees(page, "Health checks");
    expect(await page.locator(".entry").count()).toBe(1);
  });

  it("asks the chat about a finding", async () => {
    const { page, model } = await openApp("Activity", { replies: [{ text: "It is the logs." }] });
    await plantFinding(page, () => ({ title: "/var is full", next: { tool: "read_uptime", arguments: {} } }));
    await goTo(page, "Health");

    const finding = page.getByRole("listitem").filter({ hasText: "/var is full" });
    await finding.getByRole("button", { name: "Look closer" }).click();
    await finding.getByText(/since \d{4}/).waitFor();
    await finding.getByRole("button", { name: "Ask about this" }).click();
    await sees(page, "It is the logs.");
    expect(model.requests[0].messages.at(-1)?.content).toContain('"/var is full"');
  });

  it("says which panels the policy rules out", async () => {
    const { page } = await openApp("Health", { flags: ["--tools", "get_disk_space"] });
    await sees(page, "This server does not offer host_overview.");
    await page.getByRole("region", { name: "Filesystems" }).getByText("/", { exact: true }).waitFor();
  });

  it("ignores a click on a card that has just moved under the pointer", async () => {
    const { page, user } = await openApp("Approvals");
    const write = await desktopClient(user);
    await write("a.txt");
    await write("b.txt");
    await expect.poll(() => page.locator('.operation [aria-disabled="false"]').count(), SLOWLY).toBe(4);

    // The second click of a double click, at the very moment when the first card folds and the next moves up.
    await page.evaluate(() => {
      new MutationObserver(() => {
        const buttons = document.querySelectorAll<HTMLElement>(".operation .primary");
        if (buttons.length === 1 && !document.body.dataset.clicked) {
          document.body.dataset.clicked = "true";
          buttons[0].click();
        }
      }).observe(document.body, { childList: true, subtree: true });
    });
    await button(page, "Approve").first().click();
    await page.locator("body[data-clicked]").waitFor();
    await button(page, "Approve").click({ trial: true });

    await Promise.all([write("a.txt"), write("b.txt")]);
    expect(["a.txt", "b.txt"].map((name) => existsSync(join(user.cwd, name)))).toEqual([true, false]);
  });

  it("edits a file from its tool's form, and undoes that from Activity", async () => {
    const { page, user } = await openApp("Tools", { files: { "app.conf": "port = 80\n" } });
    const content = () => readFileSync(join(user.cwd, "app.conf"), "utf8");
    await editByForm(page);
    await button(page, "Deny").click();
    await sees(page, "Denied by user. Nothing was done.");
    await button(page, "Run").click();
    await button(page, "Approve").click();
    await page.getByRole("region", { name: "Result" }).waitFor();
    expect(content()).toBe("port = 8080\nsecure = true\n");

    await goTo(page, "Activity");
    await button(page, "Undo").click();
    expect(await page.locator(".diff-removed").innerText()).toBe("-port = 8080\n-secure = true\n");
    expect(content()).toBe("port = 8080\nsecure = true\n");
    await button(page, "Approve").click();
    await sees(page, /^Undone$/);
    expect(content()).toBe("port = 80\n");
  });

  it("withdraws an undo whose dialog is closed before a yes, and carries it out if closed just after", async () => {
    const { page, user } = await openApp("Tools", { files: { "app.conf": "port = 80\n" } });
    await editByForm(page);
    await button(page, "Approve").click();
    await page.getByRole("region", { name: "Result" }).waitFor();
    await goTo(page, "Activity");
    await button(page, "Undo").click();
    await button(page, "Approve").waitFor();
    await page.keyboard.press("Escape");
    await sees(page, "Withdrawn");

    await button(page, "Undo").click();
    await button(page, "Approve").waitFor();
    await Promise.all([
      page.waitForResponse((reply) => reply.request().method() === "POST"),
      button(page, "Approve").click(),
    ]);
    await page.keyboard.press("Escape");
    await sees(page, /^Undone$/);
    expect(readFileSync(join(user.cwd, "app.conf"), "utf8")).toBe("port = 80\n");
  });

  it("pages through Activity, and loses no entry between pages", async () => {
    const { page, user, server } = await openApp("Activity");
    const headers = { authorization: `Bearer ${await user.token()}` };
    const names = Array.from({ length: 230 }, (_, index) => `absent-${index}`);
    const fail = (path: string) =>
      fetch(`${server.url}/tools/list_directory`, {
        method: "POST",
        headers,
        body: JSON.stringify({ path }),
      });
    for (const name of names) await fail(name);
    await button(page, "Failed").click();
    const shownWith = async (name: string) => {
      await sees(page, `${name} `);
      return (await page.locator(".entries").allInnerTexts()).join().match(/absent-\d+/g) ?? [];
    };

    const newer = await shownWith("absent-229");
    expect([newer.length, await button(page, "Newer").isEnabled()]).toEqual([200, false]);
    await button(page, "Older").click();
    expect(new Set([...newer, ...(await shownWith("absent-0"))])).toEqual(new Set(names));
    expect(await button(page, "Older").isEnabled()).toBe(false);
    await button(page, "Newer").click();
    expect(await shownWith("absent-229")).toEqual(newer);
  });

  it("asks, and voids the request if the file changes under it, even where clients approve for themselves", async () => {
    const { page, user } = await openApp("Tools", {
      files: { "app.conf": "port = 80\n" },
      flags: ["--approval", "client"],
    });
    await editByForm(page);
    await button(page, "Approve").waitFor();
    writeFileSync(join(user.cwd, "app.conf"), "listen = 80\n");
    await sees(page, /^Void$/);
    await button(page, "Run").click();
    await sees(page, "+listen = 8080");
    expect(readFileSync(join(user.cwd, "app.conf"), "utf8")).toBe("listen = 80\n");
  });

  it("has a form for every tool, and shows a tool's refusal", async () => {
    const { page, server } = await openApp("Tools");
    const { tools } = await (await fetch(`${server.url}/tools`)).json();
    for (const { name, parameters } of tools) {
      await page.getByRole("link", { name, exact: true }).click();
      await page.getByRole("form", { name }).waitFor();
      const fields = Object.keys(parameters.properties).filter((field) => field !== "confirmed");
      expect(await page.locator("form > .field > div > label").allInnerTexts()).toEqual(fields);
    }
    await page.getByRole("link", { name: "get_file_content" }).click();
    await page.getByLabel("path").fill("absent.txt");
    await page.keyboard.press("Enter");
    await sees(page, "does not exist");
  });

  it("chats and approves against a tool server in another process, with no token to copy", async () => {
    const write = { calls: [{ name: "write_file", args: { path: "a.txt", content: "hi" } }] };
    const model = await startModelServer([write, { text: "Written." }]);
    onTestFinished(model.close);
    const user = testUser({ env: { OLLAMA_API_BASE: model.url } });
    user.env.MCP_SERVER_PORT = new URL((await user.serve("--no-ui")).url).port;
    const page = await newPage((await user.serve("--ui-only")).url);
    await page.goto(await signInLink(user));
    await goTo(page, "Chat");
    await say(page, "Write it");
    await button(page, "Approve").click();
    await sees(page, "Written.");
    expect(readFileSync(join(user.cwd, "a.txt"), "utf8")).toBe("hi");
  });

  it("shows Health as soon as a tool server that was started late is up", async () => {
    const port = String(await freePort());
    const user = testUser({ env: { MCP_SERVER_PORT: port } });
    const page = await newPage((await user.serve("--ui-only")).url);
    await page.clock.install();
    await page.goto(await signInLink(user));
    const findings = page.getByRole("region", { name: "Findings" });
    await findings.getByText("does not answer").waitFor();

    await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 1000);
    await user.serve("--no-ui", "--port", port);
    // Far less of the page's time passes than lies between two ordinary polls.
    for (let second = 0; second < 10; second++) {
      await page.clock.runFor(1000);
      await sleep(200);
    }
    await findings.getByText("Checked at").waitFor();
  });

  it("fits a phone in every view, and follows or overrides the system's theme", async () => {
    const { page, user } = await openApp("Health", {
      context: { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
    });
    await (await desktopClient(user))("a-very-long-name-".repeat(10));
    const landmarks = {
      Health: ".processes",
      Chat: ".composer",
      Approvals: ".operation",
      Activity: ".entry",
      Tools: "form",
    };
    for (const [view, landmark] of Object.entries(landmarks)) {
      await goTo(page, view);
      await page.locator(landmark).first().waitFor();
      expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBeLessThanOrEqual(360);
    }

    await page.getByLabel("Tool", { exact: true }).selectOption("apply_changes");
    await page.getByLabel("action").selectOption("edit");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);

    const redOfPage = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
    expect(await redOfPage()).toBeLessThan(50);
    await page.getByRole("button", { name: "Switch to light" }).click();
    await page.reload();
    await expect.poll(redOfPage, SLOWLY).toBeGreaterThan(200);
  });
});
