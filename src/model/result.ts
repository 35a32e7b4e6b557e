import type { ErrorCode } from "./errors.js";

export const STATUSES = ["ok", "failed", "skipped", "invalid", "pending"] as const;

export type Status = (typeof STATUSES)[number];

/** What became of one row. A field that does not apply is null. */
export interface Result {
  /** From 1, in order of first appearance in the folder's lists. */
  row: number;
  /** As the list has it, trimmed, with any password masked. */
  url: string;
  status: Status;
  error: ErrorCode | null;
  message: string | null;
  http_status: number | null;
  content_type: string | null;
  final_url: string | null;
  ip: string | null;
  etag: string | null;
  /** ISO 8601, in UTC. */
  last_modified: string | null;
  fetched_at: string | null;
  /** Relative to the output folder, with `/`. */
  path: string | null;
  bytes: number | null;
  sha256: string | null;
  /** Its name inside the archive at `path`. */
  member: string | null;
  /** Tries in the run that ended the row. */
  attempts: number | null;
  /** The last worker, such as `2-0`. */
  worker: string | null;
  /** The row's other columns, and what a handler has added. An integer beyond 2^53 is a bigint. */
  meta: Record<string, unknown> | null;
}

/** In the order of a manifest. */
export const FIELDS = {
  row: "integer",
  url: "text",
  status: "text",
  error: "text",
  message: "text",
  http_status: "integer",
  content_type: "text",
  final_url: "text",
  ip: "text",
  etag: "text",
  last_modified: "text",
  fetched_at: "text",
  path: "text",
  bytes: "integer",
  sha256: "text",
  member: "text",
  attempts: "integer",
  worker: "text",
  meta: "object",
} as const satisfies Record<keyof Result, string>;
