// Times work as the first call of a new server, and again once that server is warm. Prints Markdown.
import { SECOND_MS } from "../src/core/units.ts";
import { median } from "./compare.ts";

/** Starts a new server. Without `stop` there is none, since each call starts a program of its own. */
export type Door<Client> = () => Promise<{ readonly client: Client; stop?(): Promise<unknown> }>;

export type Doors<Client> = Readonly<Record<string, Door<Client>>>;

export interface Job<Client> {
  readonly name: string;
  /** Runs before each call, off the clock. It must not use the server, which would warm that. */
  prepare?(): unknown;
  run(client: Client, signal: AbortSignal): Promise<string>;
  readonly right: RegExp;
}

export interface Pace {
  /** A row gets another round of new servers if that should end within this time. */
  readonly rowMs: number;
  /** After a first call that takes longer, the row gets no further door: a door's own cost would be lost in it. */
  readonly longMs: number;
}

const MOST_ROUNDS = 5;
/** A server gets up to this many warm calls, while they have taken less than this. */
const [WARM_CALLS, WARM_MS] = [5, 100];
/** Longer than any tool's own time limit on these inputs. A call that outlasts it is cancelled. */
const CALL_MS = 50 * SECOND_MS;

/** How the tools say that they stopped at one of their stated limits. */
const GAVE_UP = /had to stop|: more than [\d,]+ entries|^Total in .*: at least |^Timed out after/m;

interface Timing {
  readonly ms: number;
  readonly flaw?: "gave up" | "cancelled" | "WRONG";
}

interface Lane {
  readonly first: Timing[];
  readonly warm: Timing[];
}

async function timeCall<Client>(client: Client, { name, prepare, run, right }: Job<Client>): Promise<Timing> {
  await prepare?.();
  const signal = AbortSignal.timeout(CALL_MS);
  const startedAt = performance.now();
  const answer = await run(client, signal).catch(String);
  const ms = performance.now() - startedAt;
  if (signal.aborted) return { ms, flaw: "cancelled" };
  if (GAVE_UP.test(answer)) return { ms, flaw: "gave up" };
  if (right.test(answer)) return { ms };
  console.error(`${name}: wrong answer:\n${answer.slice(0, 600)}`);
  process.exitCode = 1;
  return { ms, flaw: "WRONG" };
}

/** Adds one new server's timings to its door's lane, and gives the first. */
async function visit<Client>(door: Door<Client>, job: Job<Client>, { first, warm }: Lane): Promise<Timing> {
  // Before the start, which would otherwise leave the server time to get ready.
  await job.prepare?.();
  const { client, stop } = await door();
  const timing = await timeCall(client, { ...job, prepare: undefined });
  first.push(timing);
  if (!stop) return timing;
  const deadline = performance.now() + WARM_MS;
  for (let call = 0; call < WARM_CALLS && !timing.flaw && performance.now() < deadline; call++)
    warm.push(await timeCall(client, job));
  await stop();
  return timing;
}

/** The doors take turns, so that the machine's moods fall on all alike. */
async function timeJob<Client>(doors: Doors<Client>, job: Job<Client>, pace: Pace): Promise<Lane[]> {
  const lanes = Object.values(doors).map((door) => ({ door, first: [], warm: [] }));
  const startedAt = performance.now();
  for (let round = 1; round <= MOST_ROUNDS; round++) {
    for (const lane of lanes) if ((await visit(lane.door, job, lane)).ms > pace.longMs) return lanes;
    if (((performance.now() - startedAt) * (round + 1)) / round > pace.rowMs) break;
  }
  return lanes;
}

function figure(timings: readonly Timing[]): string {
  const typical = median(timings.map(({ ms }) => ms));
  return typical < 10 ? typical.toFixed(1) : Math.round(typical).toLocaleString("en");
}

function cell({ first, warm }: Lane): string {
  if (first.length === 0) return "";
  const flaw = [...first, ...warm].find((timing) => timing.flaw)?.flaw;
  return `${figure(first)}${warm.length > 0 ? ` (${figure(warm)})` : ""}${flaw ? `, ${flaw}` : ""}`;
}

const printRow = (cells: readonly string[]): void => console.log(`| ${cells.join(" | ")} |`);

export function printHead(subject: string, doors: Doors<unknown>): void {
  const columns = [...Object.keys(doors), "Servers"];
  printRow([subject, ...columns]);
  printRow(["---", ...columns.map(() => "---:")]);
}

/** A row for each job, with the number of new servers that each door's figure is the median of. */
export async function printRows<Client>(
  doors: Doors<Client>,
  jobs: readonly Job<Client>[],
  pace: Pace,
): Promise<void> {
  for (const job of jobs) {
    const lanes = await timeJob(doors, job, pace);
    printRow([job.name, ...lanes.map(cell), String(lanes[0]?.first.length)]);
  }
}
