import { hash, randomBytes } from "node:crypto";
import type { Audit } from "../access/audit.ts";
import { type Caller, requireScope } from "../access/policy.ts";
import { UserError } from "../core/errors.ts";
import { CALL_LIMITS } from "../core/limits/calls.ts";
import type { ApprovalRequest, Proposal } from "../core/plan.ts";
import { oneLine, shortLine } from "../core/text.ts";
import type { State } from "../state/state.ts";
import { reveal } from "./reveal.ts";

/** Everything that a yes is bound to. */
export interface Petition extends Proposal {
  readonly caller: string;
  readonly tool: string;
  readonly args: object;
  readonly fingerprint: string;
}

export interface Approvals {
  /**
   * Finds or files the request for this petition. One that has been decided is used up by this call,
   * so a yes works once. With `confirmed`, a request filed earlier counts as approved.
   */
  claim(petition: Petition, confirmed: boolean): Promise<ApprovalRequest>;
  /** Records a person's decision on a waiting request. */
  decide(id: string, approve: boolean, decider: Caller): Promise<ApprovalRequest>;
  /** Drops a request that its caller no longer wants, whatever its status. */
  withdraw(id: string): Promise<void>;
  find(id: string): ApprovalRequest | undefined;
  /** The requests that wait for a decision, oldest first. */
  waiting(): ApprovalRequest[];
}

const FOLDER = "approvals";

/** A request's record is named `BINDING-CALLER-ID`, so that a call finds its own without reading the others. */
const recordName = (binding: string, caller: string, id: string): string =>
  `${binding}-${digest(caller)}-${id}`;

function digest(value: unknown): string {
  return hash("sha256", JSON.stringify(value));
}

export function presentable({ title, preview, previewKind }: Proposal): Proposal {
  return { title: oneLine(reveal(title)), preview: reveal(preview), previewKind };
}

/** Tells whether two questions show the same thing. */
export function digestOfShown({ title, preview }: Proposal): string {
  return digest([title, preview]);
}

export function noSuchRequest(id: string): UserError {
  return new UserError("not_found", `No request ${shortLine(id, 40)} is open: it was used, or it lapsed.`);
}

export function createApprovals(state: State, audit: Audit): Approvals {
  function load(name: string | undefined): ApprovalRequest | undefined {
    const request = name === undefined ? undefined : state.read<ApprovalRequest>(`${FOLDER}/${name}`);
    if (!request || Date.parse(request.expiresAt) > Date.now()) return request;
    state.remove(`${FOLDER}/${name}`);
    return undefined;
  }

  const nameOf = (id: string): string | undefined =>
    state.list(FOLDER).find((name) => name.split("-").at(-1) === id);

  function file(binding: string, { caller, tool, ...proposal }: Petition): ApprovalRequest {
    const own = state.list(FOLDER).filter((name) => load(name) && name.includes(digest(caller)));
    if (own.length >= CALL_LIMITS.waitingApprovals) {
      throw new UserError(
        "rate_limited",
        `${own.length} of your requests are still open. Wait until they are decided.`,
      );
    }
    const request: ApprovalRequest = {
      id: randomBytes(4).toString("hex"),
      caller: oneLine(caller),
      tool,
      ...presentable(proposal),
      status: "pending",
      requestedAt: new Date().toISOString(),
      expiresAt: new Date(Date.now() + CALL_LIMITS.approvalMs).toISOString(),
    };
    state.write(`${FOLDER}/${recordName(binding, caller, request.id)}`, request);
    return request;
  }

  function claim(petition: Petition, confirmed: boolean): ApprovalRequest {
    const { caller, tool, args, fingerprint, title, preview } = petition;
    const binding = digest([caller, tool, args, fingerprint, title, preview]);
    const name = state.list(FOLDER).find((candidate) => candidate.startsWith(binding));
    const request = load(name);
    if (!request) return file(binding, petition);
    if (request.status === "pending" && !confirmed) return request;
    state.remove(`${FOLDER}/${name}`);
    return request.status === "pending" ? { ...request, status: "approved" } : request;
  }

  function decide(id: string, approve: boolean, decider: Caller): ApprovalRequest {
    requireScope(decider, "approve");
    const name = nameOf(id);
    const request = load(name);
    if (!request) throw noSuchRequest(id);
    const status = approve ? "approved" : "denied";
    // A yes that has not been used yet may still be taken back.
    if (request.status === "denied" && approve)
      throw new UserError("conflict", `Request ${id} was already denied.`);
    audit.recordDurably({
      caller: decider.name,
      tool: request.tool,
      outcome: status,
      approval: id,
      message: request.title,
    });
    state.write(`${FOLDER}/${name}`, { ...request, status });
    return { ...request, status };
  }

  return {
    claim: (petition, confirmed) => state.withLock(FOLDER, () => claim(petition, confirmed)),
    decide: (id, approve, decider) => state.withLock(FOLDER, () => decide(id, approve, decider)),
    withdraw: (id) =>
      state.withLock(FOLDER, () => {
        const name = nameOf(id);
        if (name) state.remove(`${FOLDER}/${name}`);
      }),
    find: (id) => load(nameOf(id)),
    waiting: () =>
      state
        .list(FOLDER)
        .map(load)
        .filter((request): request is ApprovalRequest => request?.status === "pending")
        .sort((a, b) => a.requestedAt.localeCompare(b.requestedAt)),
  };
}
