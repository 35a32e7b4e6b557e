/** Everything that passes between a channel and its workers. All of it is plain data. */

import type { LaneName } from "../channel/decisions.js";
import type { PlainError } from "../model/errors.js";
import type { ImageSettings } from "../model/images.js";
import type { Layout } from "../model/layout.js";
import type { TimedOutcome } from "../model/outcome.js";
import type { Request, Share } from "../model/request.js";
import type { Flat } from "../runtime/flat.js";
import type { SharedArchive } from "../store/archives/reservations.js";

/** What every worker of a run needs to know. Times are in milliseconds. */
export interface WorkerSettings {
  output: string;
  layout: Layout;
  perIp: number;
  timeout: number;
  maxTime: number | undefined;
  maxSize: number | undefined;
  acceptType: string[];
  contentDisposition: boolean;
  robots: boolean;
  optOuts: boolean;
  split: number | undefined;
  images: ImageSettings | undefined;
  userAgent: string;
  /** The URL of the module. */
  handler: string | undefined;
  /** Whether a worker may act only while it has a lease. */
  leased: boolean;
  /** This machine has a disk of its own, and keeps each file there until the frontier has placed it. */
  isHolder: boolean;
  /** Whether bytes must be paid for, with `spent` and `paid`. */
  throttled: boolean;
  /** The most idle connections that one thread keeps. */
  idleConnections: number;
}

/** The right of this machine to serve a worker: its number, and when it runs out on this process's clock. */
export type Lease = [worker: number, lease: number, until: number];

export type ToThread =
  | { kind: "requests"; requests: Flat<Request> }
  | { kind: "archive"; archive: SharedArchive }
  /** Requests for this address that wait behind another go back unsent. */
  | { kind: "handBack"; address: string }
  /** The hosts that these lanes have served have no rows left. */
  | { kind: "release"; lanes: LaneName[] }
  | { kind: "leases"; leases: Lease[] }
  | { kind: "paid" }
  | { kind: "hasMemory" }
  | { kind: "ping" }
  | { kind: "stop" };

/** A file on its way. `total` is 0 where the server did not say. */
export interface Transfer {
  id: number;
  url: string;
  bytes: number;
  total: number;
}

/** What a thread tells of itself each second while it works. */
export interface ThreadStats {
  /** The time since it last told, and the bytes received in it. */
  span: number;
  received: number;
  /** The share of the time that it was busy, or had a body in the works, from 0 to 1. */
  load: number;
  /** The time that the requests which ended spent on the thread itself, and on their servers. */
  own: number;
  served: number;
  transfers: Transfer[];
}

/** `writtenAt` is 0 if the request was never written. */
export type Ended = [request: number, writtenAt: number, outcome: TimedOutcome];

export type FromThread =
  | { kind: "ready" }
  | { kind: "pong" }
  /** It has taken a message about leases in, and acts on no lost one. */
  | { kind: "leased" }
  | { kind: "news"; written: [request: number, at: number][]; ended: Flat<Ended> }
  /** The request's file could use one more connection. */
  | { kind: "offer"; request: number; share: Share }
  /** The request goes on without its lane. */
  | { kind: "freed"; request: number }
  | { kind: "handling"; requests: number[] }
  /** It cannot add to this archive, or has none. */
  | { kind: "needsArchive"; file: string | undefined }
  | { kind: "spent"; bytes: number }
  /** For a large picture. It waits for `hasMemory`. */
  | { kind: "needsMemory"; bytes: number }
  | { kind: "freesMemory" }
  | ({ kind: "stats" } & ThreadStats)
  | { kind: "halt"; error: PlainError };
