import { spawn } from "node:child_process";
import { copyFileSync, realpathSync, writeFileSync } from "node:fs";
import { setPriority } from "node:os";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, it, onTestFinished } from "vitest";
import { lacksProgram } from "../support/needs.ts";
import { stop } from "../support/processes.ts";
import {
  button,
  freeze,
  goTo,
  overflows,
  PHONE,
  plantFinding,
  region,
  SLOWLY,
  sees,
  useChromium,
} from "./browser.ts";
import { BACKUP_AT, GAP, POINTS, recordedDay } from "./recorded-day.ts";

async function showRecordedDay(page: Page) {
  await page.route("**/api/history*", (route) => route.fulfill({ json: recordedDay() }));
  await goTo(page, "Health");
  await button(page, "24h").click();
  const plot = page.getByRole("slider", { name: "CPU over time" });
  await page.locator('.history[aria-busy="false"]').waitFor();
  const width = Number((await plot.boundingBox())?.width);
  const near = (index: number, offPx = 0) => ({
    position: { x: ((index + 0.5) * width) / POINTS + offPx, y: 30 },
  });
  return { plot, near, tip: page.getByRole("tooltip") };
}

describe.skipIf(lacksProgram("chromium"))("Health", () => {
  const { openApp } = useChromium();

  it("says that the server hangs, marks the figures as old, and signs out all the same", async () => {
    const { page, server } = await openApp("Health");
    await sees(page, /^Checked at/);
    const thaw = freeze(Number(server.child.pid));
    await sees(page, "hostlamp does not answer");
    await sees(page, "What is shown is old");
    expect(await page.locator(".health-head .badge").innerText()).toBe("Unreachable");
    thaw();
    await sees(page, /^(No problems found|Needs attention|Critical)$/);

    freeze(Number(server.child.pid));
    await button(page, "Sign out").click();
    await sees(page, "Sign in to hostlamp");
    await sees(page, "the server could not be told to end it");
  });

  it("looks closer again on Refresh, though the finding's words have changed", async () => {
    const { page, user } = await openApp("Activity", { files: { "df.txt": "the old text" } });
    const next = { tool: "get_file_content", arguments: { path: "df.txt" } };
    let title = "/var is 97% full";
    await plantFinding(page, () => ({ title, next }));
    await goTo(page, "Health");
    await button(page, "Look closer").click();
    await sees(page, "the old text");

    title = "/var is 99% full";
    writeFileSync(join(user.cwd, "df.txt"), "the new text");
    await button(page, "Refresh").click();
    await sees(page, title);
    await sees(page, "the new text");
  });

  it("names a process that starts to spin, with no Refresh", async () => {
    const { page, user } = await openApp("Health");
    await region(page, "Top processes").getByRole("listitem").first().waitFor();
    await sees(page, /^Checked at/);
    copyFileSync(realpathSync("/bin/bash"), join(user.cwd, "spinner"));
    const spinner = spawn(join(user.cwd, "spinner"), ["-c", "while ((SECONDS < 60)); do :; done"], {
      detached: true,
    });
    onTestFinished(() => stop(spinner));
    // It is to have a good share of a CPU, whatever else this machine runs.
    if (process.getuid?.() === 0) setPriority(Number(spinner.pid), -15);

    await sees(page, new RegExp(`Busy now: .*spinner \\(PID ${spinner.pid}`));
    await region(page, "Top processes").getByText("spinner", { exact: true }).waitFor();
  });

  it("says how to start recording where nothing does, and keeps the live charts", async () => {
    const { page } = await openApp("Health", { flags: ["--no-watch"] });
    await region(page, "History")
      .getByText(/Nothing records.* serve/)
      .waitFor();
    await region(page, "Alerts").getByText("Nothing is watching").waitFor();
    await expect.poll(() => page.locator(".chart dd").first().innerText(), SLOWLY).toMatch(/^\d+%/);
  });

  it("asks the recorder for each range, which the address holds", async () => {
    const { page } = await openApp("Health");
    for (const [range, hours] of Object.entries({ "6h": 6, "24h": 24, "7d": 168, "30d": 720, "1y": 8760 })) {
      const asked = page.waitForResponse(new RegExp(`history\\?since=${hours * 60}m`));
      await button(page, range).click();
      const { sinceMs, untilMs } = await (await asked).json();
      expect((untilMs - sinceMs) / 3_600_000 / hours).toBeCloseTo(1, 1);
      expect(page.url()).toContain(`range=${range}`);
    }
    await button(page, "Earlier").click();
    await page.reload();
    await sees(page, "Nothing was recorded in this range");
    expect(await button(page, "1y").getAttribute("aria-pressed")).toBe("true");
    await button(page, "Back to now").click();
    await page.waitForURL(/range=1y$/);
  });

  it("names who caused a spike, to the mouse and to the keyboard, and shows gaps and events", async () => {
    const { page } = await openApp("Activity");
    const { plot, near, tip } = await showRecordedDay(page);
    await plot.hover(near(BACKUP_AT, 3));
    expect(await tip.innerText()).toMatch(/peak 98%[\s\S]*zstd \(backup\.service\)\s+180% CPU/);
    await plot.hover(near(GAP.from + 9));
    expect(await tip.innerText()).toContain("Nothing was recorded");
    expect((await plot.locator(".plot-line").first().getAttribute("d"))?.match(/M/g)).toHaveLength(2);
    await page.mouse.move(0, 0);

    await page.getByRole("button", { name: /upgraded openssl to 3.0.17, and 1 other event/ }).click();
    await sees(page, "nginx.service restarted");
    await page.getByRole("button", { name: /Edit \/etc\/nginx/ }).click();
    await page.keyboard.press("Tab");
    expect(await page.locator(":focus").getAttribute("href")).toContain("search=k3v9q2");

    await page.keyboard.press("Tab");
    expect(await tip.innerText()).toContain("zstd");
    await page.keyboard.press("Home");
    const spoken: (string | null)[] = [];
    for (let presses = 0; presses < 60 && !spoken.at(-1)?.includes("cc1plus"); presses++) {
      await page.keyboard.press("PageDown");
      spoken.push(await plot.getAttribute("aria-valuetext"));
    }
    expect(spoken.join("\n")).toMatch(/busy 98%, zstd[\s\S]*busy 77%, cc1plus/);
    await page.keyboard.press("Enter");
    await page.waitForURL(/range=6h&until=/);
  });

  it.each([16, 32])("fits 360 px with a font of %i px, and works by touch", async (size) => {
    const { page } = await openApp("Activity", { context: PHONE });
    const chromium = await page.context().newCDPSession(page);
    await chromium.send("Page.setFontSizes", { fontSizes: { standard: size, fixed: size } });
    const title = `/var/lib/${"long".repeat(20)} is full`;
    await plantFinding(page, () => ({
      title,
      evidence: [title],
      next: { tool: "get_disk_space", arguments: {} },
    }));
    const { plot, near, tip } = await showRecordedDay(page);
    expect(await page.evaluate(() => getComputedStyle(document.body).fontSize)).toBe(`${size * 0.875}px`);

    await button(page, "Look closer").tap();
    await page.locator(".closer .output").waitFor();
    const first = region(page, "Top processes").getByRole("listitem").first();
    await first.locator("summary").tap();
    expect(await page.locator(".process[open] code").innerText()).toMatch(/\w/);
    await plot.tap(near(BACKUP_AT, -10));
    expect(await tip.innerText()).toContain("zstd (backup.service)");
    expect(await overflows(page)).toEqual([]);
    await button(page, "Zoom in").tap();
    await page.waitForURL(/range=6h&until=/);

    for (const view of ["alerts", "chat", "approvals", "activity", "tools/apply_changes"]) {
      await page.evaluate((hash) => location.assign(hash), `#/${view}`);
      await page.locator(".health").waitFor({ state: "detached" });
      await expect.poll(() => page.locator("main .skeleton").count(), SLOWLY).toBe(0);
      expect.soft(await overflows(page), view).toEqual([]);
    }
  });
});
