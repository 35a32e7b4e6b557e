/** What passes between admission, on the frontier's thread, and the producer, on the main thread. */
import type { Problem } from "../model/errors.js";
import type { Fetch } from "../model/fetch.js";
import type { HostState } from "../model/host.js";
import type { NewResult } from "../model/result.js";

/** More fetches for an active host. */
export interface Refill {
  host: number;
  fetches: Fetch[];
  /** Its rows that are still in the frontier. */
  left: number;
  /** What its robots.txt asks for. */
  crawlDelay: number;
  /** With `--min-delay`: the delay that would let it end with the rest of the run. */
  needed?: number;
  /** With the first refill of a host's stay. */
  first?: { name: string; state: HostState };
}

/** To be obeyed in this order. A host is dropped only when all its fetches are back, which a recall asks for. */
export interface Supply {
  drops: number[];
  refills: Refill[];
  recalls: number[];
  /** The fetches that the whole run has left. */
  runLeft?: number;
}

/** A fetch that comes back to wait in the frontier, until `due` if that is not 0. */
export interface Return {
  host: number;
  fetch: Fetch;
  due: number;
}

export interface News {
  states: [host: number, state: HostState][];
  results: NewResult[];
  returns: Return[];
  /** The homes of fetches that have stopped waiting elsewhere. */
  arrivals: number[];
  /** Fetches whose 403 has turned out to be a block. */
  blocks: { fetches: number[]; problem: Problem }[];
}
