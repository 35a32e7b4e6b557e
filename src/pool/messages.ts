/** Everything that passes between a channel and its workers. All of it is plain data. */
import type { PlainError, Problem } from "../model/errors.js";

export interface Checksum {
  algorithm: "md5" | "sha1" | "sha256" | "sha512";
  hex: string;
}

/** What an earlier run stored at the task's path. A file with this hash may be replaced. */
export interface Previous {
  sha256: string;
  /** The file is believed whole, so the request is conditional and a failure keeps it. */
  whole?: true;
  etag?: string | undefined;
  lastModified?: string | undefined;
}

/** One request to make. */
export interface Request {
  /** The fetch that it belongs to. */
  id: number;
  url: string;
  /** Without a purpose, the body is a file to store. A probe only asks for the status. */
  purpose?: "robots" | "probe";
  /** Where the file goes under DIR. Without one it is left in its temporary file, for an archive. */
  path?: string;
  /** The list's name for the file. With one, the server's suggestion does not count. */
  name?: string;
  /** The row's own URL, where `url` is a hop or a mirror. */
  source?: string;
  /** From netrc, percent-encoded. It stays out of `url`, which is stored and shown. */
  login?: [user: string, password: string];
  /** The milliseconds that its earlier attempts have taken. */
  elapsed?: number;
  /** Lower-case names. */
  headers?: Record<string, string>;
  checksum?: Checksum;
  previous?: Previous;
  /** An earlier attempt may have left part of the file. */
  resume?: true;
  /** The row's other columns as JSON, for the handler. */
  meta?: string;
  /** Its handler may have killed a thread, so it runs with no other beside it. */
  alone?: true;
  proxy?: string;
  insecure?: true;
  /** It goes ahead of its host's queue. */
  urgent?: true;
}

/** A channel's word to one of its workers. */
export interface Order {
  /** Names the order in the worker's answers. */
  ticket: number;
  /** `c·K + k`. */
  worker: number;
  address: string;
  task: Request;
  /** A cooldown starts when the request is written, so the channel must hear of that at once. */
  paced?: true;
  /** The host's answers need the lenient parser. */
  sloppy?: true;
  /** The host has no more work, so its connection is not worth keeping for long. */
  last?: true;
}

/** What the server said, where it said anything. */
export interface Reply {
  status?: number;
  /** How long the server asks to be left alone, in milliseconds. */
  retryAfter?: number;
  contentType?: string | undefined;
  etag?: string | undefined;
  lastModified?: string | undefined;
}

export interface Fetched extends Reply {
  kind: "file";
  bytes: number;
  sha256: string;
  /** The file is not at the task's path but here, under DIR, and the frontier must place it. */
  temporary?: string;
  /** The name that the server suggests. */
  name?: string;
  /** The extension that its first bytes tell. */
  extension?: string;
  /** What the handler adds to the row, as JSON. */
  meta?: string;
  /** A segment of the journal that can go once this is committed. */
  spentJournal?: string;
}

export interface Failed extends Reply, Problem {
  kind: "failed";
  /** The milliseconds that the file has taken, over all its attempts. */
  elapsed?: number;
  /** That is more than it may take. */
  outOfTime?: true;
  /** No answer began: the address did not `connect`, or kept `silent` on an open connection. */
  unreached?: "connect" | "silent";
  /** Part of the file is kept; it was `begun` or `extended` by this attempt, or is the `same` as before. */
  partial?: "begun" | "extended" | "same";
}

export interface RobotsRules {
  rules: [allow: boolean, pattern: string][];
  /** Milliseconds. */
  crawlDelay: number;
}

/**
 * Why a request is to be made again at no cost to its row. It was handed back `unsent`; met a `stale` kept-alive
 * connection or a `sloppy` answer; must start `afresh` without its partial file; lacked a `local` resource; was
 * `lost` with its thread or machine; or was `handling` its file when the thread died.
 */
export type RequeueReason = "unsent" | "stale" | "sloppy" | "afresh" | "local" | "lost" | "handling";

export type Outcome =
  | Fetched
  | Failed
  | (Reply & { kind: "unchanged" })
  | (Reply & { kind: "redirect"; location: string; cookies: string[] })
  | (Reply & RobotsRules & { kind: "robots" })
  | { kind: "again"; reason: RequeueReason; message?: string; status?: never };

/** What every worker of a run needs to know. Times are in milliseconds. */
export interface WorkerSettings {
  output: string;
  timeout: number;
  maxTime: number | undefined;
  maxSize: number | undefined;
  acceptType: string[];
  contentDisposition: boolean;
  robots: boolean;
  userAgent: string;
  /** The URL of the module. */
  handler: string | undefined;
  /** Whether a worker may act only while it has a lease. */
  leased: boolean;
  /** Whether bytes must be paid for, with `spent` and `paid`. */
  throttled: boolean;
  /** The most idle connections that one thread keeps. */
  idleConnections: number;
}

/** The right of this machine to serve a worker: its number, and when it runs out on this process's clock. */
export type Lease = [worker: number, lease: number, until: number];

export type ToThread =
  | { kind: "orders"; orders: Order[] }
  /** Orders for this address that wait behind another go back unsent. */
  | { kind: "handBack"; address: string }
  | { kind: "leases"; leases: Lease[] }
  | { kind: "paid" }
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
  /** Bytes received since the last stats. */
  received: number;
  /** The share of the time that it was busy, from 0 to 1. */
  load: number;
  transfers: Transfer[];
}

/** `writtenAt` is 0 if the request was never written. */
export type Ending = [ticket: number, writtenAt: number, outcome: Outcome];

export type FromThread =
  | { kind: "ready" }
  /** It has taken a message about leases in, and acts on no lost one. */
  | { kind: "leased" }
  | { kind: "news"; written: [ticket: number, at: number][]; ended: Ending[] }
  | { kind: "handling"; tickets: number[] }
  | { kind: "spent"; bytes: number }
  | ({ kind: "stats" } & ThreadStats)
  | { kind: "halt"; error: PlainError };
