import { readdirSync } from "node:fs";
import { basename } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { testUser } from "../support/cli.ts";
import { testGateway } from "../support/gateway.ts";

const [KITCHEN, KITCHEN_APART] = ["K\u00fcche", "Ku\u0308che"];

describe("a name with accents, stored composed or decomposed,", () => {
  it.each([
    [KITCHEN, KITCHEN_APART],
    [KITCHEN_APART, KITCHEN],
  ])("is found by the built command when typed the other way", async (typed, stored) => {
    const { run, cwd } = testUser({ files: { [`${stored}/${stored}.txt`]: "", "Kuchen.txt": "" } });
    const { stdout } = await run("call", "search_files", "--directory", typed, "--pattern", `${typed}*`);
    expect(stdout).toBe(`1 file found in ${cwd}/${stored}.\n${cwd}/${stored}/${stored}.txt\n`);
  });

  it("matches in folders, choices and whole paths, also where the forms are mixed", async () => {
    const { succeeds, cwd } = testGateway({
      files: { [`${KITCHEN}/${KITCHEN_APART}.txt`]: "", "Kuche/a.txt": "" },
    });
    for (const name of [KITCHEN, KITCHEN_APART]) {
      for (const pattern of [
        `${name}/${name}*`,
        `{x,${name}}.txt`,
        `${cwd}/${name}/*`,
        `${name}/`,
        `[JK]${name.slice(1)}.*`,
      ])
        expect((await succeeds("search_files", { pattern })).result.total, pattern).toBe(1);
    }
  });

  it("matches in any script", async () => {
    const names = ["한글", "がぎ", "Việt", "Ångström", "йод", "ά"];
    const { succeeds } = testGateway({
      files: Object.fromEntries(names.map((name) => [name.normalize("NFD"), ""])),
    });
    const search = async (name: string, form: string) => {
      const { files } = (await succeeds("search_files", { pattern: `${name.normalize(form)}*` })).result;
      expect(files.map(({ path }: { path: string }) => basename(path).normalize())).toEqual([name]);
    };
    await fc.assert(fc.asyncProperty(fc.constantFrom(...names), fc.constantFrom("NFC", "NFD"), search), {
      numRuns: 30,
    });
  });

  it("leads to the folder that exists, and stays closed or outside as that is", async () => {
    const files = { [`${KITCHEN_APART}/a`]: "open", [`${KITCHEN_APART}/b`]: "closed", "e\u0301": "" };
    const { succeeds, fails, cwd } = testGateway({
      files,
      config: { root: [KITCHEN], protect: [`${KITCHEN}/b`] },
    });
    expect((await succeeds("get_file_content", { path: `${KITCHEN}/a` })).text).toBe("open");
    expect((await fails("get_file_content", { path: `${KITCHEN}/b` })).message).toContain(
      "I cannot disclose",
    );
    expect((await fails("get_file_content", { path: "\u00e9" })).message).toContain(
      `${cwd}/\u00e9 is outside`,
    );
    await succeeds("write_file", { path: `${KITCHEN}/new`, content: "" });
    expect(readdirSync(`${cwd}/${KITCHEN_APART}`)).toContain("new");
  });
});
