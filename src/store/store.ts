/** A store has two halves: one on each worker's thread, which puts files in their place, and one on the frontier's. */

import type { Outcome, Reply } from "../model/outcome.js";
import { proxyResolves } from "../model/proxy.js";
import { type Request, workerName } from "../model/request.js";
import { DETAIL, type Details, detailsOf, type NewResult } from "../model/result.js";
import type { OpenArchive } from "./archives/reservations.js";
import type { Body } from "./body.js";
import type { OnDelivered } from "./upload/deliveries.js";
import type { Parcel, WriterEvent } from "./writers.js";

/** A download that has passed its checks. */
export interface WholeFile {
  request: Request;
  reply: Reply;
  /** The answer's header fields, unless it came by FTP. */
  fields?: Map<string, string[]> | undefined;
  /** The type of the body as it is now. */
  storedType?: string | undefined;
  body: Body;
  sha256: string;
  /** What a handler has added, as JSON. */
  meta?: string | undefined;
  /** The name that the server suggests, where that counts. */
  suggestedName?: string | undefined;
  /** The extension that the first bytes tell. */
  extension(): Promise<string | undefined>;
  /** To be asked just before anything is stored. If not, the request has ended some other way. */
  mayGoOn(): boolean;
}

export interface Store {
  /** The caller discards the body afterwards, unless the outcome is `unplaced`. */
  put(file: WholeFile): Promise<Outcome | undefined>;
  close(): void;
}

/** A row that has had a file keeps its name. */
export const newNameOf = ({ request, suggestedName }: WholeFile): string | undefined =>
  request.options.previous?.sha256 ? undefined : suggestedName;

export function fileDetails(
  { request, reply, sha256, meta }: Pick<WholeFile, "request" | "reply" | "sha256" | "meta">,
  perIp: number,
  member?: string,
): Details {
  const { url, address, worker, options } = request;
  const circumstances = {
    finalUrl: options.source && url,
    ip: proxyResolves(options.proxy) ? undefined : address,
    answered: true,
    attempts: (options.attempts ?? 0) + 1,
    worker: workerName(worker, perIp),
  };
  const details = detailsOf(reply, circumstances, { sha256, member, meta });
  if (options.previous?.whole) details[DETAIL.refreshed] = options.previous.sha256 === sha256 ? "unchanged" : "changed";
  return details;
}

/** The frontier's half. It sees each result that has a file, and records it once the file is safe in its place. */
export interface Placer {
  /** Results that wait for work of its own. */
  readonly waiting: number;
  /** Samples that are fetched, and wait on their holders for an archive. */
  readonly held?: number;
  /** Deals with what earlier runs have left. */
  recover(): void;
  add(result: NewResult): void;
  hear?(event: WriterEvent): void;
  /** No more rows will come, and so many fetches have no recorded result. */
  fetchesLeft?(count: number): void;
  /** Just before, and just after, each commit. */
  save?(): void;
  committed?(): void;
  /** No more results will come in this run: it gives what it has filled its final form. */
  seal?(): Promise<void>;
  /** After that, if every row has its result. */
  finish?(): Promise<void>;
  close(): Promise<void>;
}

/** Where a sample's content starts, in the archive of this number. */
export type SamplePlace = [archive: number, position: number];

export interface PlacerHooks {
  /** A sample has a `place`. */
  record(result: NewResult, place?: SamplePlace): void;
  /** The result's file is lost. */
  refetch(result: NewResult): void;
  assign(writer: string, archive: OpenArchive): void;
  /** Has a holder upload this, which takes at most so many bytes. */
  deliver(holder: string, parcel: Parcel, bytes: number, done: OnDelivered): void;
  /** It throws unless all that was recorded is on disk now. */
  commit(): void;
  /** With `--upload`. It settles once more may be put on the disk, or once all that is finished has left it. */
  uploads?: { hasRoom(): Promise<void>; idle(): Promise<void> } | undefined;
  /** Has the frontier take a turn, after work that the placer did in its own time. */
  changed(): void;
  warn(text: string): void;
  fail(error: unknown): void;
}
