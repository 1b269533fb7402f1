import { VERSION } from "../../../core/package.ts";
import { oneLine } from "../../../core/text.ts";
import { EXIT, type Run } from "../command.ts";
import { examine, type Finding } from "../doctor/checks.ts";
import type { Style } from "../terminal.ts";

const STYLES: Record<Finding["state"], Style> = { ok: "green", limited: "yellow", broken: "red" };

export const run: Run = async ({ options, terminal: { print, printJson, paint }, gateway }) => {
  const findings = await examine(await gateway());
  const exitStatus = findings.some(({ state }) => state === "broken") ? EXIT.failed : EXIT.ok;
  if (options.json) {
    printJson(findings);
    return exitStatus;
  }
  print(`hostlamp ${VERSION} on Node ${process.versions.node}, ${process.platform} ${process.arch}\n`);
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  for (const { subject, state, detail, fix } of findings) {
    print(`${paint(STYLES[state], state.padEnd(7))}  ${subject.padEnd(width)}  ${oneLine(detail)}`);
    if (fix) print(`${" ".repeat(width + 11)}${paint("bold", "Fix:")} ${oneLine(fix)}`);
  }
  return exitStatus;
};
