import { describe, expect, it } from "vitest";
import { lacksProgram, lacksRoot } from "../support/needs.ts";
import { rerunAsPlainUser } from "../support/rerun.ts";

// Without root, these tests have run as a plain user already.
describe.skipIf(lacksRoot() || lacksProgram("unshare", "setpriv"))("as a plain user too", () => {
  it.each([
    ["reading, searching and changing files", ["--project=quick", "test/files", "test/changes"]],
    ["the search for secrets", ["--project=quick", "test/confine/discovery"]],
    ["races and kills", ["test/files/races.slow", "test/changes/race.slow", "test/changes/kill.slow"]],
  ])("the tests of %s pass", async (_, selection) => {
    const { passed, ...outcome } = await rerunAsPlainUser(...selection);
    expect(outcome).toEqual({ status: 0, failures: [] });
    expect(passed).toBeGreaterThan(0);
  });
});
