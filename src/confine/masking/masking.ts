import { MASK } from "../../core/text.ts";
import { maskPrivateKeys } from "./private-keys.ts";

const SECRET_NAME =
  "(?:pass(?:word|phrase)|(?<![a-z])(?:db)?pass|[_.;-]pwd?|psk|secret|token|(?:api|access|secret|private|preshared|auth|encryption|master|app|client)[_-]?key)(?:[_-](?:base|data))?";

/** What only points to a value kept elsewhere: `$NAME`, `${NAME}`, `{{ name }}`, `<name>`, `$(command)`, `!secret name`. */
const REFERENCE = String.raw`\$\w+(?![^\s"'])|\$[{(]|\{\{|<[\w -]+>|![a-z_]+ |\[hostlamp:`;
/** A switch, a type, a call or a comment. */
const CODE = String.raw`(?:true|false|yes|no|on|off|null|none|string|str|await|new)(?![^\s,;)])|[\w.]+[([]|[=>{[(]|# `;

const QUOTED = String.raw`(?<=")(?:[^"\\\n]|\\[^"\n]){1,4096}(?=\\?")|(?<=')[^'\n]{1,4096}(?=')`;
/** Up to a blank or a quote, or the next parameter of a URL or a connection string. */
const BARE = String.raw`(?<!["'])(?!${CODE}|\\["'])(?:(?![&;][\w.-]+=|\\")[^\s"'])+`;
const VALUE = `(?!${REFERENCE})(?:${QUOTED}|${BARE})`;
const QUOTE = String.raw`(?:\\?["'])?`;
const BLANKS = String.raw`[ \t]{0,32}`;

const after = (lead: string, flags = "gim"): RegExp => new RegExp(`(${lead})${VALUE}`, flags);

/** In each pattern the first group is kept and the rest is masked. Every repeat is bounded or cannot backtrack. */
const CREDENTIALS: readonly RegExp[] = [
  // Tokens that their issuers made recognisable: AWS, GitHub, GitLab, Slack, Stripe, Google, npm, model providers, ours.
  /()\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|[sr]k_live_\w{16,}|AIza[\w-]{35}|npm_\w{36}\b|hf_[A-Za-z]{34}\b|sk-[\w-]{32,}|hlp_[\w-]{20,}|AGE-SECRET-KEY-1\w{50,})/g,
  // JSON Web Tokens.
  /()(?<![\w-])eyJ[\w-]{8,4096}\.eyJ[\w-]{8,16384}\.[\w-]*/g,
  // The password in a URL, and URLs that are passwords.
  /(:\/\/[^\s/:@]{0,256}:)(?![$[]|\d+[?#])[^\s/]{1,256}(?=@)/g,
  /(hooks\.slack\.com\/services\/|api\.telegram\.org\/bot|discord(?:app)?\.com\/api\/webhooks\/)[\w:/-]{20,}/g,
  // Password hashes, as in shadow and htpasswd files.
  /()\$(?:[156y]|2[aby]|apr1|argon2id?)\$[\w./$=,+]{20,}/g,
  // name=value, also as $cfg['name'] = value and 'name' => value.
  after(String.raw`(?:${SECRET_NAME}|passwd)${QUOTE}\]?${BLANKS}=>?${BLANKS}${QUOTE}`),
  // JSON, also inside a JSON string.
  after(String.raw`${SECRET_NAME}\\?["']${BLANKS}:${BLANKS}\\?["']`),
  // YAML and headers. After a word and a space it is prose: "invalid token: expired".
  after(String.raw`${SECRET_NAME}:(?<=(?:^|\W )[\w.-]{1,64}:|[:\t#][\w.-]{1,64}:)[ \t]{1,32}${QUOTE}`),
  after(`authorization${QUOTE}${BLANKS}[:=]${BLANKS}${QUOTE}(?:bearer|basic|token) `),
  // PHP's define, Redis, LDAP, keepalived, and flags.
  after(String.raw`define\( ?["']\w{0,64}(?:${SECRET_NAME}|_salt)["'], ?["']`),
  after(
    String.raw`(?:\b(?:requirepass|masterauth|bindpw|rootpw|auth_pass)| --(?:[a-z]+-)?(?:password|token|secret|api-key))[ \t](?![ -])${QUOTE}`,
  ),
  after(
    String.raw`\b(?:mysql|mariadb)[\w-]{0,8} (?:\S{1,64} ){0,8}-p${QUOTE}|\bcurl (?:\S{1,200} ){0,8}(?:-u|--user) ${QUOTE}[^\s:]{1,64}:`,
    "g",
  ),
  new RegExp(String.raw`(<\w{0,32}${SECRET_NAME}>)(?!${REFERENCE})[^<\n]{1,4096}(?=</)`, "gi"),
];

/** One quick scan spares most text all the others. */
const SUSPECT =
  /pass|p[ws]k?\b|pwd|secret|token|key|auth|_salt|mysql|mariadb|curl |:\/\/|\$|eyJ|A[KS]IA|AIza|gh[pousr]_|pat[_-]|xox|_live_|npm_|hf_|sk-|hlp_/i;

/** No credential is found in less than `pass=x`. */
const SHORTEST_CHARS = 5;

function maskUnless(text: string, mustStay: (secret: string) => boolean): string {
  if (text.length < SHORTEST_CHARS) return text;
  const keyless = maskPrivateKeys(text);
  if (!SUSPECT.test(keyless)) return keyless;
  const replace = (match: string, kept: string): string =>
    mustStay(match.slice(kept.length)) ? match : kept + MASK;
  return CREDENTIALS.reduce((masked, pattern) => masked.replace(pattern, replace), keyless);
}

/** Hides credentials of well-known shapes. This is care against accidents, not a boundary. */
export function mask(text: string): string {
  return maskUnless(text, () => false);
}

/** For the record of a command: a "password" that a shell could run stays readable. */
export function maskSparingCode(text: string): string {
  return maskUnless(text, (secret) => /\$\(|[`;|&<>]/.test(secret));
}

/** Masks every string in JSON-like data. What needs no mask is returned as it is, not copied. */
export function maskDeep<T>(value: T, maskText: (text: string) => string = mask): T {
  if (typeof value === "string") return maskText(value) as T;
  if (typeof value !== "object" || value === null) return value;
  let copy: T | undefined;
  for (const key in value) {
    const masked = maskDeep(value[key], maskText);
    if (masked === value[key]) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as T;
    copy[key] = masked;
  }
  return copy ?? value;
}
