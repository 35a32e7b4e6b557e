/**
 * What passes between the frontier and a writer, which is a machine that stores files. One that shares DIR writes there itself.
 * One with a disk of its own is a *holder*: it keeps each file until the frontier has given that its place, and then uploads it.
 */
import type { Archive } from "./archives/archive.js";
import type { OpenArchive } from "./archives/reservations.js";
import type { Destination } from "./upload/destination.js";

/** In milliseconds. A holder publishes only this long after it sent a report that `get` has confirmed. */
export const PUBLISHING_LEASE = 5000;

/** What a holder is to upload. Its files and samples are known by the ids of their fetches. */
export type Parcel =
  | { kind: "file"; fetch: number; path: string; contentType: string | undefined }
  | { kind: "archive"; fetches: number[]; path: string }
  /** Its receipt shows that the holder is still there. */
  | { kind: "ping" };

export type Delivery = Parcel & { id: number; to: Pick<Destination, "url" | "owner" | "obeys"> };

/** `last` tells a holder that has stopped that it has all its deliveries. */
export type WriterOrder = { kind: "fill"; archive: OpenArchive } | Delivery | { kind: "last" };

/** The delivery is in the bucket. For an archive, `positions` are those of its samples' content. */
export interface Receipt {
  id: number;
  archive?: Pick<Archive, "length" | "began" | "description"> & { positions: number[] };
}

export type WriterEvent = { writer: string } /** It needs an archive, having `used` its last one up to a length. */ & (
  | { kind: "needs"; used: Pick<Archive, "file" | "length"> | undefined }
  | { kind: "delivered"; receipts: Receipt[] }
  /** A holder fetches no more, and will upload what it has. */
  | { kind: "stopped" }
  | { kind: "gone" }
);
