// The requests that each view of the web app makes as it opens. Those for the model are another server's time.
import { createSignInLink, redeemCode } from "../src/doors/web/sign-in.ts";
import type { Bench } from "./bench.ts";
import type { Door, Job } from "./first-calls.ts";
import { NEEDLE } from "./inputs.ts";
import { hostlampHere, serveHttp } from "./processes.ts";

/** Makes a request below `/ui/` as a signed-in page does, and gives the reply. With a body, it is a POST. */
export type Page = (path: string, body?: object) => Promise<string>;

export function webDoor(bench: Bench, env: Record<string, string> = {}): Door<Page> {
  return async () => {
    const { url, stop } = await serveHttp(bench, (port) =>
      hostlampHere(bench)(["serve", "--no-open", "--port", port], env),
    );
    const [, code = ""] = createSignInLink(bench.state, url).split("#code=");
    const headers = { Authorization: `Bearer ${await redeemCode(bench.state, code, () => undefined)}` };
    // The first use of fetch loads it, which is no cost of the server's.
    await fetch("data:,");
    async function client(path: string, body?: object): Promise<string> {
      const reply = await fetch(`${url}/ui/${path}`, {
        headers,
        ...(body && { method: "POST", body: JSON.stringify(body) }),
      });
      const text = await reply.text();
      if (!reply.ok) throw new Error(`${path}: ${text}`);
      return text;
    }
    return { client, stop };
  };
}

const together = async (...replies: Promise<string>[]): Promise<string> =>
  (await Promise.all(replies)).join("\n");

/** Every view waits for these. */
const FRAME = ["chats", "server/api/info", "server/tools", "server/api/operations", "server/api/vitals"];

function view(name: string, right: RegExp, load?: (page: Page) => Promise<string>): Job<Page> {
  async function run(page: Page): Promise<string> {
    const frame = await together(...FRAME.map((path) => page(path)));
    return load ? load(page) : frame;
  }
  return { name, right, run };
}

export function healthViews(): Job<Page>[] {
  const health = (minutes: number) => (page: Page) =>
    together(
      page("server/tools/host_overview", {}),
      page("server/tools/get_disk_space", {}),
      page("server/tools/list_processes", { sort: "cpu", limit: 8 }),
      page("server/api/alerts?past=100"),
      page(`server/api/history?since=${minutes}m`),
    );
  const right = /"findings".*Mounted on.* processes.*"isWatching".*"points":\[\{/s;
  return [view("Health", right, health(60)), view("Health, a year", right, health(365 * 24 * 60))];
}

export function hostsView(names: readonly string[]): Job<Page> {
  return view("Hosts", new RegExp(`(?:"overview":.*\\n+.*?){${names.length + 1}}`), (page) =>
    together(page("hosts", { names: ["local", ...names] }), page("server/api/alerts?past=0")),
  );
}

function activity(name: string, query: string, right: RegExp): Job<Page> {
  async function record(page: Page): Promise<string> {
    await page("server/api/operations");
    const entries = await page(`server/api/audit?settled=true&limit=200${query}`);
    await page("server/api/changes");
    return entries;
  }
  return view(name, right, (page) => together(record(page), page("server/api/audit/callers")));
}

/** Each search is for the oldest entry, so the whole record is read. */
export function activityViews(secondTime: string): Job<Page>[] {
  const oldest = new RegExp(NEEDLE);
  return [
    activity("Activity", "", /"entries":\[\{/),
    activity("Activity, by a word", `&search=${NEEDLE}`, oldest),
    activity("Activity, by caller", "&caller=rare", oldest),
    activity("Activity, by date", `&before=${secondTime}`, oldest),
  ];
}

async function cards(page: Page): Promise<string> {
  const { operations }: { operations: { id: string }[] } = JSON.parse(await page("server/api/operations"));
  return together(...operations.map(({ id }) => page(`server/api/operations/${id}`)));
}

export function otherViews(oldestChat: string): Job<Page>[] {
  return [
    view("Alerts", /shop0\.service has failed/, (page) => page("server/api/alerts?past=500")),
    view("Chat", /"snapshot"/, (page) => page(`chats/${oldestChat}`)),
    view("Chat, a search", new RegExp(NEEDLE), (page) => page(`chats?search=${NEEDLE}`)),
    view("Notes", /notes\.md/, (page) => page("notes")),
    view("Tools", /"execute_command"/),
    view("Approvals", /\+on = 1/, cards),
  ];
}
