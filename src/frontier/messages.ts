/** Everything that passes between the frontier's thread and the main thread. */
import type { HostState } from "../channel/host-rules.js";
import type { RowRequest, Source } from "../lists/index.js";
import type { RowOptions } from "../lists/row.js";
import type { PlainError, Problem } from "../model/errors.js";
import type { Outcome, Previous } from "../pool/messages.js";
import type { Remembered, Settings } from "../settings/settings.js";
import type { Totals } from "./tables/results.js";

/** A fetch on its way to a result, with all that its next request needs. */
export interface Fetch {
  /** The number of the fetch's first row. The fetch of a robots.txt has a negative one. */
  id: number;
  /** The host of its own URL, and its place in that host's queue. */
  home: number;
  ticket: number;
  url: string;
  path?: string;
  wishes?: RowOptions;
  previous?: Previous;
  meta?: string;
  resume?: true;
  alone?: true;
  /** Which of its mirrors is being tried, from 1. */
  mirror?: number;
  /** One of its mirrors has failed for now rather than for good. */
  hopeful?: boolean;
  /** The redirect to follow next, how many there were, and whether a public address sent one. */
  hop?: string | undefined;
  hops?: number;
  fromPublic?: boolean;
  attempts?: number;
  /** Attempts that count against `--retries`. */
  spent?: number;
  /** The milliseconds that they have all taken. */
  elapsed?: number;
  /** Its home counts it among the rows that wait elsewhere. */
  away?: boolean;
}

export const isRobots = (job: { id: number }): boolean => job.id < 0;

/** Where the job's present attempt began. */
export const startOf = (job: Fetch): string => (job.mirror && job.wishes?.mirrors?.[job.mirror - 1]) || job.url;

export const nextUrlOf = (job: Fetch): string => job.hop ?? startOf(job);

/** What DNS said of a host. The first address is the pinned one. */
export interface Pin {
  addresses: string[];
  expires: number;
  problem?: Problem;
}

export interface Delivery {
  host: number;
  /** With the first delivery of a host's stay. */
  opening?: { name: string; state: HostState; pin: Pin | undefined };
  crawlDelay: number;
  jobs: Fetch[];
  left: number;
}

/** To be obeyed in this order. A host is dropped only when all its jobs are back. */
export interface Supply {
  drops: number[];
  deliveries: Delivery[];
  recalls: number[];
}

/** The end of a job. `host` is the one that it was delivered for. */
export interface Conclusion extends Pick<Fetch, "id" | "home" | "ticket"> {
  host: number;
  attempts: number;
  /** -1 if no worker had it. */
  worker: number;
  ip: string | undefined;
  /** Where it differs from the row's URL. */
  finalUrl?: string;
  outcome: Exclude<Outcome, { kind: "again" | "redirect" }>;
}

/** A job that comes back to wait in the frontier, until `due` if that is not 0. */
export interface Return {
  host: number;
  job: Fetch;
  due: number;
}

export interface News {
  /** Wall time. */
  at: number;
  hosts: { host: number; state: HostState; pin: Pin | undefined }[];
  conclusions: Conclusion[];
  returns: Return[];
  /** The homes of jobs that have stopped waiting elsewhere. */
  arrivals: number[];
  /** Fetches whose 403 has turned out to be a block. */
  blocks: { fetches: number[]; problem: Problem }[];
}

export interface FrontierStart {
  settings: Settings;
  remember: Remembered;
  sources: Source[];
  /** It has no lists of its own, and finishes those of earlier runs. */
  goingOn: boolean;
  /** It takes rows until it is told `end`. */
  open: boolean;
}

export type ToFrontier =
  | { kind: "news"; news: News }
  | { kind: "requests"; requests: (string | RowRequest)[] }
  | { kind: "end" }
  /** No new row starts while the reader of results is far behind. */
  | { kind: "hold"; hold: boolean }
  | { kind: "stop" };

/** A host or an address, and the time that its rows need, in milliseconds. */
export interface Load {
  kind: "host" | "address";
  name: string;
  rows: number;
  time: number;
  /** For a host: the gap that is kept, and whether the host asked for it. */
  pace: number;
  cause: "delay" | "server" | "cap" | "ip-delay";
}

export interface Forecast {
  /** The loads with the most time left, the longest first. */
  slowest: Load[];
  /** Every row of the lists is known. */
  complete: boolean;
  /** Fetches still to be made. */
  fetches: number;
  /** How many of them belong to hosts that are in memory. */
  residentRows: number;
  /** In the whole folder. */
  hosts: number;
}

export type FromFrontier =
  /** `lastResult` is the sequence number of the last result that is on disk. */
  | { kind: "opened" | "saved"; totals: Totals; lastResult: number }
  | { kind: "supply"; supply: Supply }
  | { kind: "firstHost"; host: string }
  | { kind: "taken"; requests: number }
  | { kind: "forecast"; forecast: Forecast }
  | { kind: "note" | "warning"; text: string }
  /** Every row has its result. */
  | { kind: "finished" }
  | { kind: "closed" }
  | { kind: "failed"; error: PlainError };
