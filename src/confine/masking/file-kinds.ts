import { basename, dirname } from "node:path";
import { captured, type Row, rowsOf, type Span, trimmedSpan } from "./spans.ts";
import { isHarmless, kindOfName, lookOf } from "./vocabulary.ts";

/**
 * What a file's name says of its values. In `secrets` every value is one, unless it is plainly a setting.
 * In `settings`, such as a `.env`, a value runs to the end of its line, and a long random one needs no telling name.
 * The same goes for `configuration`, with more care.
 */
export type FileKind = "secrets" | "settings" | "configuration" | "other";

/** A copy holds what its original does. */
const COPY_SUFFIX = /(?:[.-](?:bak|backup|old|orig|save|new|gz|dpkg-\w+|rpm\w+|\d[\d-]*)|~)+$/;
const CODE_OR_PROSE =
  /\.(?:[cm]?[jt]sx?|py|rb|go|rs|java|[ch]|sh|md|rst|html?|log|service|timer|path|socket|pub)$/;
const SETTINGS = /(?:^|\.)env(?:rc|ironment)?(?:\.|$)|cred(?:ential)?s?\b|secrets?\b|^vault\b/;
const CONFIGURATION = /(?<!lock)\.(?:conf|cnf|cfg|ini|properties|toml|hcl|tfvars|ya?ml|json)$/;
const SECRETS = /(?:^|[._-])(?:secrets|passwords|credentials|tokens|vault)\.(?:ya?ml|json|toml)$/;
const NAMES_SECRET =
  /pass(?:w|phrase|\b|_)|secret|token|cred|(?:\b|_)(?:pwd?|psk|auth|(?:api)?key(?:file)?|cookie|salt)(?:\b|_)/;
const SECRETS_FOLDER = /\/\.?(?:secrets?|credentials|creds|tokens|passwords)$/;
/** A quick first test, since the walk asks about every file on the host. */
const MAY_BE_CREDENTIAL_FILE =
  /env|pass|secret|token|cred|pw|psk|auth|key|cookie|salt|vault|compose|conf|settings|database|homeserver|app|msmtprc|grafana|gitlab|userlist/i;
/** Their names say "password", and they hold none. */
const ACCOUNT_LISTS = /\/pam\.d\/|\/etc\/passwd-?$|\/(?:s?bin|proc|sys)\//;

const nameOf = (path: string): string => basename(path).toLowerCase().replace(COPY_SUFFIX, "");

/** Applications' own files that nearly always hold their database's password. */
const USUAL_HOLDERS =
  /compose.*\.ya?ml$|^(?:wp-config|config(?:uration|\.inc)?|(?:local)?settings|env)\.php$|^(?:local_)?settings\.py$|^(?:database|homeserver|config(?:uration)?)\.ya?ml$|^application.*\.(?:properties|ya?ml)$|^appsettings.*\.json$|msmtprc$|^(?:redis\.conf|grafana\.ini|app\.ini|gitlab\.rb|userlist\.txt)$/;
const SAMPLE = /example|sample|template|\.dist$|\.(?:php|pem|crt|gz|[mp]o|so|png|svg|css|map|pyc|db|\d)$/;

/** Whether a file's values are worth learning, so that they are masked wherever else they turn up. */
export function isCredentialFile(fileName: string, folder: string): boolean {
  if (!MAY_BE_CREDENTIAL_FILE.test(fileName) && !SECRETS_FOLDER.test(folder)) return false;
  const name = nameOf(fileName);
  if (USUAL_HOLDERS.test(name)) return !/example|sample/.test(name);
  if (SAMPLE.test(name) || CODE_OR_PROSE.test(name) || ACCOUNT_LISTS.test(`${folder}/${name}`)) return false;
  return SETTINGS.test(name) || NAMES_SECRET.test(name) || SECRETS_FOLDER.test(folder);
}

export function kindOfFile(path: string | undefined, text: string): FileKind {
  const name = nameOf(path ?? "");
  if (CODE_OR_PROSE.test(name) || name.endsWith(".php")) return "other";
  // A Kubernetes manifest has its own rule, and its other values are no secrets.
  if (SECRETS.test(name)) return /^apiVersion:/m.test(text) ? "other" : "secrets";
  if (SETTINGS.test(name) && !/\.ya?ml$/.test(name)) return "settings";
  return CONFIGURATION.test(name) ? "configuration" : "other";
}

/** Files with a row for each account, by name, and where a row keeps its password. */
const TABLES: readonly (readonly [name: RegExp, row: RegExp])[] = [
  [/sasl|relay_?pass|smtp_?(?:auth|pass)/, /^[^\s#]\S*[ \t]+[^\s:]+:(\S.*)/dg],
  [/pgpass/, /^(?:[^:#]*:){4}(.+)/dg],
  [/^userlist/, /^"[^"]*"\s+"(.+?)"/dg],
  [/ap-secrets$/, /^[^\s#]\S*\s+\S+\s+(?:"([^"]+)"|(\S+))/dg],
  [/^passwd\.client$|htdigest/, /^[^\s:#]+:[^\s:]+:(.+)/dg],
  [/^secrets$/, /^(?:\/|https?:)\S*\s+\S+\s+(?:"([^"]+)"|(\S+))/dg],
  [/passw|secrets$|^users$|cred|auth/, /^[\w.@-]+:(?![\s/])(?:\{[\w.-]+\})?([^\s:]{3,})(?::.*)?$/dg],
];
const LONE_SECRET_CHARS = 8192;
const DIRECTIVE_CHARS = 256;
const USER_NAME_CHARS = 40;

/** A file that is one secret, perhaps below a user's name, as OpenVPN wants it. */
function findLoneSecret(path: string, rows: readonly Row[]): Span[] {
  const last = rows.at(-1);
  const isNamed = NAMES_SECRET.test(nameOf(path)) || SECRETS_FOLDER.test(dirname(path));
  if (!last || rows.length > 2 || last.text.length > LONE_SECRET_CHARS) return [];
  const value = last.text.trim();
  const setting = /^(?:export )?["']?([\w.-]+)["']?(?: *=(?!=*$)|: )/.exec(value)?.[1];
  const isStructured =
    (setting !== undefined && lookOf(setting) !== "random") || /^(?:[[{<].*[\]}>]$|-----)|[;{}]$/.test(value);
  if (!isNamed || isStructured || isHarmless(value)) return [];
  const isPhrase = /\s/.test(value);
  // A directive that names a file.
  if (isPhrase && / \/\w+\//.test(value)) return [];
  if (isPhrase && (!/pass|secret/.test(nameOf(path)) || /\.(?:conf|cfg|ya?ml)$/.test(path))) return [];
  const stem = nameOf(path).replace(/\.txt$/, "");
  if (kindOfName(stem) === "harmless" && !/(?:file|db|database)$/.test(stem) && lookOf(value) !== "random")
    return [];
  const isUserName = (row: Row): boolean =>
    row !== last && !/pass(?:word|phrase)|secret|token|key/.test(stem) && row.text.length < USER_NAME_CHARS;
  return rows.filter((row) => !isUserName(row)).map(trimmedSpan);
}

const GENERATED_WORD =
  /(?<=[ \t]["']?)((?=\S*[a-z])(?=\S*[A-Z])(?=\S*\d)[\w+/-]{24,128}={0,2})["']?;?(?=\s|$)/dg;
const NAMES_PUBLIC = /pub|cert|ssh-|ecdsa-|sha\d|fingerprint|digest|checksum|dkim|(?:\b|_)id\b|\bIN\s/i;

/** In a directive of a few words, as in a Caddyfile or a file of keys, a long generated word needs no name. */
function findGeneratedWords(path: string, text: string): Span[] {
  const name = nameOf(path);
  const isDirectives =
    /^\/etc\/|\.(?:conf|cfg)$|[a-z]file$|rc$/.test(path) || NAMES_SECRET.test(name) || /keys$/.test(name);
  if (!isDirectives || /^(?:authorized_keys|known_hosts)/.test(name)) return [];
  return [...rowsOf(text)]
    .filter(
      (row) =>
        row.text.length < DIRECTIVE_CHARS &&
        /^\s*[\w.-]+\s+[^\s=:]/.test(row.text) &&
        !NAMES_PUBLIC.test(row.text),
    )
    .flatMap((row) => captured(row.text, GENERATED_WORD, row.start))
    .filter(({ start, end }) => {
      const word = text.slice(start, end);
      return (
        /[A-Za-z\d]{12}/.test(word) &&
        /(?:[a-z][A-Z\d].*){3}/.test(word) &&
        !isHarmless(word) &&
        lookOf(word) === "random"
      );
    });
}

/** The credentials that only the file's name gives away. */
export function findByFileName(path: string, text: string): Span[] {
  const name = nameOf(path);
  if (CODE_OR_PROSE.test(name) || ACCOUNT_LISTS.test(path)) return [];
  const tables = TABLES.filter(([pattern]) => pattern.test(name));
  if (tables.length === 0 && text.length > 2 * LONE_SECRET_CHARS) return findGeneratedWords(path, text);
  const rows = [...rowsOf(text)].filter((row) => !/^\s*(?:#(?:\s|$)|$)/.test(row.text));
  for (const [, pattern] of tables) {
    const spans = rows.flatMap((row) => captured(row.text, pattern, row.start));
    if (spans.length > 0) return spans.filter(({ start, end }) => !isHarmless(text.slice(start, end)));
  }
  return [...findLoneSecret(path, rows), ...findGeneratedWords(path, text)];
}
