import fc from "fast-check";
import { expect, test } from "vitest";
import { mask } from "../../src/confine/masking/masking.ts";
import { UserError } from "../../src/core/errors.ts";
import type { Notice } from "../../src/watch/channels/channel.ts";
import { readChannels, spelledOut } from "../../src/watch/channels/channels.ts";
import { SERVICES } from "../../src/watch/channels/services.ts";
import { testUser } from "../support/cli.ts";
import { freePort } from "../support/free-port.ts";
import { startReceiver } from "./support.ts";

const NOTICE: Notice = {
  event: "raised",
  host: "nas",
  severity: "critical",
  title: "<!channel> @everyone *bold* & <https://x.test|click>",
  evidence: ["````", "[a](https://x.test) /start @admin 🔥"],
  url: "https://lamp.test/#/alerts",
};

async function posted(kind: string, path: string) {
  const receiver = await startReceiver();
  await readChannels({ notify: `${kind}+${receiver.url}${path}` })[0]?.send(
    NOTICE,
    new AbortController().signal,
  );
  return receiver.taken[0] as (typeof receiver.taken)[number];
}

// These are only read. Nothing is sent to them.
test.each([
  ["ntfy://My_topic", "ntfy+https://ntfy.sh/My_topic"],
  ["https://ntfy.sh/t", "ntfy+https://ntfy.sh/t"],
  ["ntfy://:tk_1@ntfy.sh/t", "ntfy+https://:tk_1@ntfy.sh/t"],
  ["ntfy://nas.test:81/t", "ntfy+http://nas.test:81/t"],
  ["ntfy://u:p@nas.test/t?scheme=https", "ntfy+https://u:p@nas.test/t?scheme=https"],
  ["NTFYS://u:p@nas.test/t", "ntfy+https://u:p@nas.test/t"],
  ["slack://T01/B02/xYz/#ops", "slack+https://hooks.slack.com/services/T01/B02/xYz"],
  ["slack://hook:T01-B02-xYz@webhook", "slack+https://hooks.slack.com/services/T01/B02/xYz"],
  ["https://hooks.slack.com/services/T01/B02/xYz", "slack+https://hooks.slack.com/services/T01/B02/xYz"],
  ["discord://123/a-B_c", "discord+https://discord.com/api/webhooks/123/a-B_c"],
  ["discord://a-B_c@123", "discord+https://discord.com/api/webhooks/123/a-B_c"],
  [
    "https://discord.com/api/webhooks/1/a?thread_id=2",
    "discord+https://discord.com/api/webhooks/1/a?thread_id=2",
  ],
  ["tgram://12:a-B/-100", "telegram+https://api.telegram.org/12:a-B/-100"],
  ["telegram://12:a-B@telegram?chats=@ops", "telegram+https://api.telegram.org/12:a-B/@ops"],
  ["https://ntfy.sh.test/t", "webhook+https://ntfy.sh.test/t"],
])("%s means %s", (notify, meaning) => {
  expect(spelledOut(notify)).toBe(meaning);
  expect(readChannels({ notify }).map(({ name }) => name)).toEqual([meaning.split("+")[0]]);
});

test("a list has blanks or commas between its URLs, and may have commas within one", () => {
  const notify = " https://a.test/x,smtp://m.test?to=a@a.test,b@a.test , https://b.test/y,";
  expect(readChannels({ notify }).map(({ name }) => name)).toEqual(["webhook", "e-mail", "webhook 2"]);
});

test.each([
  ["ntfy://u:s3cret@nas.test/t", /login in the clear/],
  ["ntfys://u:s3cret@nas.test/", /needs a topic/],
  ["tgram://12:s3cret", /one chat/],
  ["smtp://u:s3cret@m.test", /needs plain addresses/],
  ["smtp://u:s3cret#1@m.test?to=a@a.test", /In a password/],
  ["smtp://m.test?to=a@a.test%0D%0ABcc:s3cret@b.test", /needs plain addresses/],
  ["https://a.test gotify://s3cret", /^URL 2 of HOSTLAMP_NOTIFY has none of the forms/],
])("%s is refused", (notify, reason) => {
  expect(() => readChannels({ notify })).toThrow(reason);
});

test("no refusal quotes a URL", () => {
  const scheme = fc.constantFrom(
    "https",
    "ntfy",
    "ntfys",
    "slack",
    "discord",
    "tgram",
    "smtp",
    "mailtos",
    "x",
  );
  const rest = fc.array(fc.constantFrom("s3cret", ..."/:@?#%=,.[1", "to=", "%zz"), { maxLength: 10 });
  const isDiscreet = (start: string, parts: string[]) => {
    try {
      return readChannels({ notify: `${start}://${parts.join("")}` }).length > 0;
    } catch (error) {
      return error instanceof UserError && !error.cause && !error.message.includes("s3cret");
    }
  };
  fc.assert(fc.property(scheme, rest, isDiscreet), { seed: 1, numRuns: 2000 });
});

test("Slack gets no mention, link or markup from the host", async () => {
  const { body } = await posted("slack", "/services/T/B/x");
  expect(body).toMatchObject({ mrkdwn: false, link_names: false, unfurl_links: false });
  expect(body.text).toContain("CRITICAL on nas: &lt;!channel&gt; @\u200beveryone *bold* &amp; &lt;https");
  expect(body.text).not.toMatch(/[<>]|\]\(/);
});

test.each([
  "Environment=HOSTLAMP_NOTIFY=ntfy://s3cret-topic OTHER=kept",
  'HOSTLAMP_NOTIFY="https://a.test/s3cret ntfys://b.test/s3cret" # kept',
  "HOSTLAMP_HEARTBEAT: https://a.test/s3cret # kept",
  "apprise -b kept ntfys://b.test/s3cret-topic",
])("a channel's URL is masked where a unit, a script or a log quotes it: %s", (line) => {
  expect(mask(line)).not.toContain("s3cret");
  expect(mask(line)).toContain("kept");
});

test("Discord gets one code block, and may mention nobody", async () => {
  const { path, body } = await posted("discord", "/api/webhooks/1/x");
  expect([path, body.allowed_mentions]).toEqual(["/api/webhooks/1/x?wait=true", { parse: [] }]);
  expect(body.content.split("```")).toEqual(["", expect.stringContaining("@everyone"), `\n${NOTICE.url}`]);
});

test("Telegram gets all of the host's text as preformatted, and the link after it", async () => {
  const { path, body } = await posted("telegram", "/12:a-B/-100:7");
  expect(path).toBe("/bot12:a-B/sendMessage");
  expect(body).toMatchObject({
    chat_id: "-100",
    message_thread_id: 7,
    entities: [{ type: "pre", offset: 0 }],
  });
  expect([body.parse_mode, body.text.slice(body.entities[0].length)]).toEqual([undefined, `\n${NOTICE.url}`]);
});

test("any text stays within each service's limits", () => {
  const text = fc
    .tuple(fc.constantFrom("`", "&", '"', "語", "🔥", "@a"), fc.nat(3000))
    .map(([unit, n]) => unit.repeat(n));
  const url = new URL("http://127.0.0.1/1:a/2");
  fc.assert(
    fc.property(text, fc.array(text, { maxLength: 4 }), (title, evidence) => {
      const bodyOf = (kind: keyof typeof SERVICES) =>
        SERVICES[kind](url)({ ...NOTICE, title, evidence }).body as Record<string, string>;
      expect(bodyOf("discord").content?.length).toBeLessThanOrEqual(2000);
      expect(bodyOf("discord").content?.split("```")).toHaveLength(3);
      expect(bodyOf("telegram").text?.length).toBeLessThanOrEqual(4096);
      expect(Buffer.byteLength(bodyOf("ntfy").message ?? "")).toBeLessThan(4096);
      expect(Buffer.byteLength(JSON.stringify(bodyOf("ntfy")))).toBeLessThan(8192);
    }),
    { seed: 1 },
  );
});

test("the command sends a test to each channel, and nothing that it prints or starts shows a URL", async () => {
  const [good, moved] = [await startReceiver(), await startReceiver()];
  Object.assign(moved.answer, { status: 307, headers: { Location: `${good.url}/followed` } });
  const closed = `127.0.0.1:${await freePort()}`;
  const urls = [
    `http://me:s3cret@${good.address}/s3cret`,
    `${moved.url}/s3cret`,
    `http://${closed}/s3cret`,
    `smtp://u:s3cret@${closed}?to=a@a.test`,
  ];
  const user = testUser({
    env: { HOSTLAMP_NOTIFY: urls.join(" "), HOSTLAMP_HEARTBEAT: `${good.url}/s3cret` },
  });
  const sent = await user.run("alerts", "test");
  expect(sent).toEqual({
    status: 1,
    stderr: "",
    stdout: `webhook    sent
webhook 2  failed: HTTP 307: it redirects, so give the final address
webhook 3  failed: the connection was refused
e-mail     failed: the connection was refused
`,
  });
  expect(good.taken).toMatchObject([{ headers: { authorization: `Basic ${btoa("me:s3cret")}` } }]);

  const asked = await user.run("call", "execute_command", "--command", "env");
  const id = /approve (\w{8})/.exec(asked.stdout + asked.stderr)?.[1] ?? "";
  await user.run("approve", id, "--yes");
  const shown = [await user.run("operations", id), await user.run("alerts")]
    .map(({ stdout }) => stdout)
    .join("");
  expect(shown).toContain("PATH=");
  expect(shown).not.toMatch(/s3cret|HOSTLAMP_NOTIFY|HOSTLAMP_HEARTBEAT/);
}, 60_000);

test("a flawed URL stops the server at its start", async () => {
  const { status, stderr } = await testUser({ env: { HOSTLAMP_NOTIFY: "gotify://s3cret" } }).run(
    "serve",
    "--port",
    "0",
  );
  expect([status, stderr]).toEqual([1, expect.stringContaining("HOSTLAMP_NOTIFY has none of the forms")]);
  expect(stderr).not.toContain("s3cret");
});
