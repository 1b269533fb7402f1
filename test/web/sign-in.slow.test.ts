import { execSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { button, goTo, SLOWLY, sees, signInLink, useChromium } from "./browser.ts";

describe.skipIf(lacksProgram("chromium"))("signing in", () => {
  const { newPage, openApp } = useChromium();

  it("shows a signed-out visitor a command that, pasted, prints a link that works", async () => {
    const user = testUser();
    const { url } = await user.serve();
    const page = await newPage(url);
    const policy = (await page.goto(url))?.headers()["content-security-policy"];
    expect(policy).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|data:|https?:/);
    const command = await page.locator(".command code").innerText();
    const link = execSync(command, { env: user.env, encoding: "utf8", stdio: "pipe" }).trim();

    await page.goto(link);
    await sees(page, "Top processes");
    expect(page.url()).not.toContain("code");
    expect(await page.context().cookies()).toEqual([]);
  });

  it("lets a link work once", async () => {
    const user = testUser();
    const { url } = await user.serve();
    const link = await signInLink(user);
    const [first, second] = [await newPage(url), await newPage(url)];
    await first.goto(link);
    await sees(first, "Top processes");
    await second.goto(link);
    await sees(second, "This sign-in link has been used, or it has lapsed.");
  });

  it("shows the app, or that the link is used, when a link is opened twice in one tab", async () => {
    const user = testUser();
    const page = await newPage((await user.serve()).url);
    const link = await signInLink(user);
    await page.goto(link);
    await sees(page, "Top processes");
    await page.goto(link);
    await page.waitForURL(/#\/$/);
    await button(page, "Sign out").click();
    await page.goto(link);
    await sees(page, "This sign-in link has been used, or it has lapsed.");
  });

  it("leaves no session alive after a second link and a sign-out", async () => {
    const { page, user, server } = await openApp("Approvals");
    const session = () => page.evaluate(() => localStorage.getItem("hostlamp:/:session"));
    const statusOf = async (token: string | null) =>
      (await fetch(`${server.url}/ui/chats`, { headers: { Authorization: `Bearer ${token}` } })).status;
    const first = await session();
    expect(await statusOf(first)).toBe(200);

    const otherTab = await page.context().newPage();
    await otherTab.goto(await signInLink(user));
    await expect.poll(session, SLOWLY).not.toBe(first);
    const second = await session();
    await button(page, "Sign out").click();
    await expect.poll(() => Promise.all([first, second].map(statusOf)), SLOWLY).toEqual([401, 401]);
  });

  it("goes where a link led once the person has signed in, in that tab or another", async () => {
    const user = testUser();
    const { url } = await user.serve();
    const page = await newPage(url);
    await page.goto(`${url}/#/activity?kind=failed`);
    await sees(page, "Sign in to hostlamp");
    const otherTab = await page.context().newPage();
    await otherTab.goto(await signInLink(user));
    for (const tab of [page, otherTab]) {
      await tab.getByRole("heading", { level: 1, name: "Activity" }).waitFor();
      expect(tab.url()).toBe(`${url}/#/activity?kind=failed`);
    }

    await otherTab.goto(await signInLink(user));
    await sees(otherTab, "Top processes");
  });

  it("stays signed in through a reload and a restart, until the person signs out of every tab at once", async () => {
    const { page, user, server } = await openApp("Approvals");
    await page.reload();
    await sees(page, "Nothing is waiting");

    await server.stop();
    await sees(page, "hostlamp does not answer");
    await user.serve("--port", new URL(server.url).port);
    await expect.poll(() => page.getByRole("alert").count(), { timeout: 20_000 }).toBe(0);

    const otherTab = await page.context().newPage();
    await otherTab.goto(page.url());
    await sees(otherTab, "Nothing is waiting");
    await button(page, "Sign out").click();
    await sees(page, "Sign in to hostlamp");
    await sees(otherTab, "Sign in to hostlamp");
  });

  it("works behind a proxy that serves it under a prefix", async () => {
    let target = "";
    const proxy = createServer((incoming, outgoing) => {
      const { method, headers, url = "" } = incoming;
      if (!url.startsWith("/ops/lamp/")) return outgoing.writeHead(404).end();
      const forwarded = request(target + url.slice("/ops/lamp".length), { method, headers }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
      );
      incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => proxy.close().closeAllConnections());
    const origin = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const user = testUser({ env: { OLLAMA_API_BASE: origin } });
    target = (await user.serve("--public-url", `${origin}/ops/lamp`)).url;

    const page = await newPage(origin);
    const link = await signInLink(user);
    expect(link).toContain(`${origin}/ops/lamp/#code=`);
    await page.goto(link);
    await goTo(page, "Chat");
    await page.getByLabel("Message").waitFor();
  });
});
