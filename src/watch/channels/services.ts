// The channels that speak HTTP. Each takes its URL, and gives what it posts for a notice.
import { ALERT_LIMITS } from "../../core/limits/alerts.ts";
import { lines, shorten } from "../../core/text.ts";
import { Flaw, headingOf, type Notice, type Posting, textOf } from "./channel.ts";

export type Service = (url: URL) => (notice: Notice) => Posting;

const ZERO_WIDTH = "\u200b";

const webhook: Service = (url) => (body) => ({ url, body });

/** A longer message would become an attachment, which many servers refuse. */
const NTFY_BYTES = 4000;
const NTFY_LOOKS = {
  critical: { priority: 4, tags: ["rotating_light"] },
  warning: { priority: 3, tags: ["warning"] },
  approval: { priority: 4, tags: ["raised_hand"] },
  cleared: { priority: 2, tags: ["white_check_mark"] },
};

/** As JSON to the server's root, so that no text of the host's is in a header. See ntfy's docs/publish.md. */
const ntfy: Service = (given) => {
  const [, root = "", topic] = /^(.*\/)([\w-]{1,64})\/?$/.exec(given.pathname) ?? [];
  if (!topic) throw new Flaw("needs a topic of letters, digits, - and _, as in ntfys://HOST/TOPIC");
  const url = new URL(given);
  // A token goes as the password of an empty user.
  const token = url.searchParams.get("token") ?? (url.password ? undefined : url.username);
  Object.assign(url, { pathname: root, search: "" }, token && { username: "", password: token });
  return (notice) => {
    const text = shorten(lines(...notice.evidence) || notice.title, ALERT_LIMITS.messageChars);
    const body = {
      topic,
      // ntfy decodes a title as e-mail does a header.
      title: headingOf(notice).replaceAll("=?", `=${ZERO_WIDTH}?`),
      message: Buffer.byteLength(text) > NTFY_BYTES ? shorten(text, Math.floor(NTFY_BYTES / 3)) : text,
      click: notice.url || undefined,
      ...NTFY_LOOKS[notice.event === "raised" ? notice.severity : notice.event],
    };
    return { url, body };
  };
};

const SLACK_ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Slack's mentions and links are all in `<>`. Mattermost takes the same requests, but reads `@` and Markdown's links. */
const slack: Service = (url) => (notice) => {
  const text = textOf(notice)
    .replace(/[&<>]/g, (sign) => SLACK_ESCAPES[sign] ?? sign)
    .replace(/(?<!\w)@(?=\w)/g, `@${ZERO_WIDTH}`)
    .replace(/\](?=[(:])/g, `]${ZERO_WIDTH}`);
  return {
    url,
    body: {
      text: lines(text, notice.url),
      mrkdwn: false,
      link_names: false,
      unfurl_links: false,
      unfurl_media: false,
    },
  };
};

const DISCORD_CHARS = 2000;
const SUPPRESS_EMBEDS = 4;

/** Discord has no plain text, but a code block shows what it holds, and only backticks can end one. */
const discord: Service = (given) => {
  const url = new URL(given);
  // Otherwise it answers before it knows whether the message was taken.
  url.searchParams.set("wait", "true");
  return (notice) => {
    const link = notice.url.length < DISCORD_CHARS / 2 && notice.url;
    const room = DISCORD_CHARS - lines("```", "```", link).length - 1;
    const text = shorten(textOf(notice).replace(/`(?=`)/g, `\`${ZERO_WIDTH}`), room);
    const content = lines("```", text, "```", link);
    return { url, body: { content, allowed_mentions: { parse: [] }, flags: SUPPRESS_EMBEDS } };
  };
};

/** Even in plain text Telegram finds @names and /commands, but not within a `pre`. Its lengths are UTF-16, as ours are. */
const telegram: Service = (given) => {
  const [, root, token, chat, thread] =
    /^(.*\/)(?:bot)?(\d+:[\w-]+)\/(-?\d+|@\w+)(?::(\d+))?\/?$/.exec(given.pathname) ?? [];
  if (!chat) throw new Flaw("needs a bot's token and one chat, as in tgram://123456:TOKEN/CHAT_ID");
  const url = Object.assign(new URL(given), { pathname: `${root}bot${token}/sendMessage`, search: "" });
  return (notice) => {
    const text = textOf(notice);
    const body = {
      chat_id: chat,
      message_thread_id: thread && Number(thread),
      text: lines(text, notice.url),
      entities: [{ type: "pre", offset: 0, length: text.length }],
      link_preview_options: { is_disabled: true },
    };
    return { url, body };
  };
};

export const SERVICES = { webhook, ntfy, slack, discord, telegram };
