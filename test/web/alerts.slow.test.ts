import { readFileSync, writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { lacksContainers, startContainer } from "../support/container.ts";
import { sharePort } from "../support/container-ports.ts";
import { freePort } from "../support/free-port.ts";
import { serveHttp } from "../support/http.ts";
import { startModelServer } from "../support/model-server.ts";
import { lacksProgram } from "../support/needs.ts";
import { button, goTo, overflows, PHONE, region, sees, useChromium } from "./browser.ts";

type Message = { event: string; title: string; url: string };

/** A webhook on loopback, and a way to wait for one of its messages. */
async function startWebhook() {
  const messages: Message[] = [];
  const { port, url } = await serveHttp(async (request, response) => {
    messages.push((await json(request)) as Message);
    response.end();
  });
  const told = (event: string, about = "") =>
    vi.waitUntil(() => messages.find((one) => one.event === event && one.title.includes(about)), {
      timeout: 90_000,
    });
  return { port, url: `${url}/`, messages, told };
}

describe.skipIf(lacksProgram("chromium"))("alerts", () => {
  const { openApp, newPage } = useChromium();

  it("leads to a dead probe, mutes and unmutes it, and shows what could not be sent", {
    timeout: 180_000,
  }, async () => {
    const webhook = await startWebhook();
    const [target, deadHook] = [`127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}/`];
    const { page } = await openApp("Activity", {
      files: { "watch.toml": `probes = ["${target}"]\nwatch_interval = 1` },
      flags: ["--config", "watch.toml"],
      env: { HOSTLAMP_NOTIFY: `${webhook.url} ${deadHook}` },
    });
    await page.goto((await webhook.told("raised", target)).url);
    const linked = region(page, "Findings").locator('[aria-current="true"]');
    expect(await linked.innerText()).toContain(target);
    expect(await page.locator(".health-head .badge").innerText()).toBe("Critical");

    await linked.getByRole("button", { name: "Mute" }).click();
    await button(page, "For a day").click();
    const muted = page.getByRole("list", { name: "Muted" });
    await muted.getByText(/^Muted until/).waitFor();
    expect(await muted.innerText()).toContain(target);
    await button(page, "Unmute").click();
    await linked.getByRole("button", { name: "Look closer" }).click();
    await linked.locator(".output").getByText(target).waitFor();

    await goTo(page, "Alerts");
    await region(page, "Raised").getByText(target).first().waitFor();
    await region(page, "Failed deliveries")
      .getByText(/webhook 2: /)
      .first()
      .waitFor();
    const sent = webhook.messages.length;
    await button(page, "Send a test").click();
    await sees(page, "The test failed");
    await sees(page, "The test was sent");
    expect(
      webhook.messages
        .slice(sent)
        .map(({ title }) => title)
        .join(),
    ).toMatch(/test/i);
  });

  it("leads to a waiting card", async () => {
    const webhook = await startWebhook();
    const { page, user, server } = await openApp("Activity", {
      flags: ["--watch-interval", "1"],
      env: { HOSTLAMP_NOTIFY: webhook.url },
    });
    await fetch(`${server.url}/tools/write_file`, {
      method: "POST",
      headers: { Authorization: `Bearer ${await user.token()}`, "Content-Type": "application/json" },
      body: JSON.stringify({ path: "a.txt", content: "hi" }),
    });
    await page.goto((await webhook.told("approval")).url);
    await button(page, "Approve").click();
    await sees(page, /^Approved by/);
    expect(await page.locator(".operation").count()).toBe(1);
  });

  it.skipIf(lacksContainers())(
    "goes from a failed service to cleared, on a phone that is not signed in",
    { timeout: 300_000 },
    async () => {
      const conf = "/etc/nginx/conf.d/shop.conf";
      const steps = [
        { action: "edit", path: conf, old_text: "client_max_body_sise", new_text: "client_max_body_size" },
        { action: "restart", name: "nginx" },
      ];
      const model = await startModelServer([
        { calls: [{ name: "service_status", args: { name: "nginx" } }] },
        { calls: [{ name: "apply_changes", args: { title: "Mend the typo and start nginx", steps } }] },
        { text: "A directive in shop.conf is misspelt, so nginx refuses to start." },
      ]);
      onTestFinished(model.close);
      const [webhook, port, box] = [await startWebhook(), await freePort(), await startContainer()];
      onTestFinished(box.stop);
      await sharePort(box, port, "inside");
      await sharePort(box, webhook.port, "outside");
      await sharePort(box, Number(new URL(model.url).port), "outside");
      writeFileSync(box.pathOf(conf), "client_max_body_sise 20m;\n");
      await box.sh(`
      systemd-run --unit hostlamp -p User=root -p MemoryMax=700M -E OLLAMA_API_BASE=${model.url} -E HOSTLAMP_NOTIFY=${webhook.url} \\
        hostlamp serve --port ${port} --no-open --watch-interval 1 --propose
      ! systemctl start nginx`);

      const raised = await webhook.told("raised", "nginx");
      const page = await newPage(`http://127.0.0.1:${port}`, PHONE);
      await page.goto(raised.url);
      await sees(page, "Sign in to hostlamp");
      await page.goto((await box.sh("hostlamp open --no-open")).split("\n")[0]);
      const finding = page.locator('.finding[aria-current="true"]');
      await finding
        .getByText(/client_max_body_sise/)
        .first()
        .waitFor();
      // The container's memory, and not the service's own MemoryMax=.
      await sees(page, "used of 2.0 GiB");

      const proposal = await webhook.told("approval");
      await finding.getByRole("link", { name: "Review the fix" }).tap();
      await page.waitForURL(proposal.url);
      await sees(page, "nginx refuses to start");
      await sees(page, /^CRITICAL: nginx/);
      await sees(page, /^Not cleared yet: nginx/);
      expect(await overflows(page)).toEqual([]);
      await button(page, "Approve").tap();

      const cleared = await webhook.told("cleared", "nginx");
      await sees(page, /^Cleared: nginx/);
      expect(readFileSync(box.pathOf(conf), "utf8")).toBe("client_max_body_size 20m;\n");
      await box.sh("systemctl is-active nginx");

      await page.goto(cleared.url);
      await page
        .locator(".linked")
        .getByText(/cleared after/)
        .waitFor();
      await region(page, "Alerts").getByText("Cleared", { exact: true }).waitFor();
      await region(page, "History").getByRole("group", { name: "Events" }).getByRole("button").last().tap();
      await page.locator(".mark-list").getByText(/nginx/).first().waitFor();
    },
  );
});
