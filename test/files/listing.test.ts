import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { nameBytes, showName } from "../../src/core/file-names.ts";
import { CALL_LIMITS } from "../../src/core/limits/calls.ts";
import { modeText } from "../../src/files/listing.ts";
import { testGateway } from "../support/gateway.ts";

describe("list_directory", () => {
  it("lists one level with type, size, owner, mode and time, and not the folder itself", async () => {
    const { succeeds, cwd } = testGateway({ files: { "b/inner": "", "c/inner": "", ".a": "12345" } });
    chmodSync(join(cwd, ".a"), 0o640);
    symlinkSync("nowhere", join(cwd, "dangling"));
    const { result, text } = await succeeds("list_directory", {});
    expect(result.total).toBe(4);
    expect(result.entries).toMatchObject([
      { name: ".a", type: "file", sizeBytes: 5, mode: "-rw-r-----", owner: userInfo().username },
      { name: "b", type: "folder" },
      { name: "c", type: "folder" },
      { name: "dangling", type: "link", target: "nowhere" },
    ]);
    expect(text).toMatch(/^-rw-r----- \S+:\S+ 5 B \d{4}-\d\d-\d\d \d\d:\d\d \.a$/m);
  });

  it("gives the true total of a cut listing, and every entry once over the pages", async () => {
    const names = Array.from({ length: 300 }, (_, index) => `file-${index}`);
    const { succeeds } = testGateway({ files: Object.fromEntries(names.map((name) => [name, ""])) });
    const seen: string[] = [];
    for (let pages = 0; seen.length < names.length && pages < 20; pages++) {
      const { result, text } = await succeeds("list_directory", { offset: seen.length });
      seen.push(...result.entries.map(({ name }: { name: string }) => name));
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(CALL_LIMITS.replyBytes);
      if (seen.length < names.length) expect(text).toContain(`of 300 shown. Next: offset=${seen.length}`);
    }
    expect(seen).toEqual(names.toSorted());
    expect((await succeeds("list_directory", { limit: 300 })).result.entries).toHaveLength(300);
  });

  it.each([
    ["caf\xe9", "caf\\xe9"],
    ["two\nlines\x1b", "two\\nlines\\x1b"],
    ["dev\\x2ddisk.mount", "dev\\x2ddisk.mount"],
    ["literal\\xe9", "literal\\xe9"],
  ])("shows the name %j so that it can be passed back", async (raw, shown) => {
    const { succeeds, cwd } = testGateway();
    writeFileSync(Buffer.from(join(cwd, raw), "latin1"), "reached");
    expect((await succeeds("list_directory", {})).result.entries[0].name).toBe(shown);
    expect((await succeeds("search_files", { contains: "reached" })).result.files[0].path).toBe(
      join(cwd, shown),
    );
    expect((await succeeds("get_file_content", { path: shown })).text).toBe("reached");
  });

  it("escapes any name reversibly", () => {
    const name = fc.oneof(
      fc.uint8Array(),
      fc.string({ unit: "binary" }).map((text) => Buffer.from(text)),
    );
    fc.assert(
      fc.property(name, (raw) => {
        fc.pre(!raw.includes(0x5c));
        expect(nameBytes(showName(Buffer.from(raw)))).toEqual(Buffer.from(raw));
      }),
      { numRuns: 1000 },
    );
  });

  it("spells special mode bits as ls does", () => {
    expect([0o104755, 0o41777, 0o102644, 0o10600].map(modeText)).toEqual([
      "-rwsr-xr-x",
      "drwxrwxrwt",
      "-rw-r-Sr--",
      "prw-------",
    ]);
  });
});
