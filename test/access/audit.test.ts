import { expect, onTestFinished, test } from "vitest";
import { createAudit } from "../../src/access/audit.ts";
import { readAudit } from "../../src/access/audit-reader.ts";
import { createState } from "../../src/state/state.ts";
import { scratch } from "../support/scratch.ts";

test("a listener that throws is reported, and fails neither the record nor its call", async () => {
  const failure = new Error("the listener's own bug");
  const reported = [];
  const audit = createAudit(createState(scratch()), {
    onAudit() {
      throw failure;
    },
    onError: (error) => reported.push(error),
  });
  onTestFinished(audit.close);

  audit.recordDurably({ caller: "app", tool: "write_file", outcome: "started" });
  audit.record({ caller: "app", tool: "write_file", outcome: "success" });
  expect(reported).toEqual([failure, failure]);
  expect(await readAudit(audit, {}, 9)).toMatchObject([{ outcome: "success" }, { outcome: "started" }]);
});
