import fc from "fast-check";
import { expect, test } from "vitest";
import { maskedView } from "../../src/confine/masking/masked-edits.ts";
import { MASK } from "../../src/core/text.ts";
import { FILES } from "./credential-kinds.ts";

const ENV = "DB_PASSWORD=first\nPORT=80\nAPI_TOKEN=second\n";
const restore = (content: string, revised: string, path = "/srv/.env") =>
  maskedView({ path, content, known: [] }).restore(revised.replaceAll("█", MASK));

test.each([
  ["kept", "DB_PASSWORD=█\nPORT=81\nAPI_TOKEN=█\n", "DB_PASSWORD=first\nPORT=81\nAPI_TOKEN=second\n"],
  ["moved", "API_TOKEN=█\nDB_PASSWORD=█\n", "API_TOKEN=second\nDB_PASSWORD=first\n"],
  ["replaced", "DB_PASSWORD=new\nAPI_TOKEN=█\n", "DB_PASSWORD=new\nAPI_TOKEN=second\n"],
  ["quoted", 'export DB_PASSWORD="█"\n', 'export DB_PASSWORD="first"\n'],
  ["commented out", "# DB_PASSWORD=█\nDB_PASSWORD=new\n", "# DB_PASSWORD=first\nDB_PASSWORD=new\n"],
  ["renamed", "PG_PASSWORD=█\nAPI_TOKEN=█\n", "PG_PASSWORD=first\nAPI_TOKEN=second\n"],
  [
    "moved into a URL",
    "URL=postgres://a:█@db/a\nAPI_TOKEN=█\n",
    "URL=postgres://a:first@db/a\nAPI_TOKEN=second\n",
  ],
])("a hidden value can be %s", (_, revised, real) => {
  expect(restore(ENV, revised)).toBe(real);
});

test.each([
  ["DB_PASSWORD=new█\nAPI_TOKEN=█\n", /join new text/],
  ["DB_PASSWORD=█new\nAPI_TOKEN=█\n", /join new text/],
  ["GREETING=█\nAPI_TOKEN=█\n", /no longer be recognised/],
  ["A_PASSWORD=█\nB_PASSWORD=█\n", /not clear which/],
  ["DB_PASSWORD=█\nAPI_TOKEN=█\nMAIL_PASSWORD=█\n", /not clear which/],
])("refuses %j", (revised, message) => {
  expect(() => restore(ENV, revised)).toThrow(message);
});

test("a hidden value is never carried to another file", () => {
  for (const content of ["", "PORT=80\n"])
    expect(() => restore(content, "DB_PASSWORD=█\n")).toThrow(/another file/);
});

test("values under the same name follow their sections", () => {
  const ini = (...sections: string[]) =>
    sections.map((section) => section.replace(":", "\nhost = h\npassword = ")).join("\n");
  const content = ini("[a]:first", "[b]:second", "[c]:third");
  expect(restore(content, ini("[c]:█", "[a]:█"), "/a.ini")).toBe(ini("[c]:third", "[a]:first"));
  expect(() => restore(content, ini("[x]:█"), "/a.ini")).toThrow(/not clear which/);
});

test("what was learned from the file does not let its value move into the open", () => {
  const known = [{ value: "k3Jx9vQm", reach: "anywhere" as const }];
  const view = maskedView({ path: "/.env", content: "DB_PASSWORD=k3Jx9vQm\n", known });
  expect(() => view.restore(`NOTE=${MASK}\n`)).toThrow(/no longer be recognised/);
  const script = maskedView({ path: "/a.sh", content: "login k3Jx9vQm\n", known });
  expect(script.restore(`set -e\n${script.text}`)).toBe("set -e\nlogin k3Jx9vQm\n");
});

test("a file that only mentions the mask keeps it", () => {
  expect(restore(`It shows ${MASK}.\n`, "It shows █.\nMore.\n", "/a.md")).toBe(`It shows ${MASK}.\nMore.\n`);
});

test("writing back what was read, with a comment added, changes nothing else", () => {
  fc.assert(
    fc.property(fc.constantFrom(...Object.entries(FILES)), fc.boolean(), ([path, marked], isFirst) => {
      const content = marked.replace(/[«»]/g, "");
      const view = maskedView({ path, content, known: [] });
      const noted = (text: string) => (isFirst ? `# a note\n${text}` : `${text}\n# a note\n`);
      expect(view.restore(noted(view.text))).toBe(noted(content));
    }),
    { seed: 1, numRuns: 300 },
  );
});
