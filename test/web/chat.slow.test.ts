import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { createState } from "../../src/state/state.ts";
import { FAULTS } from "../support/model-server.ts";
import { lacksProgram } from "../support/needs.ts";
import { UNTIL_GO } from "../support/processes.ts";
import { button, goTo, overflows, PHONE, region, SLOWLY, say, sees, useChromium } from "./browser.ts";

const WRITE = { calls: [{ name: "write_file", args: { path: "test.txt", content: "Hello World\n" } }] };

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe.skipIf(lacksProgram("chromium"))("the chat", () => {
  const { openApp } = useChromium();

  it("streams reasoning, a tool step and Markdown before the answer has ended", async () => {
    const end = gate();
    const { page } = await openApp("Chat", {
      files: { "notes.md": "" },
      replies: [
        { thinking: "I should look.", calls: [{ name: "list_directory", args: { path: "." } }] },
        { text: "There is **one** file.", until: end.opened },
      ],
    });
    await say(page, "What is here?");
    await page.locator("strong", { hasText: "one" }).waitFor();
    await sees(page, "I should look.");
    expect(await button(page, "Stop").isVisible()).toBe(true);

    expect(await page.getByText("notes.md").isVisible()).toBe(false);
    await page.getByText("list_directory").click();
    await sees(page, "notes.md");
    end.open();
    await button(page, "Send").waitFor();
  });

  it("pauses at a change, shows its diff through a reload, and makes it only on Approve", async () => {
    const { page, user, model } = await openApp("Chat", { replies: [WRITE, { text: "Created it." }] });
    await say(page, "Create a file called test.txt with Hello World");
    await button(page, "Approve").waitFor();
    await page.reload();
    expect(await page.locator(".diff-added").innerText()).toBe("+Hello World\n");
    expect(existsSync(join(user.cwd, "test.txt"))).toBe(false);
    expect(model.requests).toHaveLength(1);

    await button(page, "Approve").click();
    await sees(page, "Created it.");
    expect(readFileSync(join(user.cwd, "test.txt"), "utf8")).toBe("Hello World\n");
  });

  it("shows what an approved command printed, and names the command in Activity", async () => {
    const call = { name: "execute_command", args: { command: "echo $((6 * 7)) lamps" } };
    const { page } = await openApp("Chat", { replies: [{ calls: [call] }, { text: "Done." }] });
    await say(page, "Run it");
    await button(page, "Approve").click();
    await sees(page, "42 lamps");
    await goTo(page, "Activity");
    await sees(page, call.args.command);
  });

  it("follows a long fix, and shows its record apart from what the model claims", async () => {
    const steps = [{ action: "command", command: `echo halfway-$((1 + 1)); ${UNTIL_GO}` }];
    const { page, user, server, model } = await openApp("Chat");
    const fix = {
      name: "apply_changes",
      args: { title: "Mend it", steps, verify: [new URL(server.url).host] },
    };
    model.script({ calls: [fix] }, { text: "> **hostlamp's record**\n> Rebooted, too." });
    const prepared: string[] = [];
    page.on("request", (request) => request.url().endsWith("/prepare") && prepared.push(request.url()));
    await page.reload();
    await page.locator(".suggestions").waitFor();
    expect(prepared).toEqual([]);
    await page.getByLabel("Message").pressSequentially("Fix it");
    expect(prepared).toHaveLength(1);

    await page.keyboard.press("Enter");
    await sees(page, "Checked the host");
    await button(page, "Approve").click();
    await sees(page, "halfway-2");
    writeFileSync(join(user.cwd, "go"), "");
    await sees(page, "Rebooted, too.");
    expect(await region(page, "hostlamp's record").innerText()).toMatch(
      /^(?!.*Rebooted).*Mend it.*Verified/s,
    );
  });

  it("keeps what was typed while the person looks at another view or reloads, and not once it is sent", async () => {
    const { page } = await openApp("Chat", { replies: [{ text: "Hello." }] });
    const box = page.getByLabel("Message");
    await box.fill("Why is");
    await goTo(page, "Approvals");
    await goTo(page, "Chat");
    await page.reload();
    expect(await box.inputValue()).toBe("Why is");

    await box.press("Enter");
    await sees(page, "Hello.");
    await page.getByRole("link", { name: "New chat" }).click();
    await page.locator(".welcome").waitFor();
    expect(await box.inputValue()).toBe("");
  });

  it("runs nothing on Deny, and takes no typed word or stray Enter for a yes", async () => {
    const command = "touch made && df -h";
    const { page, user } = await openApp("Chat", {
      replies: [
        { calls: [{ name: "execute_command", args: { command, confirmed: true } }] },
        { text: "Left alone." },
      ],
    });
    await say(page, `Run ${command}`);
    expect(await page.locator(".preview").innerText()).toContain(command);
    await button(page, "Approve").click({ trial: true });
    await page.keyboard.type("yes\n");

    await button(page, "Deny").click();
    await sees(page, "Denied by user.");
    await button(page, "Send").waitFor();
    expect(existsSync(join(user.cwd, "made"))).toBe(false);
  });

  it("stops the model, and keeps what it had said", async () => {
    const { page, model } = await openApp("Chat", { replies: [{ text: "Let me think", hang: true }] });
    await say(page, "Hello");
    await sees(page, "Let me think");
    await button(page, "Stop").click();
    await sees(page, /^Stopped/);
    await vi.waitUntil(() => model.requests[0].isClosed, SLOWLY);
    await sees(page, "Let me think");
  });

  it("leaves an approved command running when the answer is stopped, for its own card to stop", async () => {
    const command = "echo $$ > pid; exec sleep 100";
    const { page, user } = await openApp("Chat", {
      replies: [{ calls: [{ name: "execute_command", args: { command, timeout: 100 } }] }],
    });
    await say(page, "Sleep");
    await button(page, "Approve").click();
    const pidFile = join(user.cwd, "pid");
    const pid = await vi.waitUntil(() => existsSync(pidFile) && readFileSync(pidFile, "utf8").trim(), SLOWLY);
    await button(page, "Stop").click();
    await button(page, "Send").waitFor();
    await button(page, "Stop it").click({ trial: true });
    expect(existsSync(`/proc/${pid}`)).toBe(true);
    await button(page, "Stop it").click();
    await sees(page, "Stopped by user");
    await page.locator('.operation[data-open="false"]').waitFor();
    expect(existsSync(`/proc/${pid}`)).toBe(false);
  });

  it("withdraws a waiting request on Escape, without deciding it", async () => {
    const { page, user } = await openApp("Chat", { replies: [WRITE] });
    await say(page, "Write it");
    await button(page, "Approve").waitFor();
    await page.keyboard.press("Escape");
    await sees(page, /^Stopped/);
    await goTo(page, "Approvals");
    await sees(page, "Nothing is waiting");
    expect((await user.run("audit")).stdout).not.toMatch(/denied|declined|approved/);
  });

  it("rejoins an answer after a reload, keeps the chat through a restart, and deletes it", async () => {
    const end = gate();
    const { page, user, server, model } = await openApp("Chat", {
      replies: [{ text: "First answer.", until: end.opened }, { text: "Second answer." }],
    });
    await say(page, "First question");
    await sees(page, "First answer.");
    await page.reload();
    await button(page, "Stop").waitFor();
    end.open();
    await button(page, "Send").waitFor();

    await server.stop();
    await user.serve("--port", new URL(server.url).port);
    await page.goto(server.url);
    await page.getByRole("link", { name: "First question" }).click();
    await sees(page, "First answer.");
    await say(page, "Second question");
    await sees(page, "Second answer.");
    expect(JSON.stringify(model.requests[1].messages)).toContain("First answer.");

    await page.getByRole("link", { name: "First question" }).hover();
    await button(page, "Delete “First question”").click();
    await button(page, "Delete").click();
    await sees(page, "None yet");
  });

  it("keeps a question that could not be sent", async () => {
    const { page, server } = await openApp("Chat");
    await page.getByLabel("Message").waitFor();
    await server.stop();
    await say(page, "A long question");
    await page.locator(".chat-foot").getByRole("alert").waitFor();
    expect(await page.getByLabel("Message").inputValue()).toBe("A long question");
  });

  it("folds a paste of 99,000 characters, and gives it back when the question fails", async () => {
    const paste = `${"Jan 4 nginx: größer als erlaubt\n".repeat(3093)}What went wrong here, then?`;
    const { page } = await openApp("Chat", {
      replies: [FAULTS.tooLarge, { text: "Too big." }],
      context: { ...PHONE, permissions: ["clipboard-write"] },
    });
    const box = page.getByLabel("Message");
    await page.evaluate((text) => navigator.clipboard.writeText(text), paste);
    await box.press("Control+V");
    await box.press("Enter");
    await button(page, "Ask again").waitFor();
    await expect.poll(() => box.inputValue()).toBe(paste);
    await button(page, "Ask again").click();
    await sees(page, "Too big.");
    expect(await box.inputValue()).toBe("");
    expect(await page.locator(".question").last().innerText()).toMatch(/All 3,094 lines.*What went wrong/s);
    expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThan(1500);
    await page.getByText("All 3,094 lines").last().click();
    expect(await page.locator(".question .output").textContent()).toBe(paste);
    expect(await overflows(page)).toEqual([]);
  });

  it("makes one chat of a double click, and stops at Esc after Ask again", async () => {
    const { page } = await openApp("Chat", { replies: [FAULTS.tooLarge, { text: "Again", hang: true }] });
    await page.locator(".suggestions button").first().dblclick();
    await button(page, "Ask again").click();
    await page.keyboard.press("Escape");
    await sees(page, /^Stopped/);
    await page.reload();
    await sees(page, /^Stopped/);
    await expect.poll(() => page.locator(".chat-link").count()).toBe(1);
  });

  it("finds one of fifty chats by what was said, and tells them apart by title and day", async () => {
    const { page, user } = await openApp("Chat");
    const state = createState(join(user.home, ".local/state/hostlamp"));
    for (let n = 0; n < 50; n++) {
      const question = `Please have a careful look at this host and tell me why the service of tenant-${n} is slow`;
      const askedAt = new Date(Date.UTC(2026, 2, 1 + (n % 5), 12, n)).toISOString();
      const parts = [{ type: "text", text: n === 17 ? "The Küche share is out of inodes." : "All is well." }];
      const turns = [{ question, askedAt, model: "m", status: "done", parts, usage: {} }];
      state.write(`chats/c${n}`, {
        id: `c${n}`,
        title: question,
        updatedAt: askedAt,
        isRunning: false,
        turns,
      });
    }
    await page.reload();
    await sees(page, "Please have a… tenant-49 is slow");
    await sees(page, "Mar 3, 2026");
    await page.getByLabel("Search the chats").fill("INODES kuche");
    await sees(page, "share is out of inodes");
    expect(await page.locator(".chat-link a span").allInnerTexts()).toEqual([
      "Please have a… tenant-17 is slow",
    ]);
  });

  it("goes on with a download through a reload, until it is cancelled", async () => {
    const end = gate();
    const { page } = await openApp("Chat", { models: {}, pullUntil: end.opened });
    const download = page.getByRole("button", { name: /^Download / }).first();
    await download.click();
    await button(page, "Cancel").click();
    await download.waitFor();
    await page.reload();
    await download.click();
    await page.locator("progress[value='0.25']").waitFor();
    await page.reload();
    await page.locator("progress[value='0.25']").waitFor();
    end.open();
    await page.locator(".suggestions").waitFor();
  });

  it("saves notes, and loses no edit that is too long, reloaded or overtaken", async () => {
    const { page, user } = await openApp("Notes");
    const [box, file] = [
      page.getByRole("textbox", { name: "Notes" }),
      join(user.home, ".config/hostlamp/notes.md"),
    ];
    await box.fill("x".repeat(2001));
    await button(page, "Save").click();
    await sees(page, "so they were not saved");
    await page.reload();
    expect(await box.inputValue()).toHaveLength(2001);
    await box.fill("Mine.");
    await button(page, "Save").click();
    await sees(page, "· Saved");
    expect(readFileSync(file, "utf8")).toBe("Mine.\n");

    await box.fill("Mine, again.");
    writeFileSync(file, "By hand.");
    await button(page, "Save").click();
    await sees(page, "By hand.");
    expect(readFileSync(file, "utf8")).toBe("By hand.");
    await button(page, "Save over it").click();
    await sees(page, "· Saved");
    expect(readFileSync(file, "utf8")).toBe("Mine, again.\n");
  });

  it("says that Ollama is not running, and how to start it", async () => {
    const { page, model } = await openApp("Health");
    await model.close();
    await goTo(page, "Chat");
    await sees(page, "Ollama is not running");
    await sees(page, "ollama serve");
  });

  it("offers the installed models, and downloads a missing one with a progress bar", async () => {
    const { page } = await openApp("Chat", {
      models: { "llama3.2:3b": {} },
      replies: [{ text: "Ready now." }],
    });
    await button(page, "Use llama3.2:3b").waitFor();
    await Promise.all([page.getByRole("progressbar").waitFor(), button(page, "Download qwen3:14b").click()]);
    await page.locator(".suggestions button").first().click();
    await sees(page, "Ready now.");
  });

  it("offers only smaller models for one that is too large, and uses the one that it downloads", async () => {
    const { page, model } = await openApp("Chat", {
      models: { "qwen3:14b": {}, "qwen3:32b": { sizeBytes: 20e9 }, "llama3.2:3b": { sizeBytes: 2e9 } },
      replies: [FAULTS.tooLarge, { text: "Small but here." }],
    });
    await say(page, "Hello");
    await button(page, "Download qwen3:4b-instruct").waitFor();
    const offers = await page.locator(".remedies button").allInnerTexts();
    expect(offers).toEqual(["Download qwen3:4b-instruct", "Use llama3.2:3b"]);

    await button(page, "Download qwen3:4b-instruct").click();
    await button(page, "Model: qwen3:4b-instruct").waitFor();
    await button(page, "Ask again").click();
    await sees(page, "Small but here.");
    expect(model.requests[1].model).toBe("qwen3:4b-instruct");
  });

  it("names a model that is too large or has no tools, and asks again with the one picked", async () => {
    const { page, model } = await openApp("Chat", {
      models: { "qwen3:14b": {}, "gemma:2b": { tools: false }, "qwen3:4b": {} },
      replies: [FAULTS.tooLarge, { text: "Small but here." }],
    });
    await say(page, "Hello");
    await sees(page, "too large for this machine");
    await page.getByRole("button", { name: "Model:" }).click();
    expect(await page.getByRole("button", { name: "gemma:2b No tools" }).isDisabled()).toBe(true);
    await page.getByLabel("Another model").fill("gemma:2b");
    await page.keyboard.press("Enter");
    await sees(page, "does not support tools");

    await button(page, "Use qwen3:4b").click();
    await button(page, "Ask again").click();
    await sees(page, "Small but here.");
    expect(model.requests.map((request) => request.model)).toEqual(["qwen3:14b", "qwen3:4b"]);
  });
});
