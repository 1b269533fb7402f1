import { describe, expect, test } from "vitest";
import { MIB } from "../../src/core/units.ts";
import { testUser } from "../support/cli.ts";
import { lacksProgram } from "../support/needs.ts";
import { cappedServer, ownerToken } from "./server.ts";

describe.skipIf(lacksProgram("prlimit"))("waiting requests", () => {
  test("16 rewrites of a 12 MB file make a small list, and each can be had whole", async () => {
    const user = testUser({ files: { big: `${"x".repeat(119)}\n`.repeat(100_000) } });
    const server = await cappedServer(user, await ownerToken(user), "--no-ui");
    for (let n = 0; n < 16; n++)
      expect((await server.send("/tools/write_file", { path: "big", content: `${n}\n` })).status).toBe(202);

    const { text, json } = await server.send("/api/approvals");
    expect(json.approvals).toHaveLength(16);
    expect(text.length).toBeLessThan(MIB);
    expect((await server.send("/api/operations")).text.length).toBeLessThan(MIB);
    expect((await server.send(`/api/approvals/${json.approvals[0].id}`)).json.preview.length).toBeGreaterThan(
      12e6,
    );
    expect(server.usage().peakMib).toBeLessThan(700);
  });
});
