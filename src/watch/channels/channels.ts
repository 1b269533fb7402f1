// From the URLs of HOSTLAMP_NOTIFY to channels. The forms are Apprise's, and Shoutrrr's where the two do not clash.
import type { Config } from "../../config/config.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { isLoopback } from "../../core/url.ts";
import { type Channel, Flaw, request, type Send } from "./channel.ts";
import { mailSender } from "./mail.ts";
import { SERVICES } from "./services.ts";

/** Each short form, and what it stands for. The first that fits is used. */
const SHORT_FORMS: readonly (readonly [RegExp, string])[] = [
  [/^ntfys?:\/\/([\w-]+)\/?(\?.*)?$/i, "ntfy+https://ntfy.sh/$1$2"],
  [/^(?:ntfys?|https):\/\/((?:[^/]*@)?ntfy\.sh\/.*)$/i, "ntfy+https://$1"],
  [/^ntfy:\/\/(.*[?&]scheme=(https?)\b.*)$/i, "ntfy+$2://$1"],
  [/^ntfys:\/\/(.*)$/i, "ntfy+https://$1"],
  [/^https:\/\/(hooks\.slack\.com\/services\/.*)$/i, "slack+https://$1"],
  [
    /^slack:\/\/(?:[^/@]*@)?([A-Z\d]+\/[A-Z\d]+\/\w+)(?:[/?].*)?$/i,
    "slack+https://hooks.slack.com/services/$1",
  ],
  [/^slack:\/\/hook:(\w+)-(\w+)-(\w+)@webhook\b.*$/i, "slack+https://hooks.slack.com/services/$1/$2/$3"],
  [/^https:\/\/((?:\w+\.)?discord(?:app)?\.com\/api\/webhooks\/.*)$/i, "discord+https://$1"],
  [/^discord:\/\/(?:[^/@]*@)?(\d+\/[\w-]+)\/?(\?.*)?$/i, "discord+https://discord.com/api/webhooks/$1$2"],
  [/^discord:\/\/([\w-]+)@(\d+)\/?(\?.*)?$/i, "discord+https://discord.com/api/webhooks/$2/$1$3"],
  [/^tgram:\/\/(.*)$/i, "telegram+https://api.telegram.org/$1"],
  [
    /^telegram:\/\/(.*)@telegram\/?\?(?:.*&)?(?:chats|channels)=([^&]*).*$/i,
    "telegram+https://api.telegram.org/$1/$2",
  ],
  [/^(https?:\/\/.*)$/i, "webhook+$1"],
];

const FORMS =
  "https://…, ntfy://TOPIC, ntfys://HOST/TOPIC, slack://A/B/C, discord://ID/TOKEN, tgram://TOKEN/CHAT or smtp://HOST?to=ADDRESS";

function parsed(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && !url.hash && !/%(?![\da-f]{2})/i.test(url.username + url.password)) return url;
  throw new Flaw("is not a URL. In a password, write @ / ? # % as %40 %2F %3F %23 %25");
}

/** `ntfy://HOST` is plain HTTP to Apprise and HTTPS to Shoutrrr. With a login, a wrong guess would give it away. */
function plainNtfy(text: string): string {
  const url = parsed(text);
  if ((url.username || url.password || url.searchParams.has("token")) && !isLoopback(url.hostname))
    throw new Flaw(
      "would send its login in the clear. Write ntfys:// for HTTPS, or ntfy+http:// if you mean that",
    );
  return text.replace(/^ntfy/i, "ntfy+http");
}

/** A channel's URL as `KIND+https://…`, which is also how a person names a server of their own. */
export function spelledOut(text: string): string {
  const [pattern, meaning = ""] = SHORT_FORMS.find(([form]) => form.test(text)) ?? [];
  if (pattern) return text.replace(pattern, meaning);
  return /^ntfy:/i.test(text) ? plainNtfy(text) : text;
}

function senderFor(text: string): { kind: string; send: Send } {
  if (/^(smtp|mailto)s?:\/\//i.test(text)) return { kind: "e-mail", send: mailSender(parsed(text)) };
  const [, name = "", address = ""] = /^(\w+)\+(https?:\/\/.*)$/i.exec(spelledOut(text)) ?? [];
  const [kind, service] = Object.entries(SERVICES).find(([known]) => known === name.toLowerCase()) ?? [];
  if (!kind || !service) throw new Flaw(`has none of the forms ${FORMS}`);
  const postingFor = service(parsed(address));
  return { kind, send: (notice, signal) => request(postingFor(notice), signal) };
}

function explaining<T>(where: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new UserError(
      "invalid_input",
      `${where} ${error instanceof Flaw ? error.message : "is not a URL"}.`,
    );
  }
}

/** Throws a `UserError` that names a flawed URL by its place in the list. */
export function readChannels({ notify = "" }: Pick<Config, "notify">): Channel[] {
  // A comma within a URL, as between two recipients, does not end it.
  const urls = notify.split(/[\s,]*\s[\s,]*|,+(?=[a-z+]+:\/\/|$)/i).filter(Boolean);
  const senders = urls.map((url, index) =>
    explaining(urls.length > 1 ? `URL ${index + 1} of HOSTLAMP_NOTIFY` : "HOSTLAMP_NOTIFY", () =>
      senderFor(url),
    ),
  );
  return senders.map(({ kind, send }, index) => {
    const earlier = senders.slice(0, index).filter((other) => other.kind === kind).length;
    return { name: earlier > 0 ? `${kind} ${earlier + 1}` : kind, send };
  });
}

/** Gives the function that tells an outside monitor that the watch still runs. */
export function readHeartbeat({
  heartbeat,
}: Pick<Config, "heartbeat">): ((signal: AbortSignal) => Promise<void>) | undefined {
  if (!heartbeat) return undefined;
  const url = explaining("HOSTLAMP_HEARTBEAT", () => parsed(heartbeat));
  return (signal) =>
    request({ url }, signal).catch((error: unknown) => {
      throw new UserError("unavailable", `The heartbeat failed: ${messageOf(error)}.`);
    });
}
