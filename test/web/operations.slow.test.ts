import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { createState } from "../../src/state/state.ts";
import { http } from "../support/http.ts";
import { connectClient } from "../support/mcp-clients.ts";
import { lacksProgram } from "../support/needs.ts";
import { UNTIL_GO } from "../support/processes.ts";
import { button, goTo, SLOWLY, say, sees, useChromium } from "./browser.ts";

const card = (page, text) => page.locator(".operation", { hasText: text });
const badge = (within, text) => within.locator(".badge").getByText(text, { exact: true }).first().waitFor();
const focusIsIn = (locator) => locator.evaluate((element) => element.contains(document.activeElement));

describe.skipIf(lacksProgram("chromium"))("an operation", () => {
  const { openApp } = useChromium();

  /** The app, and a program that asks for changes over REST. */
  async function open(view, options) {
    const app = await openApp(view, options);
    const token = await app.user.token();
    const ask = async (tool, body) => (await http(`${app.server.url}/tools/${tool}`, { token, body })).json;
    const pathOf = (name) => join(app.user.cwd, name);
    return { ...app, ask, pathOf, read: (name) => readFileSync(pathOf(name), "utf8") };
  }

  it("runs on a yes by keyboard, which keeps the focus, with no call repeated", async () => {
    const { page, user, read } = await open("Approvals");
    await sees(page, "Nothing is waiting");
    const { call } = await connectClient(user.stdio());
    await call("write_file", { path: "a.txt", content: "new\n" });
    await button(page, "Approve").click({ trial: true });
    expect(await page.title()).toMatch(/^\(1\) Approvals/);

    await button(page, "Approve").press("Enter");
    await badge(card(page, "a.txt"), "Done");
    await sees(page, "Approved by user");
    expect(read("a.txt")).toBe("new\n");
    expect(await focusIsIn(card(page, "a.txt"))).toBe(true);
  });

  it("takes no click on a button that has only just come under the pointer", async () => {
    const { page, ask, pathOf } = await open("Approvals");
    await ask("execute_command", { command: `${UNTIL_GO}; echo finished` });
    await button(page, "Approve").click({ trial: true });
    // The second click of a double click, at the very moment when Stop takes the place of Approve.
    await page.evaluate(() => {
      new MutationObserver(() => {
        const stop = [...document.querySelectorAll("button")].find(({ textContent }) =>
          textContent.includes("Stop it"),
        );
        if (stop && !document.body.dataset.clicked) {
          document.body.dataset.clicked = "true";
          stop.click();
        }
      }).observe(document.body, { childList: true, subtree: true });
    });
    await button(page, "Approve").click();
    await page.locator("body[data-clicked]").waitFor();
    await button(page, "Stop it").click({ trial: true });
    writeFileSync(pathOf("go"), "");
    await badge(page, "Done");
  });

  it("shows each card's own end, and a void one before anyone clicks", async () => {
    const { page, user, ask, pathOf } = await open("Approvals", { files: { "app.conf": "port = 80\n" } });
    const denied = await ask("execute_command", { command: "echo first" });
    const approved = await ask("execute_command", { command: "echo second" });
    await ask("edit_file", { path: "app.conf", old_text: "80", new_text: "8080" });
    const lapsed = await ask("execute_command", { command: "echo third" });
    await sees(page, "4 requests waiting");
    await card(page, "echo third").waitFor();
    await card(page, "app.conf").waitFor();

    await user.run("approve", denied.id, "--deny");
    await user.run("approve", approved.id, "--yes");
    writeFileSync(pathOf("app.conf"), "listen = 80\n");
    const state = createState(join(user.home, ".local/state/hostlamp"));
    const record = `operations/current/${lapsed.id}`;
    state.write(record, { ...state.read(record), expiresAt: new Date().toISOString() });
    await badge(card(page, "echo third"), "Lapsed");
    await badge(card(page, "echo first"), "Denied");
    await badge(card(page, "echo second"), "Done");
    await badge(card(page, "app.conf"), "Void");
    expect(await card(page, "app.conf").getByRole("status").innerText()).toMatch(
      /changed.*Nothing was done/s,
    );
    expect(await button(page, "Approve").count()).toBe(0);
  });

  it("makes a last blank and a wrapped line visible", async () => {
    const { page, ask } = await open("Approvals");
    await ask("write_file", { path: "notes ", content: "x" });
    await ask("execute_command", { command: `echo one\necho ${"long ".repeat(60)}end` });
    expect(await card(page, "notes").locator("h2").innerText()).toMatch(/notes( ["']|⟦1 blank⟧)/);
    await card(page, "echo one").waitFor();
    const arrowHeights = await card(page, "echo one")
      .locator(".line")
      .evaluateAll((lines) =>
        lines.map((line) => Number.parseFloat(getComputedStyle(line, "::after").height)),
      );
    expect(arrowHeights.map((height) => height > 5)).toEqual([false, true]);
  });

  it("is confined, unless the person lifts that for the one command", async () => {
    const { page, ask, pathOf, read } = await open("Approvals", {
      files: { "data/secret.txt": "s3\n" },
      flags: ["--protect", "data/secret.txt"],
    });
    await ask("execute_command", { command: "cp -r data lifted" });
    await sees(page, "Confined.");
    await page.getByLabel("Lift the confinement").check();
    expect(existsSync(pathOf("lifted"))).toBe(false);
    await button(page, "Approve unconfined").click();
    await sees(page, /Approved by user at .*, unconfined/);
    await badge(page, "Done");
    expect(read("lifted/secret.txt")).toBe("s3\n");

    await ask("execute_command", { command: "cp -r data confined" });
    await button(page, "Approve").click();
    await badge(card(page, "data confined"), "Failed");
    expect(existsSync(pathOf("confined/secret.txt"))).toBe(false);
  });

  it("shows its output live in Activity, then its exit status, under Failed too", async () => {
    const { page, ask, pathOf } = await open("Approvals");
    await ask("execute_command", {
      command: `echo $((6 * 7)) lamps; ${UNTIL_GO}; echo $((6 * 8)) lamps; exit 3`,
    });
    await button(page, "Approve").click();
    await badge(page, "Running");
    await goTo(page, "Activity");
    await page.locator(".entry").getByText("42 lamps").waitFor();
    writeFileSync(pathOf("go"), "");
    await sees(page, "48 lamps");
    await sees(page, "Exit status 3.");

    await button(page, "Failed").click();
    await page.reload();
    await page.locator(".entry summary", { hasText: "exit 3" }).click();
    await sees(page, "48 lamps");
    expect(await page.locator(".operation").innerText()).toMatch(/token:default asked.*Approved by user/s);
  });

  it("is stopped from its card, and tells the chat's reader what happened", async () => {
    const call = (command) => ({ calls: [{ name: "execute_command", args: { command } }] });
    const { page, pathOf, read } = await open("Chat", {
      replies: [
        call("echo $((6 * 7)) lamps; exit 3"),
        call("echo $$ > pid; exec sleep 60"),
        { text: "That is all." },
      ],
    });
    await say(page, "Run them");
    await button(page, "Approve").click();
    await badge(card(page, "exit 3"), "Failed");
    await sees(page, "42 lamps");
    await card(page, "sleep 60").getByRole("button", { name: "Approve" }).click();
    const pid = await vi.waitUntil(() => existsSync(pathOf("pid")) && read("pid").trim(), SLOWLY);
    await button(page, "Stop it").click();
    await badge(card(page, "sleep 60"), "Stopped");
    await sees(page, "That is all.");
    expect(existsSync(`/proc/${pid}`)).toBe(false);
  });

  it("takes a set's steps from the form, outlives a reload, and asks for Keep in every view", async () => {
    const { page, pathOf, read } = await open("Tools", { files: { "app.conf": "port = 80\n" } });
    await page.getByRole("link", { name: "apply_changes" }).click();
    await page.getByLabel("title").fill("Move the app");
    const steps = [
      ["command", { command: "touch ran" }],
      ["edit", { path: "app.conf", old_text: "80", new_text: "8080" }],
      ["write", { path: "empty" }],
    ];
    for (const [index, [action, fields]] of steps.entries()) {
      if (index > 0) await button(page, "Add step").click();
      const step = page.getByRole("group", { name: `Step ${index + 1}` });
      await step.getByLabel("action").selectOption(action);
      for (const [name, text] of Object.entries(fields))
        await step.getByLabel(name, { exact: true }).fill(text);
    }
    await button(page, "Move down").first().click();
    await page.getByLabel("confirm_seconds").fill("120");
    await button(page, "Run").click();
    await sees(page, "You will have 2 minutes to press Keep");
    expect(await page.locator(".steps > li").allInnerTexts()).toEqual([
      expect.stringContaining("+port = 8080"),
      expect.stringMatching(/Cannot be undone.*touch ran/s),
      expect.stringContaining("empty"),
    ]);

    await page.reload();
    await goTo(page, "Approvals");
    await button(page, "Approve").click();
    const bar = page.getByRole("region", { name: "Keep this change?" });
    for (const view of ["Health", "Chat", "Tools", "Activity"]) {
      await goTo(page, view);
      expect(await bar.getByRole("timer").innerText()).toMatch(/^[12]:\d\d$/);
    }
    expect(await page.title()).toMatch(/^Keep the change/);
    await bar.getByRole("button", { name: "Keep" }).click();
    await badge(card(page, "Move the app"), "Done");
    await sees(page, "Kept by user");
    expect(await focusIsIn(page.getByRole("main"))).toBe(true);
    expect([read("app.conf"), read("empty"), existsSync(pathOf("ran"))]).toEqual(["port = 8080\n", "", true]);
  });

  it("counts down by the server's clock, and is taken back at the person's word", async () => {
    const { page, ask, pathOf } = await open("Approvals");
    await page.clock.setSystemTime(Date.now() + 3_600_000);
    await ask("apply_changes", {
      title: "Try it",
      steps: [{ action: "write", path: "a", content: "x" }],
      confirm_seconds: 100,
    });
    await button(page, "Approve").click();
    const bar = page.getByRole("region", { name: "Keep this change?" });
    expect(await bar.getByRole("timer").innerText()).toMatch(/^1:\d\d$/);
    await bar.getByRole("button", { name: "Take back now" }).click();
    await badge(card(page, "Try it"), "Stopped");
    await sees(page, /^Taken back, since/);
    expect(existsSync(pathOf("a"))).toBe(false);
  });

  it("shows a finished change's diff, and links a refused undo to the change in its way", async () => {
    const { page, ask, read } = await open("Activity", {
      files: { "app.conf": "port = 80\n" },
      flags: ["--approval", "client"],
    });
    await ask("edit_file", { path: "app.conf", old_text: "80", new_text: "81" });
    await ask("edit_file", { path: "app.conf", old_text: "81", new_text: "82" });
    await expect.poll(() => button(page, "Undo").count(), SLOWLY).toBe(2);
    await button(page, "Undo").last().click();
    const refusal = page.getByRole("dialog").getByRole("alert");
    expect(await refusal.innerText()).not.toMatch(/[0-9a-f]{8}\b|_file|_change/);
    await refusal.getByRole("link", { name: "the later change" }).click();
    await sees(page, "+port = 82");
    await button(page, "Undo").click();
    await button(page, "Approve").click();
    await sees(page, /^Undone$/);
    expect(read("app.conf")).toBe("port = 81\n");
  });

  it("finds one of yesterday's 5,000 calls, by an address that outlasts Back and a reload", async () => {
    const { page, user } = await open("Health");
    const noon = new Date();
    noon.setDate(noon.getDate() - 1);
    noon.setHours(12, 0, 0, 0);
    const lines = Array.from({ length: 5000 }, (_, index) => ({
      format: 1,
      time: new Date(noon.getTime() + index * 1000).toISOString(),
      caller: index % 2 ? "token:n8n" : "token:cron",
      tool: "get_file_content",
      outcome: "success",
      arguments: { path: `/srv/report-${index}.txt` },
      durationMs: 1,
    }));
    const state = join(user.home, ".local/state/hostlamp");
    mkdirSync(state, { recursive: true });
    appendFileSync(
      join(state, "audit-20200101T000000000Z-1.jsonl"),
      lines.map((line) => `${JSON.stringify(line)}\n`).join(""),
    );
    const shown = () => page.locator(".entry-detail").allInnerTexts();

    await goTo(page, "Activity");
    await page.getByLabel("Caller").selectOption("token:n8n");
    await page.getByLabel("To", { exact: true }).fill(noon.toLocaleDateString("sv"));
    await page.getByLabel("Search").pressSequentially("report-123.");
    await expect.poll(shown, SLOWLY).toEqual(["/srv/report-123.txt"]);
    await goTo(page, "Tools");
    await page.goBack();
    await page.reload();
    await expect.poll(shown, SLOWLY).toEqual(["/srv/report-123.txt"]);
    expect(await page.getByLabel("Search").inputValue()).toBe("report-123.");

    await page.getByLabel("Caller").selectOption("token:cron");
    await sees(page, "Nothing matches");
    await page.goBack();
    await expect.poll(shown, SLOWLY).toEqual(["/srv/report-123.txt"]);
    await page.getByLabel("From").fill(new Date().toLocaleDateString("sv"));
    await sees(page, "Nothing matches");
  });

  it("pages a result in Tools with Next, which keeps the focus", async () => {
    const { page } = await open("Tools", { files: { "a.txt": "one\ntwo\nthree\n" } });
    await page.getByRole("link", { name: "get_file_content" }).click();
    await page.getByLabel("path").fill("a.txt");
    await page.getByLabel("limit").fill("1");
    await button(page, "Run").click();
    await button(page, "Next").press("Enter");
    await sees(page, /^two/);
    await page.keyboard.press("Enter");
    await sees(page, /^three/);
    expect([await button(page, "Next").isEnabled(), await focusIsIn(button(page, "Next"))]).toEqual([
      false,
      true,
    ]);
  });
});
