import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Container, lacksContainers, startContainer } from "../support/container.ts";
import { packagesOf, readCases, tryCase } from "./cases/case.ts";

const CASES = readCases(new URL("cases/service-faults.json", import.meta.url));

describe.skipIf(lacksContainers())("asked in a person's words, the first reply names the cause", () => {
  let container: Container;
  beforeAll(async () => {
    container = await startContainer({}, packagesOf(CASES));
  }, 600_000);
  afterAll(() => container?.stop());

  test.for(CASES)("$name", async (one, { onTestFinished }) => {
    onTestFinished(async () => void (await container.sh(one.clear)));
    const { found, replies } = await tryCase(container, one);
    expect(found, replies.join("\n")).toBe("first");
  });
});
