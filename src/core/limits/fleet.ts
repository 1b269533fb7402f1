import { KIB, MINUTE_MS, SECOND_MS } from "../units.ts";

export const FLEET_LIMITS = {
  /** Hosts in the configuration and the inventory together. */
  hosts: 1000,
  /** How long `ansible-inventory` may take. */
  inventoryMs: MINUTE_MS,
  /** Hosts that one call asks at a time. */
  concurrency: 16,
  /** How long ssh may take to reach a host, and then hostlamp to start there. */
  connectSeconds: 10,
  /** How long one host of a group may take, beyond any timeout in the call's own arguments. */
  groupCallMs: 20 * SECOND_MS,
  /** An unused connection is closed after this long. */
  idleMs: 15 * MINUTE_MS,
  /** The text of a reply from several hosts. */
  groupReplyBytes: 8 * KIB,
  /** The typed results of those hosts together. Rows beyond it keep only their status. */
  groupResultBytes: 512 * KIB,
  /** How long an operation on another host is followed while that host cannot be reached, beyond its time to confirm. */
  reconnectMs: 5 * MINUTE_MS,
} as const;
