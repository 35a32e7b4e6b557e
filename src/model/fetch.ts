/** A fetch: one file on its way to a result, over any number of requests. */
import type { Repeats } from "./repeats.js";
import type { RowOptions } from "./row.js";

/** What is at the fetch's path and may be replaced. The frontier decides this as it queues the fetch, and nobody else. */
export interface Previous {
  /** Of the file that the row has stored. Only a file with this hash may be replaced. */
  sha256?: string;
  /** The file is believed whole, so the request is conditional and a failure keeps it. */
  whole?: true;
  etag?: string | undefined;
  lastModified?: string | undefined;
  /** The row's result, which holds again if the file turns out to have the row's new checksum. */
  result?: { bytes: number; details: string };
  /** `verify` has found other bytes, so the file may be one that the user has edited. It is never deleted. */
  isDamaged?: true;
  /** The row was unlisted for a while. If the file is still the same, that is its result. */
  isCurrent?: true;
  /** In place of a hash: a file of the user's that `--existing` gives up. With `check` it may be taken or continued. */
  existing?: "check" | "replace";
}

export interface Fetch {
  /** The run fetches the last two for itself. A `small` body, such as a robots.txt, comes back in its outcome. */
  kind: "file" | "list" | "small";
  /** For a file, the number of its first row. Any other has a negative one, which stays the same for a list. */
  id: number;
  /** The host of its own URL, and its place in that host's queue. */
  sourceHost: number;
  ticket: number;
  url: string;
  /** Where the file goes under DIR. A sample of an archive has none. */
  path?: string | undefined;
  options?: RowOptions;
  previous?: Previous;
  /** For a handler or an archive: the row's other columns as JSON, and its URL where the list has another spelling. */
  meta?: string | undefined;
  listed?: string;
  /** A server has named its URL, so it gets no credentials, and no more trust than that server has. */
  anonymous?: true;

  // The rest is what its requests so far have left.

  /** There may be a part of the file on disk. */
  resume?: true;
  /** An earlier part, or its pieces, did not fit. From then on the file is not split, and no file of the user's is continued. */
  afresh?: true;
  /** Its handler may have killed a thread, so it runs with no other beside it. */
  exclusive?: true;
  /** Which of its mirrors is being tried, from 1, and whether one has failed for now rather than for good. */
  mirror?: number;
  retryMirrors?: boolean;
  /** The redirect to follow next, how many there were, and whether a public address sent one. */
  hop?: string | undefined;
  hops?: number;
  fromPublic?: boolean;
  /** When the last redirect came, on the main thread's clock. */
  redirectedAt?: number;
  /** Attempts in all, those that count against `--retries`, and the milliseconds that they took. */
  attempts?: number;
  retries?: number;
  elapsed?: number;
  /** The requests that were made again at no cost. */
  repeats?: Repeats;
  /** When the token of its last request was obtained, and when a server first refused it a token, on the main thread's clock. */
  tokenFrom?: number | undefined;
  refusedAt?: number | undefined;
  /** Where the certificate is that the server of its next URL leaves out. */
  issuerUrl?: string | undefined;
  /** It waits for another host, and counts in its source host's `elsewhere`. */
  holdsSourceBack?: boolean;
}

/** What the run asks for when it fetches something for itself. */
export type OwnFetch = Omit<Fetch, "id" | "sourceHost" | "ticket"> & { id?: number };

/** Where the fetch's present attempt began. */
export const startOf = ({ mirror, options, url }: Fetch): string => (mirror && options?.mirrors?.[mirror - 1]) || url;

export const nextUrlOf = (fetch: Fetch): string => fetch.hop ?? startOf(fetch);
