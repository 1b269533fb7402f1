import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { DAY_MS, HOUR_MS } from "../../src/core/units.ts";
import { healthy, simulate } from "../history/simulation.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { pidIn } from "../support/processes.ts";
import { scratch } from "../support/scratch.ts";
import { startSshd } from "../support/sshd.ts";
import { button, freeze, goTo, region, SLOWLY, say, sees, useChromium } from "./browser.ts";

describe.skipIf(lacksProgram("chromium", "sshd", "ssh"))("several hosts", () => {
  const { openApp } = useChromium();

  /** `web1` answers over ssh, and `down` does not. */
  async function openFleet(view: string, more = "") {
    const sshd = await startSshd(scratch());
    onTestFinished(sshd.stop);
    const web1 = testUser();
    const settings = `ssh_config = "${sshd.sshConfig}"
      [[hosts]]\nname = "web1"\ncommand = "[ ! -e ${web1.cwd}/dead ] && echo $$ >${web1.cwd}/pid && ${web1.remoteCommand}"\ngroups = "webs"
      [[hosts]]\nname = "down"\n${more}`;
    const app = await openApp(view, {
      files: { "fleet.toml": settings },
      flags: ["--config", "fleet.toml", "--no-watch"],
    });
    return { ...app, web1 };
  }

  it("lists every host's health, and turns Health and the chat to the one picked", async () => {
    const { page, model, web1 } = await openFleet("Hosts");
    await sees(page, "3 hosts");
    await page.getByRole("row", { name: /^down.*Not checked/ }).waitFor();
    await page.getByLabel("Group").selectOption("webs");
    await sees(page, "1 host");

    const opening = page.context().waitForEvent("page");
    await page.getByRole("link", { name: "web1" }).click({ button: "middle" });
    const newTab = await opening;
    await newTab.getByRole("heading", { level: 1, name: "web1" }).waitFor();
    await newTab.close();
    await page.getByRole("link", { name: "web1" }).click();
    await page.reload();
    await page.getByRole("heading", { level: 1, name: "web1" }).waitFor();
    await page.getByRole("region", { name: "Filesystems" }).getByText("/", { exact: true }).waitFor();
    expect((await web1.run("audit")).stdout).toContain("get_disk_space");
    await region(page, "History")
      .getByText(/On web1: Nothing records.* serve/)
      .waitFor();

    model.script({ text: "It is fine." });
    await goTo(page, "Chat");
    await say(page, "How is it?");
    await sees(page, "It is fine.");
    expect(model.requests[0].messages.at(-1)?.content).toContain("On host web1: How is it?");
  });

  it("says that a picked host hangs or has died, marks its figures as old, and recovers", async () => {
    const { page, web1 } = await openFleet("Health");
    await page.getByLabel("Host in view").selectOption("web1");
    const verdict = () => page.locator(".health-head .badge").innerText();
    await page.waitForURL(/host=web1/);
    await region(page, "Failed units")
      .getByText(/\d+ running/)
      .waitFor();
    await expect.poll(verdict, SLOWLY).toMatch(/No problems found|Needs attention|Critical/);

    const pid = await pidIn(join(web1.cwd, "pid"));
    freeze(pid);
    await button(page, "Refresh").click();
    await sees(page, "web1 does not answer.");
    expect(await verdict()).toBe("Unreachable");
    expect(await page.locator(".offline").count()).toBe(0);

    writeFileSync(join(web1.cwd, "dead"), "");
    process.kill(pid, "SIGKILL");
    await expect
      .poll(() => page.locator(".health > .notice").innerText(), SLOWLY)
      .not.toContain("does not answer");
    expect(await verdict()).toBe("Unreachable");
    await sees(page, /What is shown is old: the last answer came at \d\d:\d\d/);
    await region(page, "Filesystems").getByText("/", { exact: true }).waitFor();

    rmSync(join(web1.cwd, "dead"));
    await expect.poll(verdict, SLOWLY).toMatch(/No problems found|Needs attention|Critical/);
  });

  it("charts what another host's recorder kept, and names who caused a spike there", async () => {
    const { page, web1, server } = await openFleet("Tools");
    const startMs = Date.now() - 2 * DAY_MS;
    simulate(resolveConfig({ env: web1.env }).stateDir, healthy, startMs)(Date.now() - HOUR_MS);
    await web1.serve("--watch-interval", "1");
    await page.goto(`${server.url}/#/health?host=web1&range=7d`);
    await page.getByRole("slider", { name: "Disk over time" }).press("PageUp");
    expect(await page.getByRole("tooltip").innerText()).toContain("xz (backup.service)");
    await expect.poll(() => page.locator(".chart dd").first().innerText(), SLOWLY).toMatch(/^\d+%/);
  });

  it("does not take a host that withholds its history for a dead one", async () => {
    const shy = testUser();
    const command = shy.remoteCommand.replace("exec env", "exec env HOSTLAMP_TOOLS=host_overview");
    const { page } = await openFleet("Health", `[[hosts]]\nname = "shy"\ncommand = "${command}"`);
    await page.getByLabel("Host in view").selectOption("shy");
    await region(page, "History")
      .getByText(/On shy: /)
      .waitFor();
    await sees(page, /^(No problems found|Needs attention|Critical)$/);
    expect(await page.locator(".health").getAttribute("data-old")).toBe("false");
  });

  it("fills in the other rows while more hosts hang than a browser has connections", async () => {
    const hung = Array.from(
      { length: 7 },
      (_, n) => `[[hosts]]\nname = "hung${n}"\ncommand = "cat >/dev/null; :"`,
    );
    const { page } = await openFleet("Hosts", hung.join("\n"));
    await page.getByRole("row", { name: /^down.*Not checked/ }).waitFor();
    await page.getByRole("row", { name: /^web1 (No problems found|Needs attention|Critical)/ }).waitFor();
    expect(await page.getByRole("row", { name: /^hung\d Checking/ }).count()).toBe(7);
  });

  it("puts the worst first among hosts of one status", async () => {
    const { page } = await openFleet("Tools");
    // Hosts on one machine all have the same faults.
    const check = (host: string, ...severities: string[]) => {
      const findings = severities.map((severity) => ({ severity, title: "A fault" }));
      const overview = { status: severities[0], summary: "", findings, totalFindings: findings.length };
      return `${JSON.stringify({ host, overview })}\n`;
    };
    const body =
      check("local", "critical") +
      check("web1", "critical", "warning", "warning") +
      check("down", "critical", "critical");
    await page.route("**/ui/hosts", (route) => route.fulfill({ body }));
    await goTo(page, "Hosts");
    await expect
      .poll(() => page.getByRole("rowheader").allInnerTexts(), SLOWLY)
      .toEqual(["down", "web1", expect.stringContaining("(local)")]);
  });

  it("takes the host from the address alone, and says when it is unknown", async () => {
    const { page, server } = await openFleet("Tools");
    await page.getByLabel("Host in view").selectOption("web1");
    await page.goto(`${server.url}/#/health`);
    await page.getByRole("heading", { level: 1, name: hostname() }).waitFor();
    await page.goto(`${server.url}/#/health?host=webs`);
    await sees(page, "This server knows no host named “webs”.");
  });

  it("changes a file on the picked host, and undoes it there whichever is in view", async () => {
    const { page, web1 } = await openFleet("Tools");
    const file = join(web1.cwd, "a.txt");
    await page.getByLabel("Host in view").selectOption("web1");
    await page.getByRole("link", { name: "write_file" }).click();
    await page.getByLabel("path").fill("a.txt");
    await page.getByLabel("content").fill("hi");
    await button(page, "Run").click();
    await sees(page, /^On web1: /);
    await button(page, "Approve").click();
    await page.getByRole("region", { name: "Result" }).waitFor();
    expect(readFileSync(file, "utf8")).toBe("hi");

    await page.getByLabel("Host in view").selectOption("local");
    await goTo(page, "Activity");
    await button(page, "Undo").click();
    await button(page, "Approve").click();
    await expect.poll(() => existsSync(file), { timeout: 20_000 }).toBe(false);

    await button(page, "Close").click();
    const row = (tool: string) =>
      page.locator(".entry", { hasText: tool }).filter({ hasText: /Done/ }).last();
    await row("write_file").getByText("Undone").waitFor();
    expect(await row("write_file").locator("button").count()).toBe(0);

    await row("undo_change").getByRole("button", { name: "Undo" }).click();
    await button(page, "Approve").click();
    await row("undo_change").getByText("Undone").waitFor();
    expect(await row("write_file").locator("button").count()).toBe(1);
  });
});
