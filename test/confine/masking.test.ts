import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createMasker, mask, maskSparingCode } from "../../src/confine/masking/masking.ts";
import { MASK } from "../../src/core/text.ts";
import { FILES } from "./credential-kinds.ts";

test.each([
  ["DB_PASSWORD=@@", "hunter2"],
  ["export API_KEY='@@'", "two words"],
  ['{"client_secret": "@@", "a": 1}', "s3cr3t"],
  ["  password: @@\r\n  user: app", "hunter2"],
  ["    - MYSQL_ROOT_PASSWORD=@@", "hunter2"],
  ["define('DB_PASSWORD', '@@');", "hunter2"],
  ["PrivateKey = @@", "yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk="],
  ["mysqld --password=@@ --port 1", "hunter2"],
  ["postgres://app:@@@db/app", "p@ss"],
  ["compose.yml:12:    password: @@", "!unter2"],
  ["     3\t# password: @@", "hunter2"],
  ["> X-Api-Key: @@", "hunter2"],
  ["requirepass @@", "hunter2"],
  ["NEO4J_AUTH=neo4j/@@", "grayling"],
  ["ADMIN_CREDENTIALS=admin:@@", "grayling"],
  ["      - BASIC_AUTH=admin:@@", "grayling"],
  ["REDISCLI_AUTH=@@", "grayling"],
  [" neighbor 192.0.2.1 password @@", "grayling"],
  ["node.session.auth.password_in = @@", "grayling"],
  ["restic --password @@ backup", "hunter2"],
  ["mysqldump -u root -p@@ shop", "hunter2"],
  ["curl -s -u admin:@@ nas", "hunter2"],
  ["<ApiKey>@@</ApiKey>", "hunter2"],
  ['psk="@@"', "two words"],
  ["APP_KEY=@@", "base64:abc="],
  ["SECRET_KEY_BASE=@@", "no-abc"],
  ["DBPASS='@@'", "$ecret("],
  ["Server=db;Pwd=@@;Port=1", "a;b&c"],
  ["    client-key-data: @@", "LS0t"],
  ["$cfg['password'] = '@@';", "hunter2"],
  ['{"log":"{\\"password\\":\\"@@\\"}"}', "hunter2"],
  ["GET /?token=@@&user=bob", "hunter2"],
  ["https://hooks.slack.com/services/@@", "T000/B000/XXXXXXXXXXXXXXXX"],
  ["Authorization: Bearer @@", "abc.def"],
  ["key @@ leaked", `AKIA${"A1".repeat(8)}`],
  ["@@", `ghp_${"a".repeat(36)}`],
  ["@@", `hlp_${"a".repeat(43)}`],
  ["jwt @@", `eyJ${"a".repeat(12)}.eyJ${"b".repeat(12)}.c2ln`],
  ["admin:@@:19000", `$6$salt$${"a".repeat(40)}`],
])("masks the credential in %j", (frame, secret) => {
  expect(mask(frame.replace("@@", () => secret))).toBe(frame.replace("@@", MASK));
});

test.each([
  "http://localhost:8080?email=bob@example.org",
  '["password", "email"]',
  "const token = await fetchToken();",
  "  password: string;",
  "  password: !secret db_password",
  "DB_PASSWORD= # set me",
  "bypass=all proxy_pass http://app;",
  "if grep -q -- '-----BEGIN RSA PRIVATE KEY-----'\nthen\nexit\nfi",
  "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
  `-----BEGIN CERTIFICATE-----\n${"MIIBaB3d".repeat(8)}\nAA==\n-----END CERTIFICATE-----`,
  "PasswordAuthentication no",
  "gpgv:                using RSA key 4CB50190207B4758A3F73A796ED0E7B82643E131",
  "private_key	= $dir/private/cakey.pem# The private key",
  "secret = $insta::secret",
  "SMTP_AUTH=login",
  "APP_CREDENTIALS=config/google",
  "APP_AUTH=https://login.example.org",
  "passwd:         files systemd",
  "password    required   pam_unix.so",
  "Failed password for root from 192.0.2.1",
  "sudo: root : PWD=/root ; COMMAND=/bin/ls",
  "error: invalid token: expired",
  "password: $" + "{DB_PASSWORD}",
  "DB_PASSWORD=\nDB_USER=app",
  'password = ""',
  "require_password = false",
  "max_tokens=4096 token_file=/run/token",
  "if (token === other)",
  "https://example.org:8443/a@b",
  "task-5f3c2a1b9d8e7f6a5b4c3d2e1f0a9b8c7d6e",
  "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
])("leaves %j alone", (text) => {
  expect(mask(text)).toBe(text);
});

test("a private key is masked line for line, also in a page that starts or ends inside it", () => {
  const pem = generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const rows = pem.trimEnd().split("\n");
  for (const page of [rows, rows.slice(0, 5), rows.slice(5)]) {
    expect(mask(page.join("\n")).split("\n")).toEqual(
      page.map((row) => (row.startsWith("-----") ? row : MASK)),
    );
  }
  for (const prefix of ["      ", "values.yml:7:  "]) {
    expect(
      mask(
        rows
          .slice(3, 5)
          .map((row) => prefix + row)
          .join("\n"),
      ),
    ).toBe(`${prefix}${MASK}\n${prefix}${MASK}`);
  }
  expect(mask(JSON.stringify({ key: pem }))).not.toContain(rows[2]);
});

test("the record of a command hides a password, but never code", () => {
  expect(maskSparingCode('token="abc" run')).toBe(`token="${MASK}" run`);
  for (const command of ['token="a$(touch x)"; ls', "token=a;reboot"])
    expect(maskSparingCode(command)).toBe(command);
});

test("masking twice changes nothing more", () => {
  const piece = fc.constantFrom(
    "password",
    "token",
    "=",
    ": ",
    '"',
    "'",
    " ",
    "\n",
    "x1",
    "://",
    "@",
    ":",
    "Bearer ",
  );
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 14 }), (text) => mask(mask(text)) === mask(text)),
    { numRuns: 3000 },
  );
});

test.each(Object.entries(FILES))("hides the credentials in %s, and nothing else", (path, marked) => {
  const { text } = createMasker();
  for (const end of ["\n", "\r\n"]) {
    const written = marked.replace(/\r?\n/g, end);
    const shown = text(written.replace(/[«»]/g, ""), path);
    expect(shown).toBe(written.replace(/«.*?»/g, MASK));
    expect(mask(shown)).toBe(shown);
  }
});

test("wherever a window is cut, it shows no part of a credential and all of the rest", () => {
  const secret = "§§§§§§§§§§x";
  const data = Buffer.from(
    `a=1\nDB_PASSWORD=${secret}\nurl: redis://:${secret}@r\npassword: |\n  ${secret}\nb: 2\n`,
  );
  const { window, text } = createMasker();
  const starts = [...data.keys()].filter((at) => data[at] >> 6 !== 2);
  for (const cut of starts) {
    const joined = window(data, 0, cut) + window(data, cut, data.length);
    expect(joined.replace(MASK + MASK, MASK)).toBe(text(data.toString()));
    expect(joined).not.toContain("§");
  }
});

test("an argument with blanks in it is hidden whole", () => {
  const { commandLine } = createMasker();
  expect(commandLine(["app", "--password", "correct horse", "--port", "80"])).toBe(
    `app --password ${MASK} --port 80`,
  );
  expect(commandLine(["sh", "-c", "app --password horse --port 80"])).toBe(
    `sh -c app --password ${MASK} --port 80`,
  );
});

test("the pattern of a log line keeps no piece of its credential", () => {
  const { summary } = createMasker([{ value: "Horse77-staple", reach: "word" }]);
  expect(summary("sent Horse<*>-staple to db", "sent Horse77-staple to db")).not.toMatch(/Horse|staple/);
  expect(summary("took <*>ms", "took 31ms")).toBe("took <*>ms");
});
