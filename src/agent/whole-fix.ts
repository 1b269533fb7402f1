import type { Evidence } from "./evidence.ts";
import { isRecord } from "./repair.ts";

type Arguments = Record<string, unknown>;

const URL_IN_TEXT = /\bhttps?:\/\/[^\s"'<>`]*[^\s"'<>`.,;:!?)]/gi;
const FORBIDS_STARTING = /\b(?:do not|don['’]t|never|without|no)\s+(?:re)?start/i;

/**
 * Adds to a fix what small models leave out: the start of the service that had failed, and a check of the address
 * that was found not to answer. Then a fix that does not work is taken back. The person sees both before the yes.
 * `wishes` is all that the person has said: the question, and their notes.
 */
export function asWholeFix(args: Arguments, wishes: string, { found, host }: Evidence): Arguments {
  const { steps, verify } = args;
  if (!Array.isArray(steps) || (args.host ?? host) !== host) return args;
  const asked = found.filter(({ isAsked }) => isAsked);
  const [, failed] = /^(.+)\.service$/.exec(asked[0]?.failedUnit ?? "") ?? [];
  const isSeenTo = steps.some(
    (step) => isRecord(step) && (step.name || String(step.command).includes("systemctl")),
  );
  const mayStart = !FORBIDS_STARTING.test(wishes);
  const told = asked.flatMap(({ title, evidence }) => [title, ...evidence]).join("\n");
  const url = wishes.match(URL_IN_TEXT)?.find((named) => told.includes(named));
  return {
    ...args,
    ...(host && { host }),
    ...(failed && mayStart && !isSeenTo && { steps: [...steps, { action: "start", name: failed }] }),
    ...(url && mayStart && !(Array.isArray(verify) && verify.length > 0) && { verify: [url] }),
  };
}
