import { DIAGNOSIS_LIMITS } from "../core/limits/diagnosis.ts";

export interface Endpoint {
  /** A name or an address, in lower case and without brackets. */
  readonly host: string;
  readonly port: number;
}

/** What a person's words name. Every list is empty if nothing was asked. */
export interface About {
  readonly text: string;
  /** In lower case, less those that any complaint might hold. */
  readonly words: readonly string[];
  /** Those of the URLs and endpoints too. */
  readonly ports: readonly number[];
  readonly urls: readonly string[];
  /** Each `host:port`, and that of each URL. */
  readonly endpoints: readonly Endpoint[];
  /** Host names and addresses. */
  readonly names: readonly string[];
  readonly paths: readonly string[];
  /** The words that are accounts of this host. */
  readonly accounts: readonly string[];
}

const COMMON = new Set(
  `a about after again ago all also always an and any anymore anything app are as at be because been before box broke
  broken but by came can cannot cant come could daemon did didnt do does doesnt don dont down each error errors even
  ever every everything fail failed failing fails few file files fine for from get gets getting give gives go goes got
  had has have help host how i if in into is isn isnt it its just keep keeps last like log logs longer machine me more my name names never
  new no not nothing now of off on once one only or our out over please port problem run running runs said say says see
  seems server service services should show shows since so some something start started starts still stop stopped
  system systemctl systemd than that the their them then there they this though time times to today too tried try
  unit until up us use used user users uses very want was we went were what when where which while who why will with
  without won wont work worked working works would wrong yesterday yet you`.split(/\s+/),
);

const URL_IN_TEXT = /\bhttps?:\/\/[^\s"'<>`]+/gi;
const PATH = /(?<![\w/:.~-])\/[\w.@+-][^\s"'`<>()[\]{},;:|]*/g;
const HOST = String.raw`\[[\da-f:.]{2,39}\]|(?<![\w./@-])[a-z\d](?:[\w.-]{0,251}[a-z\d])?`;
const ENDPOINT = new RegExp(String.raw`(${HOST}):(\d{1,5})(?!\w|[.:]\d)`, "gi");
const NAME =
  /(?<![\w./-])(?:(?:\d{1,3}\.){3}\d{1,3}|(?:[a-z\d][a-z\d-]{0,62}\.){1,8}[a-z]{2,24})(?![\w-]|\.\w)/gi;
/** Endings that make a dotted word a file or a unit. */
const NOT_A_DOMAIN =
  /\.(service|socket|timer|mount|target|conf|cnf|cfg|ini|env|log|txt|json|ya?ml|toml|xml|html?|php|py|js|ts|rb|go|java|sh|pem|crt|key|csr|db|sql|sqlite|tar|gz|zip|deb|pid|sock|lock|css|png|jpe?g|pdf|csv)$/i;
const STATED_PORT =
  /(?:\bports?[\s=:]{1,3}|(?<![\w\]:]):)(\d{1,5})\b(?:(?:,| and| or) (\d{2,5})\b)?|\b(?:on|at|to) (\d{4,5}|80|443)\b(?![.:%-]\d| ?(?:%|[kmgt]i?b\b|ms\b))|\b(\d{1,5})\/(?:tcp|udp)\b|^\s*(\d{1,5})\s*$/gi;

const isPort = (port: number): boolean => port > 0 && port < 65_536;
const withoutStop = (text: string): string => text.replace(/[.,;:!?)\]]+$/, "");
const some = <T>(items: Iterable<T>): T[] => [...new Set(items)].slice(0, DIAGNOSIS_LIMITS.askedThings);

/** The absolute paths in a sentence or a log line. */
export function pathsIn(text: string): string[] {
  return (text.match(PATH) ?? []).map(withoutStop).filter((path) => path.length > 1);
}

/** Each `host:port` in a text. A time of day and a file with its line are none. */
export function endpointsIn(text: string): Endpoint[] {
  return [...text.matchAll(ENDPOINT)].flatMap(([, host = "", port]) =>
    /^\d+$/.test(host) || NOT_A_DOMAIN.test(host) || !isPort(Number(port))
      ? []
      : { host: host.replace(/^\[|\]$/g, "").toLowerCase(), port: Number(port) },
  );
}

export function namesIn(text: string): string[] {
  return (text.match(NAME) ?? [])
    .filter((name) => !NOT_A_DOMAIN.test(name))
    .map((name) => name.toLowerCase());
}

export function portsIn(text: string): number[] {
  return [...text.matchAll(STATED_PORT)].flatMap((match) => match.slice(1).map(Number)).filter(isPort);
}

function endpointOf(url: string): Endpoint {
  const { hostname, port, protocol } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) || (protocol === "https:" ? 443 : 80) };
}

/** `accounts` are the names of the host's accounts. */
export function parseAbout(typed: string, accounts: readonly string[]): About {
  const text = typed.slice(0, DIAGNOSIS_LIMITS.aboutChars).trim();
  const urls = some((text.match(URL_IN_TEXT) ?? []).map(withoutStop).filter((url) => URL.canParse(url)));
  const rest = text.replace(URL_IN_TEXT, " ");
  const endpoints = [...urls.map(endpointOf), ...endpointsIn(rest)].slice(0, DIAGNOSIS_LIMITS.askedThings);
  const whole = text.toLowerCase().match(/[\p{L}\d_](?:[\p{L}\d_.@-]*[\p{L}\d_])?/gu) ?? [];
  const words = [...new Set(whole.flatMap((word) => [word, ...word.split(/[.@]/)]))].filter(
    (word) => word.length > 1 && !COMMON.has(word),
  );
  return {
    text,
    words,
    ports: some([...endpoints.map(({ port }) => port), ...portsIn(rest)]),
    urls,
    endpoints,
    names: some([...endpoints.map(({ host }) => host), ...namesIn(rest)]),
    paths: some(pathsIn(rest)),
    accounts: some(accounts.filter((account) => words.includes(account.toLowerCase()))),
  };
}

/** How strongly a text bears on the question: 3 for each port, name or path that it holds, 1 for each word. */
export function relevance({ words, ports, names, paths }: About, text: string): number {
  const lower = text.toLowerCase();
  const own = new Set(lower.split(/[^\p{L}\d]+/u));
  const things = [...names.filter((name) => name !== "localhost"), ...paths];
  const exact =
    ports.filter((port) => own.has(String(port))).length +
    things.filter((thing) => lower.includes(thing.toLowerCase())).length;
  const holds = (word: string): boolean =>
    own.has(word) || (word.length >= 5 && lower.includes(word.replace(/(?<=.{4})(s|ed|ing)$/, "")));
  return 3 * exact + words.filter(holds).length;
}
