/** A result: what became of a row. It is stored in a compact form, and shown in a full one. */

import { parseDate } from "./dates.js";
import type { ErrorCode } from "./errors.js";
import type { Fetch } from "./fetch.js";
import { parseJson, withinDepth } from "./json.js";
import type { FinalOutcome, Reply } from "./outcome.js";
import { masked } from "./urls.js";

export const STATUSES = ["ok", "failed", "skipped", "invalid", "pending"] as const;

export type Status = (typeof STATUSES)[number];

/** A field that does not apply is null. */
export interface ResultFields {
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
  /** What the last refresh found. After `gone` (a 404 or 410) or an error's code, the old file stays. */
  refreshed?: Refreshed | null;
  /** Of its response record in the WARC file at `path`, which is a gzip member of its own. */
  offset?: number | null;
  length?: number | null;
}

export type Refreshed = "unchanged" | "changed" | "gone" | ErrorCode;

export type RefreshCounts = Record<"unchanged" | "changed" | "gone" | "failed", number>;

/** What a run has done to the rows that its folder had. */
export interface FolderChanges {
  /** With `sync`. A row that is listed again counts as added. `deleted` counts files. */
  synced?: { added: number; changed: number; dropped: number; deleted: number };
  /** Without `sync`: the rows that were added although the folder had their URL or their name. */
  repeated?: number;
  /** Over all runs of a refresh that this one has finished. */
  refreshed?: RefreshCounts;
}

export interface OkResult extends ResultFields {
  status: "ok";
  path: string;
  bytes: number;
  sha256: string;
}

interface OtherResult extends ResultFields {
  status: Exclude<Status, "ok">;
}

/** It narrows on `status`. */
export type Result = OkResult | OtherResult;

/** The part of a result that nothing is looked up by. It is one JSON text, since SQLite's cost is by the value. */
export type Details = [
  httpStatus: number | null,
  contentType: string | null,
  /** Null where it is the fetch's own. */
  finalUrl: string | null,
  ip: string | null,
  etag: string | null,
  lastModified: string | null,
  fetchedAt: number | null,
  sha256: string | null,
  member: string | null,
  attempts: number,
  worker: string | null,
  /** What a handler has added, as JSON. */
  meta: string | null,
  refreshed?: Refreshed,
  /** The joiner that fetched the file has uploaded it, so it was never in DIR. */
  isDelivered?: true,
  /** Of a sample's content, where that is not the file as it is. */
  length?: number,
];

/** Places in `Details`. */
export const DETAIL = {
  httpStatus: 0,
  contentType: 1,
  etag: 4,
  lastModified: 5,
  fetchedAt: 6,
  sha256: 7,
  attempts: 9,
  worker: 10,
  meta: 11,
  refreshed: 12,
  isDelivered: 13,
  length: 14,
} as const;

export interface Circumstances {
  /** Where it differs from the fetch's URL. */
  finalUrl?: string | undefined;
  ip?: string | undefined;
  answered: boolean;
  attempts: number;
  worker?: string | undefined;
}

export function detailsOf(
  { status, contentType, etag, lastModified }: Reply,
  { finalUrl, ip, answered, attempts, worker }: Circumstances,
  file: { sha256?: string; member?: string | undefined; meta?: string | undefined } = {},
): Details {
  return [
    status ?? null,
    contentType ?? null,
    finalUrl ? masked(finalUrl) : null,
    ip ?? null,
    etag ?? null,
    lastModified ?? null,
    answered ? Date.now() : null,
    file.sha256 ?? null,
    file.member ?? null,
    attempts,
    worker ?? null,
    file.meta ?? null,
  ];
}

/** A fetch's result on its way into the frontier. */
export interface NewResult extends Pick<Fetch, "kind" | "id" | "sourceHost" | "ticket"> {
  /** The host that it was handed out for, which after a redirect is not its source host. */
  host: number;
  /** -1 if no worker had it. */
  worker: number;
  outcome: FinalOutcome;
  details: string;
  /** The fetch had a `previous` file. */
  replaces: boolean;
}

export function newResult(
  fetch: Fetch,
  host: number,
  worker: number,
  outcome: FinalOutcome,
  details: string,
): NewResult {
  const { kind, id, sourceHost, ticket, previous } = fetch;
  return { kind, id, sourceHost, ticket, host, worker, outcome, details, replaces: previous !== undefined };
}

/** What the frontier has of a row. `target` is the URL to fetch, and `meta` is JSON. */
export interface RowFacts
  extends Pick<ResultFields, "row" | "url" | "status" | "error" | "message" | "path" | "bytes"> {
  target: string;
  meta: string | null;
  /** Of a sample's content in its archive. */
  position: number | null;
}

const iso = (moment: number): string | null => (Number.isNaN(moment) ? null : new Date(moment).toISOString());

/** A stored `meta` can be of any depth: an invalid row's, a handler's, or one from version 0.1. */
export function mergedMeta(own: string | null, added: string | null): Result["meta"] {
  if (!own && !added) return null;
  const [first, second] = [own, added].map((json) => (json ? (parseJson(withinDepth(json)) as Result["meta"]) : null));
  return second ? { ...first, ...second } : (first ?? null);
}

export function toResult(facts: RowFacts, details: Details | null): Result {
  const [httpStatus, contentType, finalUrl, ip, etag, modified, fetchedAt, sha256, member, attempts, worker, added] =
    details ?? [];
  const length = (facts.bytes !== null && details?.[DETAIL.length]) || null;
  return {
    row: facts.row,
    url: facts.url,
    status: facts.status,
    error: facts.error,
    message: facts.message,
    http_status: httpStatus ?? null,
    content_type: contentType ?? null,
    final_url: finalUrl ?? (fetchedAt ? masked(facts.target) : null),
    ip: ip ?? null,
    etag: etag ?? null,
    last_modified: modified ? iso(parseDate(modified)) : null,
    fetched_at: fetchedAt ? iso(fetchedAt) : null,
    path: facts.path,
    bytes: facts.bytes,
    sha256: sha256 ?? null,
    member: member ?? null,
    attempts: attempts ?? null,
    worker: worker ?? null,
    meta: mergedMeta(facts.meta, added ?? null),
    refreshed: details?.[DETAIL.refreshed] ?? null,
    offset: length && facts.position,
    length,
  } satisfies ResultFields as Result;
}

export type Counts = Record<Status, number>;

export interface Totals extends Counts {
  /** Of the files of all `ok` rows. */
  bytes: number;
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
  refreshed: "text",
  offset: "integer",
  length: "integer",
} as const satisfies Record<keyof Result, string>;
