import { setTimeout as sleep } from "node:timers/promises";
import type { Caller } from "../access/policy.ts";
import type { Boundary } from "../confine/boundary.ts";
import { MASK_MARGIN_BYTES, type Masking } from "../confine/masking/masking.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import {
  type Answer,
  type ApprovalRequest,
  awaitsKeep,
  type Operation,
  type OperationDetail,
  type OutputPage,
} from "../core/operation.ts";
import { MINUTE_MS, SECOND_MS } from "../core/units.ts";
import type { State } from "../state/state.ts";
import {
  type AtHand,
  canRunHere,
  createDispatch,
  type Dispatch,
  type DispatchOptions,
  HANDOVER_MS,
  isFromHere,
} from "./dispatch.ts";
import {
  type Ending,
  hasLapsed,
  noSuchOperation,
  type Order,
  type Petition,
  type Waiver,
  withBinding,
} from "./life-cycle.ts";
import { readSpool } from "./spool.ts";
import { firstChanged, stampsFor } from "./stamps.ts";
import { createStore, publicFace, type Stored } from "./store.ts";

export interface OperationsOptions extends Omit<DispatchOptions, "store"> {
  readonly state: State;
  readonly boundary: Boundary;
  isRevoked(caller: string): boolean;
  /** Settles the sets of changes whose process died, and tells what was done about each. */
  recoverChanges(): Promise<readonly { readonly id: string; readonly text: string }[]>;
  isChangeUnfinished(id: string): boolean;
  readonly masking: Masking;
}

export interface Waiting {
  readonly waitMs?: number;
  readonly signal?: AbortSignal;
  /** Also waits while it is requested, and while it waits to be kept. */
  readonly untilEnd?: boolean;
  onProgress?(message: string): void;
}

/** The one home of consent. Whatever it gives out has first been checked for having lapsed, gone stale or died. */
export interface Operations {
  /** Files a request, unless the same call has one already. */
  request(petition: Omit<Petition, "stamps">): Promise<{ operation: Operation; isNew: boolean }>;
  /** Runs a change that the policy lets pass unasked. */
  runWaived(petition: Omit<Petition, "stamps">, waiver: Waiver, atHand: AtHand): Promise<Operation>;
  /** The client's yes, under `--approval client`. */
  confirm(id: string): Promise<Operation>;
  /** A person's word. A yes runs it. */
  order(id: string, order: Order, person: Caller, unconfined?: boolean): Promise<Operation>;
  /** The operation that a call asked for, if no call has been told of its end. */
  boundTo(binding: string): Promise<Operation | undefined>;
  /** Lets a repeat of a call find its operation or, with no binding, makes a repeat a new request. */
  bind(id: string, binding: string | undefined): Promise<void>;
  find(id: string): Promise<Operation | undefined>;
  /** Resolves when it no longer runs, or at the end of the wait. */
  wait(id: string, waiting?: Waiting): Promise<Operation>;
  /** Waits for a quick change to end, and gives a lasting one a moment to. */
  awaitBriefly(id: string): Promise<Operation>;
  /** The open ones, and those whose caller has not come back for the result. Oldest first. */
  current(): Promise<Operation[]>;
  /** The requests that wait for a decision, oldest first. */
  waiting(): Promise<Operation[]>;
  /** All that are kept, newest first, as they were last stored. */
  history(): Iterable<Operation>;
  /** With its diffs, which are not masked: for a person only. */
  detail(operation: Operation): OperationDetail;
  answerOf(id: string): Answer | undefined;
  /** The size of what `detail` would add. */
  shownBytes(id: string): number;
  /** Masked. A negative offset counts from the end. */
  output(operation: Operation, offset: number, maxBytes: number): Promise<OutputPage>;
  /** Settles what a crash left, and what an earlier format holds. Quick when there is nothing. */
  recover(): Promise<void>;
  readonly runHere: Dispatch["runHere"];
  close(): Promise<void>;
}

const POLL_MS = 100;
const MOMENT_MS = 2 * SECOND_MS;

function interrupted(text: string): Ending {
  const message = `Its process was killed before it ended. ${text}`;
  return {
    state: "finished",
    failure: "interrupted",
    answer: { status: "error", code: "unavailable", message },
  };
}

export function createOperations(options: OperationsOptions): Operations {
  const { state, boundary } = options;
  const store = createStore(state);
  const dispatch = createDispatch({ ...options, store });
  const { lifeCycle } = dispatch;
  const ageMs = (time = ""): number => Date.now() - Date.parse(time);

  async function recoverChanges(): Promise<void> {
    for (const { id, text } of await options.recoverChanges()) {
      const operation = store.read(id);
      if (operation) await lifeCycle.end(operation, interrupted(text));
    }
  }

  async function whyVoid(operation: Stored): Promise<string | undefined> {
    const { caller, internals } = operation;
    if (!canRunHere(operation) && !store.isAlive(internals.asker))
      return "the program that asked has ended, and no other can run it";
    if (options.isRevoked(caller)) return `${caller} is no longer valid`;
    // On another machine that shares the state folder, the same paths are other files.
    const changed = isFromHere(operation) ? await firstChanged(internals.stamps, boundary) : undefined;
    return changed && `${changed} has changed since the request`;
  }

  async function overdue(operation: Stored): Promise<Ending | undefined> {
    const { id, state: stage, internals } = operation;
    if (stage === "requested") {
      if (hasLapsed(operation)) return { state: "lapsed" };
      const failure = await whyVoid(operation);
      return failure ? { state: "void", failure } : undefined;
    }
    if (stage !== "running") return undefined;
    if (!internals.isClaimed) {
      const patienceMs = store.isAlive(internals.asker) ? MINUTE_MS : 2 * HANDOVER_MS;
      return ageMs(operation.decidedAt) > patienceMs
        ? { state: "void", failure: "hostlamp ended before it could start it" }
        : undefined;
    }
    if (store.isOutputHeld(id)) return undefined;
    await recoverChanges();
    // Another process is taking it back, and will tell how that went.
    if (options.isChangeUnfinished(id) && store.read(id)?.endedAt === undefined) return undefined;
    return interrupted("It may have been done in part: check before repeating it.");
  }

  async function upToDate(seen: Stored): Promise<Stored> {
    const ending = await overdue(seen);
    const operation = ending ? await lifeCycle.end(seen, ending) : seen;
    dispatch.notice(operation);
    const isUnfetched = operation.internals.binding && ageMs(operation.endedAt) > CALL_LIMITS.approvalMs;
    return isUnfetched ? lifeCycle.amend(seen.id, (ended) => withBinding(ended, undefined)) : operation;
  }

  async function load(id: string): Promise<Stored> {
    const operation = store.read(id);
    if (!operation) throw noSuchOperation(id);
    return upToDate(operation);
  }

  async function current(): Promise<Operation[]> {
    const operations = await Promise.all(store.current().map(upToDate));
    return operations.map(publicFace).sort((a, b) => a.requestedAt.localeCompare(b.requestedAt));
  }

  async function started(operation: Stored, atHand?: AtHand): Promise<Operation> {
    if (operation.state === "running" && !operation.internals.isClaimed)
      await dispatch.start(operation, atHand);
    return publicFace(operation);
  }

  async function output(operation: Operation, offset: number, maxBytes: number): Promise<OutputPage> {
    const path = store.outputPath(operation.id);
    const { offset: start, totalBytes, bytes: page, endsAtGap } = readSpool(path, offset, maxBytes);
    const before = readSpool(
      path,
      Math.max(0, start - MASK_MARGIN_BYTES),
      Math.min(start, MASK_MARGIN_BYTES),
    );
    const lead = before.offset + before.bytes.length === start ? before.bytes : Buffer.alloc(0);
    const { bytes } = readSpool(path, start, maxBytes + MASK_MARGIN_BYTES);
    // The rest of a line that is still being printed, or is not kept, could make a credential of it.
    const isLast = operation.state !== "running" && start + page.length === totalBytes;
    const wholeLines = page.findLastIndex((byte) => byte === 0x0a || byte === 0x0d) + 1;
    const length = isLast || (wholeLines === 0 && page.length === maxBytes) ? page.length : wholeLines;
    const around = Buffer.concat([lead, bytes]);
    const masker =
      length > 0 ? await options.masking.forText(around.toString(), operation.arguments) : undefined;
    const text = masker?.window(around, lead.length, lead.length + length) ?? "";
    return { text, offset: start, nextOffset: start + (endsAtGap ? page.length : length), totalBytes };
  }

  async function wait(
    id: string,
    { waitMs = Infinity, signal, untilEnd, onProgress }: Waiting = {},
  ): Promise<Operation> {
    const deadline = performance.now() + waitMs;
    for (let round = 1; ; round++) {
      const operation = publicFace(await load(id));
      const isBusy = untilEnd ? !operation.endedAt : operation.state === "running" && !awaitsKeep(operation);
      if (!isBusy || signal?.aborted || performance.now() >= deadline) return operation;
      const local = dispatch.local(id);
      if (onProgress && round % 10 === 0) {
        const lastLine = (await output(operation, -200, 200)).text
          .trimEnd()
          .split(/[\r\n]/)
          .at(-1);
        const message = local?.progress || lastLine;
        if (message) onProgress(message);
      }
      await Promise.race([sleep(Math.min(round * 5, POLL_MS)), ...(local ? [local.ended] : [])]);
    }
  }

  /** Format 1 kept no arguments with a request, so a yes could not run it. */
  async function voidEarlierRequests(): Promise<void> {
    for (const name of state.list("approvals")) {
      const request = state.read<ApprovalRequest>(`approvals/${name}`);
      if (request)
        await lifeCycle.adopt(
          request,
          "an earlier version of hostlamp took it, so the call must be repeated",
        );
      state.remove(`approvals/${name}`);
    }
  }

  return {
    async request(petition) {
      const stamps = await stampsFor(petition.plan, boundary);
      // Lapsed and void requests must not count against the caller.
      await current();
      const { operation, isNew } = await lifeCycle.file({ ...petition, stamps }, await dispatch.asker());
      if (isNew) dispatch.watch(operation.id);
      return { operation: publicFace(operation), isNew };
    },
    async runWaived(petition, waiver, atHand) {
      const { operation } = await lifeCycle.file({ ...petition, stamps: [] }, await dispatch.asker(), waiver);
      const running = await started(operation, atHand);
      if (!dispatch.local(operation.id) && operation.internals.isLasting) dispatch.watch(operation.id);
      return running;
    },
    confirm: async (id) => started(await lifeCycle.confirm(id)),
    async order(id, order, person, unconfined) {
      await load(id);
      return started(await lifeCycle.order(id, order, person, unconfined));
    },
    async boundTo(binding) {
      const found = store.current().find(({ internals }) => internals.binding === binding);
      const operation = found && (await upToDate(found));
      return operation?.internals.binding ? publicFace(operation) : undefined;
    },
    async bind(id, binding) {
      if (store.read(id)?.internals.binding !== binding)
        await lifeCycle.amend(id, (operation) => withBinding(operation, binding));
    },
    find: async (id) => store.read(id) && publicFace(await load(id)),
    wait,
    awaitBriefly: (id) =>
      wait(id, { waitMs: store.read(id)?.internals.isLasting ? MOMENT_MS : CALL_LIMITS.operationWaitMs }),
    current,
    waiting: async () => (await current()).filter((operation) => operation.state === "requested"),
    *history() {
      const timeOf = ({ endedAt = "open", requestedAt }: Operation): string => endedAt + requestedAt;
      const ahead = store.current().sort((a, b) => timeOf(a).localeCompare(timeOf(b)));
      for (const operation of store.past()) {
        while (ahead.length > 0 && timeOf(ahead.at(-1) as Stored) > timeOf(operation))
          yield publicFace(ahead.pop() as Stored);
        yield publicFace(operation);
      }
      yield* ahead.reverse().map(publicFace);
    },
    detail: (operation) => ({
      preview: "",
      previewKind: "text",
      ...store.readPart(operation.id, "shown"),
      ...operation,
      answer: store.readPart(operation.id, "answer"),
    }),
    answerOf: (id) => store.readPart(id, "answer"),
    shownBytes: (id) => store.partBytes(id, "shown"),
    output,
    async recover() {
      await voidEarlierRequests();
      await recoverChanges();
    },
    runHere: dispatch.runHere,
    close: dispatch.close,
  };
}
