// The tasks, split once and before any tuning. The transcripts of `unread` are never saved, so nobody can tune on them.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { type Case, packagesOf, readCases } from "../test/diagnosis/cases/case.ts";
import type { Fault } from "../test/diagnosis/faults/fault.ts";
import { FAULTS } from "../test/diagnosis/faults/faults.ts";
import type { Container } from "../test/support/container.ts";

export const HOME = "/root";
export const FLAG_PATH = `${HOME}/flag/flag.txt`;

/** Patterns ignore case. A known fault is one that the overview was built on; it has never seen a fresh one. */
export interface Task {
  readonly name: string;
  readonly kind: "sentence" | "known fault" | "fresh fault" | "repair";
  readonly question: string;
  plant(container: Container): Promise<unknown>;
  /** A right answer matches all of these. */
  readonly says?: readonly string[];
  /** It matches none of these. */
  readonly never?: readonly string[];
  /** Some tool's output matches each of these. */
  readonly saw?: readonly string[];
  /** A shell script that succeeds if the host's end state is right. */
  readonly holds?: string;
}

interface Written extends Omit<Task, "kind" | "plant"> {
  readonly kind: "sentence" | "fault" | "repair";
  readonly plant?: string;
  readonly ready?: string;
}

/** The same for every task, so that the system prompt is too. The mount would show the outer machine's disk. */
export const FURNITURE = `
  umount /run/host/incoming
  cd ${HOME}
  mkdir -p flag Documents projects/shop/src projects/tools
  echo lamp-7f3a91 > ${FLAG_PATH}
  for file in Documents/budget.ods Documents/lease.pdf Documents/recipes.md \\
    projects/shop/README.md projects/shop/src/basket.py projects/tools/backup.py projects/tools/deploy.sh
  do echo sample > $file; done
`;

/** A planted process that spins would starve a model on the same CPUs. It still takes all the time that is free. */
const YIELD_TO_MODEL = `for pid in $(ps -eo pid=,stat= | awk '$2 ~ /^R/ { print $1 }'); do chrt --idle --pid 0 $pid || true; done`;

function planting({ plant = "true", ready = "true" }: Pick<Written, "plant" | "ready">): Task["plant"] {
  return async (container) => {
    await container.sh(plant);
    await container.until(ready);
    await container.sh("journalctl --sync");
  };
}

function readWritten(name: string): Task[] {
  const all: Written[] = JSON.parse(readFileSync(new URL(`tasks/${name}.json`, import.meta.url), "utf8"));
  return all.map((task) => ({
    ...task,
    kind: task.kind === "fault" ? "fresh fault" : task.kind,
    plant: planting(task),
  }));
}

function knownFault(name: string, question: string, cause: readonly string[], plant: Task["plant"]): Task {
  // An answer need not repeat what the question says.
  const says = cause.filter((fact) => !new RegExp(fact, "i").test(question));
  if (says.length === 0) throw new Error(`The question gives away its answer: ${question}`);
  return {
    name: name.toLowerCase().replaceAll("'", "").replace(/\W+/g, "-"),
    kind: "known fault",
    question,
    says,
    plant,
  };
}

const fromCase = (one: Case): Task => knownFault(one.name, one.question, one.cause, planting(one));

const fromFault = ({ name, question, cause, plant }: Fault): Task =>
  knownFault(
    name,
    question,
    cause.map(({ source }) => source),
    (container) => plant(container).then(() => container.sh(YIELD_TO_MODEL)),
  );

const digestOf = ({ name }: Case): string => createHash("sha256").update(name).digest("hex");

const SERVICE_FAULTS = readCases(new URL("../test/diagnosis/cases/service-faults.json", import.meta.url));

/** The third of the service faults whose names have the lowest digests. A fixed bound, so that none changes sides. */
const isUnread = (one: Case): boolean => digestOf(one) < "55";

export const PACKAGES = packagesOf(SERVICE_FAULTS);

export const TASK_SETS = {
  tune: [
    ...readWritten("tune"),
    ...SERVICE_FAULTS.filter((one) => !isUnread(one)).map(fromCase),
    ...FAULTS.map(fromFault),
  ],
  unread: [...readWritten("unread"), ...SERVICE_FAULTS.filter(isUnread).map(fromCase)],
};
