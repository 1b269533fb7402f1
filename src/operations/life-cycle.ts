import { hash, randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Audit, AuditEvent } from "../access/audit.ts";
import { type Caller, requireScope } from "../access/policy.ts";
import { sum } from "../core/collections.ts";
import { UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import {
  type Answer,
  type ApprovalRequest,
  awaitsKeep,
  isOpen,
  type Operation,
  stateText,
  wasApproved,
} from "../core/operation.ts";
import type { Plan } from "../core/plan.ts";
import { oneLine, shorten, shortLine } from "../core/text.ts";
import { presentable } from "./reveal.ts";
import type { Internals, Job, Store, Stored } from "./store.ts";

export interface Petition extends Pick<Internals, "binding" | "stamps" | "isPortable"> {
  readonly job: Job;
  readonly plan: Plan<unknown>;
  readonly arguments: Operation["arguments"];
  /** How long it waits for a decision, if not the usual time. */
  readonly requestMs?: number;
}

export type Waiver = "pre-approved" | "client";

export const ORDERS = ["approve", "deny", "withdraw", "stop", "keep"] as const;
export type Order = (typeof ORDERS)[number];

export interface Ending extends Pick<Operation, "failure" | "exitCode" | "changeId"> {
  readonly state: "denied" | "lapsed" | "void" | "finished";
  readonly answer?: Answer;
}

/** Every step from one state to the next. Each is taken under the store's lock, so it happens once across processes. */
export interface LifeCycle {
  /** Files a request, unless the same call has one. With a waiver it is approved as it is filed. */
  file(petition: Petition, asker: string, waiver?: Waiver): Promise<{ operation: Stored; isNew: boolean }>;
  /** A person's word. One that comes too late changes nothing, and gets the operation as it stands. */
  order(id: string, order: Order, person: Caller, unconfined?: boolean): Promise<Stored>;
  /** The client's yes to a request that it was shown, under `--approval client`. */
  confirm(id: string): Promise<Stored>;
  /** Takes on an approved operation that nobody has taken on. Gives its output file, held. */
  claim(id: string): Promise<number | undefined>;
  /** Ends an operation, if it is still as it was seen. `args` are for the audit record. */
  end(seen: Stored, ending: Ending, args?: Operation["arguments"]): Promise<Stored>;
  /** Takes in a request that cannot be run, as void. */
  adopt(request: ApprovalRequest, failure: string): Promise<void>;
  amend(id: string, change: (operation: Stored) => Stored): Promise<Stored>;
}

/** Stands for all that a yes is given to. */
export function digestOf(plan: Omit<Plan<unknown>, "apply">): string {
  const { title, preview, steps, confinement, confirmSeconds, fingerprint } = plan;
  return hash("sha256", JSON.stringify([title, preview, steps, confinement, confirmSeconds, fingerprint]));
}

export function noSuchOperation(id: string): UserError {
  return new UserError("not_found", `No request or operation ${shortLine(id, 40)} is kept.`);
}

/** As much of an error as the records keep. Its later lines may quote a file. */
export function gistOf(message: string): string {
  return shorten(message.split("\n", 1)[0] ?? "", 500);
}

export function hasLapsed({ state, expiresAt }: Operation): boolean {
  return state === "requested" && Date.now() >= Date.parse(expiresAt);
}

export function withBinding(operation: Stored, binding: string | undefined): Stored {
  return { ...operation, internals: { ...operation.internals, binding } };
}

/** An operation as the audit record tells of it. */
export function eventOf(operation: Stored, outcome: AuditEvent["outcome"], person?: string): AuditEvent {
  const { id, caller, tool, title, decidedBy, unconfined, failure, changeId, internals } = operation;
  const approval = decidedBy === "pre-approved" ? decidedBy : internals.isShown ? id : undefined;
  const who = person ? { caller: person, askedBy: caller } : { caller, decidedBy };
  const about = { approval, operation: id, change: changeId, unconfined, failure, message: title };
  return { ...who, tool, arguments: operation.arguments, outcome, ...about };
}

export function endingEvent(operation: Stored, answer: Answer | undefined): AuditEvent {
  const { state, failure, decidedAt, endedAt = "" } = operation;
  if (state === "lapsed" || state === "void") return eventOf(operation, state);
  if (state === "denied") return eventOf(operation, state, operation.decidedBy);
  const code = answer?.status === "error" ? answer.code : undefined;
  const durationMs = Date.parse(endedAt) - Date.parse(decidedAt ?? endedAt);
  return { ...eventOf(operation, code ? "error" : failure ? "failed" : "success"), code, durationMs };
}

const now = (): string => new Date().toISOString();

export function createLifeCycle(store: Store, audit: Audit, onEnd: (id: string) => void): LifeCycle {
  function load(id: string): Stored {
    const operation = store.read(id);
    if (!operation) throw noSuchOperation(id);
    return operation;
  }

  /** `record` comes before the new state shows, so that whoever sees the state finds the entry. */
  function close(operation: Stored, { answer, ...ending }: Ending, record: (ended: Stored) => void): Stored {
    const ended = { ...operation, ...ending, endedAt: now() };
    record(ended);
    onEnd(operation.id);
    if (answer) store.writePart(operation.id, "answer", answer);
    // A call that is repeated after this is a new request.
    const isMoot = ending.state === "lapsed" || ending.state === "void";
    const saved = store.save(isMoot ? withBinding(ended, undefined) : ended);
    // Last, so that no crash leaves an open operation without it.
    store.removePart(operation.id, "job");
    return saved;
  }

  const closeAndRecord = (operation: Stored, ending: Ending, args = operation.arguments): Stored =>
    close(operation, ending, (ended) =>
      audit.record({ ...endingEvent(ended, ending.answer), arguments: args }),
    );

  function requireRoom(caller: string, current: readonly Stored[]): void {
    const waiting = current.filter((other) => other.caller === caller && other.state === "requested");
    const heldBytes = sum(waiting, ({ id }) => store.partBytes(id, "shown") + store.partBytes(id, "job"));
    if (waiting.length < CALL_LIMITS.waitingApprovals && heldBytes < CALL_LIMITS.waitingBytes) return;
    throw new UserError(
      "rate_limited",
      `${waiting.length} of your requests are still open. Wait until they are decided.`,
    );
  }

  function file(petition: Petition, asker: string, waiver?: Waiver): { operation: Stored; isNew: boolean } {
    const { job, plan, binding, stamps, isPortable } = petition;
    const digest = digestOf(plan);
    const caller = oneLine(job.caller.name);
    if (!waiver) {
      const earlier = binding && store.current().find(({ internals }) => internals.binding === binding);
      if (earlier && (earlier.state !== "requested" || earlier.internals.digest === digest))
        return { operation: earlier, isNew: false };
      if (earlier) closeAndRecord(earlier, { state: "void", failure: "what it would do has changed" });
      requireRoom(caller, store.current());
    }

    const id = randomBytes(4).toString("hex");
    const shown = presentable(plan);
    const requestedAt = now();
    try {
      store.writePart(id, "shown", shown);
      store.writePart(id, "job", job);
      const operation = store.save({
        id,
        ...(waiver
          ? { state: "running", decidedBy: waiver, decidedAt: requestedAt }
          : { state: "requested" }),
        caller,
        tool: job.tool,
        arguments: petition.arguments,
        title: shown.title,
        requestedAt,
        expiresAt: new Date(Date.now() + (petition.requestMs ?? CALL_LIMITS.approvalMs)).toISOString(),
        internals: {
          binding: waiver ? undefined : binding,
          digest,
          stamps,
          asker,
          machine: hostname(),
          isPortable,
          isLasting: plan.isLasting === true,
          isShown: !waiver,
        },
      });
      return { operation, isNew: true };
    } catch (error) {
      for (const part of ["shown", "job"] as const) store.removePart(id, part);
      throw error;
    }
  }

  function decide(operation: Stored, order: "approve" | "deny", person: Caller, unconfined: boolean): Stored {
    const { id, state } = operation;
    if (state === "denied" && order === "approve")
      throw new UserError("conflict", `Request ${id} was already denied.`);
    if (wasApproved(state) && order === "deny")
      throw new UserError(
        "conflict",
        `Request ${id} was already approved by ${operation.decidedBy}, and is ${stateText(operation)}.`,
      );
    if (state !== "requested") return operation;
    const decided = { ...operation, decidedBy: person.name, decidedAt: now() };
    if (order === "deny")
      return close(decided, { state: "denied" }, (ended) =>
        audit.recordDurably(endingEvent(ended, undefined)),
      );
    const isLifted = unconfined && store.readPart(id, "shown")?.confinement !== undefined;
    const approved: Stored = { ...decided, state: "running", unconfined: isLifted || undefined };
    audit.recordDurably(eventOf(approved, "approved", person.name));
    return store.save(approved);
  }

  function order(operation: Stored, given: Order, person: Caller, unconfined: boolean): Stored {
    if (given !== "withdraw" || person.name !== operation.caller) requireScope(person, "approve");
    if (given === "approve" || given === "deny") return decide(operation, given, person, unconfined);
    if (given === "withdraw") {
      if (operation.state !== "requested") return operation;
      const ending = { state: "void", failure: `${person.name} withdrew it` } as const;
      return close(operation, ending, (ended) => audit.record(eventOf(ended, "withdrawn", person.name)));
    }
    if (given === "keep" ? !awaitsKeep(operation) : operation.state !== "running" || operation.stoppedBy)
      return operation;
    audit.record(eventOf(operation, given === "keep" ? "kept" : "stopped", person.name));
    return store.save({ ...operation, [given === "keep" ? "keptBy" : "stoppedBy"]: person.name });
  }

  function claim(operation: Stored): number | undefined {
    if (operation.state !== "running" || operation.internals.isClaimed) return undefined;
    const output = store.holdOutput(operation.id);
    store.save({ ...operation, internals: { ...operation.internals, isClaimed: true } });
    return output;
  }

  const change = <T>(id: string, step: (operation: Stored) => T): Promise<T> =>
    store.exclusively(() => step(load(id)));

  return {
    file: (petition, asker, waiver) => store.exclusively(() => file(petition, asker, waiver)),
    order: (id, given, person, unconfined = false) =>
      change(id, (operation) => order(operation, given, person, unconfined)),
    confirm: (id) =>
      change(id, (operation) =>
        operation.state === "requested"
          ? store.save({ ...operation, state: "running", decidedBy: "client", decidedAt: now() })
          : operation,
      ),
    claim: (id) => change(id, claim),
    end: (seen, ending, args) =>
      change(seen.id, (operation) => {
        const isAsSeen =
          operation.state === seen.state && operation.internals.isClaimed === seen.internals.isClaimed;
        return isOpen(operation) && isAsSeen ? closeAndRecord(operation, ending, args) : operation;
      }),
    adopt: ({ status: _, preview, previewKind, ...request }, failure) =>
      store.exclusively(() => {
        if (store.read(request.id)) return;
        store.writePart(request.id, "shown", {
          title: request.title,
          preview,
          previewKind,
        });
        const internals = {
          digest: "",
          stamps: [],
          asker: "",
          machine: "",
          isPortable: false,
          isLasting: false,
          isShown: true,
        };
        store.save({ ...request, state: "void", failure, endedAt: now(), arguments: {}, internals });
      }),
    amend: (id, amended) => change(id, (operation) => store.save(amended(operation))),
  };
}
