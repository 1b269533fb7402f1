// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the shell's syntax is what is tested
import { userInfo } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { resolveConfig } from "../../src/config/config.ts";
import { SETTING_NAMES, settingOf } from "../../src/config/settings.ts";
import { expandPath } from "../../src/config/typed-path.ts";
import { testUser } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

describe("a path in a setting", () => {
  const env = { HOME: "/home/ann", DATA: "/data", EMPTY: "" };
  const expand = (typed: string, folder = "/start") =>
    expandPath(typed, "protect", { folder, home: env.HOME, env });

  it.each([
    ["$HOME/a", "/home/ann/a"],
    ["${HOME}/a", "/home/ann/a"],
    ["~/a", "/home/ann/a"],
    [`~${userInfo().username}/a`, join(userInfo().homedir, "a")],
    ["${DATA}2/$DATA", "/data2/data"],
    ["share$/a~", "/start/share$/a~"],
  ])("%s is %s", (typed, path) => expect(expand(typed)).toBe(path));

  it.each([
    ["$NOPE/a", "$NOPE, which is not set"],
    ["$EMPTY/a", "$EMPTY, which is not set"],
    ["$constructor", "not set"],
    ["~nobody-here/a", "no such account"],
    ...["${DATA:-/x}/a", "${HOME/a", "$(pwd)/a", "~/*.key", "/srv/{a,b}", "%h/a"].map((typed) => [
      typed,
      "only ~",
    ]),
  ])("%s is refused", (typed, why) => expect(() => expand(typed)).toThrow(why));

  it("may name a file that is really called so, or whose accents are stored apart", () => {
    const folder = scratch({ "$RECYCLE.BIN/a": "", "$HOME/a": "", "Ku\u0308che/a": "" });
    expect(expand("$RECYCLE.BIN", folder)).toBe(join(folder, "$RECYCLE.BIN"));
    expect(expand("$HOME/a", folder)).toBe("/home/ann/a");
    expect(expand("K\u00fcche/a", folder)).toBe(join(folder, "Ku\u0308che/a"));
  });

  it.each(SETTING_NAMES.filter((name) => settingOf(name).isPath))("is expanded in %s", (name) => {
    expect([resolveConfig({ env, [name]: "$DATA/a" })[name]].flat()).toEqual(["/data/a"]);
  });
});

describe("protect, on the built command,", () => {
  const read = (file: string, text: string) =>
    testUser({ homeFiles: { "private/a": "marker", [`.config/hostlamp/${file}`]: text } }).run(
      ...["call", "get_file_content", "--path", "~/private/a"],
    );

  it.each([
    ["config.toml", 'protect = ["$HOME/private"]\n'],
    [".env", 'HOSTLAMP_PROTECT="/elsewhere:${HOME}/private"\r\n'],
  ])("expands the home in %s", async (file, text) => {
    expect(await read(file, text)).toMatchObject({
      stdout: "",
      stderr: expect.stringContaining("I cannot disclose"),
    });
  });

  it("does not start with a variable that is not set", async () => {
    const { status, stdout, stderr } = await read("config.toml", 'protect = ["$HOEM/private"]');
    expect([status === 0, stdout]).toEqual([false, ""]);
    expect(stderr).toMatch(/protect in \S+config.toml: "\$HOEM\/private" uses \$HOEM, which is not set/);
  });
});
