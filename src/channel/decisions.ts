/** What a channel is allowed each time that it is asked, and what it answers. */

import type { Request } from "../model/request.js";
import type { Report } from "./link.js";

/** A worker, as `c·K + k`, and an address. */
export type LaneName = [worker: number, address: string];

export interface Decisions {
  /** The requests to hand to their workers. */
  starts: Request[];
  reports: Report[];
  /** Lanes whose connection is to a host that has no rows left. */
  unneeded: LaneName[];
  /** When to call `advance` again, if nothing happens before. */
  wakeAt: number;
  /** How many of the starts are of low-priority hosts, and whether a limit has held a request back. */
  lowPriority: number;
  held: boolean;
}

/** Of the requests that need a lane, `most` may start. Only `lowPriority` may be of hosts with less time left than `critical`. */
export interface Limits {
  most: number;
  lowPriority: number;
  critical: number;
}

export const NO_LIMITS: Limits = { most: Infinity, lowPriority: Infinity, critical: 0 };
