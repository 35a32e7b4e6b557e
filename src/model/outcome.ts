/** An outcome: how one request ended. All of it is plain data. */
import { type ErrorCode, isTemporary, type Problem } from "./errors.js";
import type { Timing } from "./pace.js";
import type { RepeatReason } from "./repeats.js";

/** How many more requests the server takes, and in how many milliseconds it takes more. */
export interface Quota {
  left: number;
  reset: number;
}

/** What the server said, where it said anything. */
export interface Reply {
  status?: number | undefined;
  contentType?: string | undefined;
  etag?: string | undefined;
  lastModified?: string | undefined;
  /** How long it asks to be left alone, in milliseconds. */
  retryAfter?: number;
  quota?: Quota;
}

/** The file is in its place. */
export interface Stored extends Pick<Reply, "status" | "retryAfter" | "quota"> {
  kind: "stored";
  bytes: number;
  /** Its `Details` as JSON, made on the worker's thread and stored as they are. */
  details: string;
  /** In an archive: that archive's file, and the bytes that the sample takes in it. */
  sample?: { file: string; position: number; length: number };
  /** The joiner that has the file on a disk of its own. It is not stored until that has uploaded it. */
  holder?: string | undefined;
  /** A segment of the journal that can go once this is committed. */
  spentJournal?: string;
}

/** The file is whole, and the frontier must give it its path. */
export interface Unplaced extends Omit<Stored, "kind"> {
  kind: "unplaced";
  /** Relative to DIR. */
  temporary: string;
  /** The name that the server suggests. */
  name?: string;
}

export interface Failed extends Reply, Problem {
  kind: "failed";
  /** It may pass although its status is a lasting one, as with a 403 that says when to come back. */
  temporary?: true;
  /** No answer began: the address did not `connect`, or kept `silent` on an open connection. */
  unreached?: "connect" | "silent";
  /** Part of the file is kept; it was `begun` or `extended` by this attempt, or is the `same` as before. */
  partial?: "begun" | "extended" | "same";
  /** The server's certificate has an unknown issuer, and says that this is where to get it. */
  issuerUrl?: string;
  /** Nothing went wrong with this request, but other ranges of its file are missing. */
  unfinished?: true;
  /** The milliseconds that the file has taken over all its attempts, and whether that is more than it may. */
  elapsed?: number;
  outOfTime?: true;
}

/** The request is to be made again, at no cost to its row. */
export interface Again extends Pick<Reply, "status" | "retryAfter" | "quota"> {
  kind: "again";
  reason: Extract<RepeatReason, "unsent" | "local" | "lost" | "handling" | "stale" | "malformed" | "afresh">;
  message?: string;
}

export interface Redirect extends Reply {
  kind: "redirect";
  location: string;
  cookies: string[];
}

/** One that can end a fetch. */
export type FinalOutcome =
  | Stored
  | Unplaced
  | Failed
  | (Reply & { kind: "unchanged" })
  /** Of a `small` fetch: its bytes as latin1, and whether there were more. */
  | (Reply & { kind: "body"; text: string; isCut: boolean });

export type Outcome = FinalOutcome | Redirect | Again;

/** `served` is the time that the server took, without any wait for our own threads. */
export type TimedOutcome = Outcome & { served?: number | undefined; timing?: Timing | undefined };

export const again = (reason: Again["reason"]): Again => ({ kind: "again", reason });

export const failure = (error: ErrorCode, message: string, more?: Partial<Failed>): Failed => ({
  kind: "failed",
  error,
  message,
  ...more,
});

export const isTemporaryFailure = (failed: Pick<Failed, "error" | "status" | "temporary">): boolean =>
  failed.temporary ?? isTemporary(failed.error, failed.status);

export const hasFile = (outcome: Outcome): outcome is Stored | Unplaced =>
  outcome.kind === "stored" || outcome.kind === "unplaced";
