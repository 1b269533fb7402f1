import { type Audit, type AuditListener, createAudit } from "../access/audit.ts";
import { createTokens, type Tokens } from "../access/tokens.ts";
import type { Config } from "../config/config.ts";
import { createBoundary } from "../confine/boundary.ts";
import { createPrograms } from "../core/programs.ts";
import { createChanges } from "../files/changes/changes.ts";
import { createFiles } from "../files/files.ts";
import { createFleet, type Fleet } from "../fleet/fleet.ts";
import { createHost } from "../host/host.ts";
import { type Approvals, createApprovals } from "../operations/approvals.ts";
import { createShell } from "../shell/shell.ts";
import { createState, type State } from "../state/state.ts";
import type { Services, Tool } from "../tools/tool.ts";
import type { Invoke } from "./call.ts";
import { createInvoke } from "./invoke.ts";
import { createRegistry, type Registry } from "./registry.ts";

export interface GatewayOptions extends AuditListener {
  readonly config: Config;
  readonly tools: readonly Tool[];
  /** Where the host's `/` is, for tests on a tree of fixtures. */
  readonly hostRoot?: string;
}

/** All that stands behind the doors. */
export interface Gateway {
  readonly config: Config;
  readonly state: State;
  readonly services: Services;
  readonly fleet: Fleet;
  readonly registry: Registry;
  readonly approvals: Approvals;
  readonly audit: Audit;
  readonly tokens: Tokens;
  readonly invoke: Invoke;
  readonly onError: (error: unknown) => void;
  /** Ends every child process and worker. */
  close(): Promise<void>;
}

export function createGateway({ config, tools, hostRoot, onAudit, onError }: GatewayOptions): Gateway {
  const state = createState(config.stateDir);
  const programs = createPrograms(config.env);
  const boundary = createBoundary({ config, state, programs });
  const files = createFiles({ config, boundary, programs });
  const { masking } = files;
  const shell = createShell({ config, state, boundary, programs, masking });
  const changes = createChanges({ state, files, programs });
  const host = createHost({ config, programs, masking, root: hostRoot });
  const services: Services = { host, files, masking, changes, programs, shell };

  const fleet = createFleet(config, programs);
  const registry = createRegistry(tools, config, services);
  const audit = createAudit(state, { onAudit, onError });
  const approvals = createApprovals(state, audit);
  const invoke = createInvoke({ config, registry, services, fleet, approvals, audit, onError });
  const recovered = changes.recover().catch(onError);

  return {
    config,
    state,
    services,
    fleet,
    registry,
    approvals,
    audit,
    tokens: createTokens(state, config.token),
    onError,
    invoke: (call) => recovered.then(() => invoke(call)),
    async close() {
      await recovered;
      programs.close();
      await Promise.all([shell.close(), files.close(), host.close(), fleet.close()]);
      audit.close();
    },
  };
}
