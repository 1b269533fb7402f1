// Scores a file of cases, each in a fresh container: npm run score:faults -- FILE [--all] [--image FOLDER] [NAME...]
import { parseArgs } from "node:util";
import { messageOf } from "../../../src/core/errors.ts";
import { startContainer } from "../../support/container.ts";
import { packagesOf, REPLY_BYTES, readCases, tryCase } from "./case.ts";

const { values, positionals } = parseArgs({
  options: { all: { type: "boolean" }, image: { type: "string" } },
  allowPositionals: true,
});
const [file = new URL("service-faults.json", import.meta.url), ...names] = positionals;
const cases = readCases(file);
const tally = { first: 0, next: 0, missed: 0, unplanted: 0, inNotes: 0 };

for (const one of cases.filter(({ name }) => names.length === 0 || names.includes(name))) {
  const container = await startContainer({}, values.image ?? packagesOf(cases));
  try {
    const { found, replies } = await tryCase(container, one);
    tally[found]++;
    // The notes quote settings and logs, and may hold a cause's words without naming it as the cause.
    const findings = replies[0]?.split(/^(?:On what was asked|Checked):/m)[0] ?? "";
    const isInNotes = found === "first" && !one.cause.every((pattern) => new RegExp(pattern).test(findings));
    if (isInNotes) tally.inNotes++;
    console.log(`${found.padEnd(6)} ${one.name}${isInNotes ? " (only with the notes)" : ""}`);
    if (found === "missed" || values.all)
      console.log(`> ${one.question}\n> wanted: ${one.cause.join("  ")}\n${replies.join("--- next\n")}`);
    for (const bytes of replies.map((reply) => Buffer.byteLength(reply)))
      if (bytes > REPLY_BYTES) console.log(`LONG   ${one.name}: a reply of ${bytes} bytes`);
  } catch (error) {
    tally.unplanted++;
    console.log(`ERROR  ${one.name}: ${messageOf(error)}`);
  } finally {
    await container.stop();
  }
}

const total = tally.first + tally.next + tally.missed;
console.log(
  `In the first reply: ${tally.first} of ${total} (${tally.inNotes} only with the notes). By the suggested call: ${tally.first + tally.next} of ${total}.`,
);
if (tally.unplanted > 0) console.log(`${tally.unplanted} could not be run, and are not counted.`);
