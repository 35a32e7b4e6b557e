/** A request: what one worker sends to one address, once. */

import type { Fetch } from "./fetch.js";
import type { Box } from "./images.js";
import type { Checksum } from "./row.js";

/** A file that several requests write. Its `table` is shared memory, so this stays on one machine. */
export interface Share {
  /** Relative to DIR. */
  file: string;
  total: number;
  validator: string;
  etag: string | undefined;
  table: SharedArrayBuffer;
}

/** What few requests have. */
export interface RequestOptions extends Pick<Fetch, "previous" | "meta" | "listed" | "resume" | "exclusive"> {
  /** The fetch's own URL, where the request is for a hop or a mirror. */
  source?: string;
  /** From the row. With a `name`, the server's suggestion does not count. */
  name?: string;
  /** The name has blanks, as a template leaves them. */
  blanks?: true;
  checksum?: Checksum;
  caption?: string;
  boxes?: Box[];
  /** Lower-case names. */
  headers?: Record<string, string>;
  /** From netrc, percent-encoded. It stays out of the URL, which is stored and shown. */
  login?: [user: string, password: string];
  proxy?: string | undefined;
  insecure?: true;
  /** Intermediate certificates that lead to a trusted root, as PEM. */
  intermediates?: string | undefined;
  /** Of a piece. */
  share?: Share;
  /** What was on disk has turned out to be of no use. */
  afresh?: true;
  /** With `--opt-outs`, for a conditional request: a 304 can bring a reservation too. */
  optOuts?: true;
  /** It goes ahead of its host's queue. */
  urgent?: true;
  /** The fetch's earlier attempts, and the milliseconds that they took. */
  attempts?: number;
  elapsed?: number;
}

export interface Request {
  id: number;
  /** A channel makes the last two itself. A probe only asks for the status, and a piece for a range of another's file. */
  kind: Fetch["kind"] | "probe" | "piece";
  /** The id of its fetch. */
  fetch: number;
  url: string;
  path: string | undefined;
  options: RequestOptions;

  // The channel sets the rest as it starts the request.

  /** `c·K + k`. */
  worker: number;
  address: string;
  /** A cooldown starts when it is written, so the channel must hear of that at once. */
  paced: boolean;
  /** Its host may earn a shorter delay, so the channel wants its `timing`. */
  timed: boolean;
  /** The host's answers need the lenient parser. */
  lenient: boolean;
  /** Its host sets the finishing time, so it waits behind no other work. */
  critical: boolean;
}

export const NO_OPTIONS: RequestOptions = Object.freeze({});

export function newRequest(
  id: number,
  { kind, id: fetch, path }: { kind: Request["kind"]; id: number; path?: string | undefined },
  url: string,
  options = NO_OPTIONS,
): Request {
  return {
    id,
    kind,
    fetch,
    url,
    path,
    options,
    worker: -1,
    address: "",
    paced: false,
    timed: false,
    lenient: false,
    critical: false,
  };
}

/** `c-k`, from `c·K + k`. */
export function workerName(worker: number, perIp: number): string {
  return `${Math.floor(worker / perIp)}-${worker % perIp}`;
}
