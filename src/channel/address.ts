/** A channel's records of an address and of the hosts on it. */

import { type HostState, paceOf } from "../model/host.js";
import type { Outcome } from "../model/outcome.js";
import type { Repeats } from "../model/repeats.js";
import type { Request, Share } from "../model/request.js";
import { originOf } from "../model/urls.js";
import { Heap, Ranked } from "../runtime/heap.js";
import type { DelayRange } from "./pace/earned-delay.js";
import type { ServerRoom } from "./pace/server-room.js";
import { QuotaCount } from "./quota.js";

/** One worker's lane to an address. The worker makes the requests on it one after the other. */
export interface Lane {
  /** Requests given and not yet ended. */
  requests: number;
  /** The host and the origin of the last request, to which the worker may still have a connection. */
  host: Host | undefined;
  origin: string;
}

/** Signed targets expire. */
const MOST_WAITING_HOPS = 8;

export class Address extends Ranked {
  readonly hosts = new Set<Host>();
  /** The hosts that could start a request now, by time left. */
  readonly due = new Heap<Host>();
  readonly lanes: Lane[];
  /** Files that could use one more connection, by the id of their first request. The oldest offer comes first. */
  readonly offers = new Map<number, Share>();
  /** Lanes with a request. */
  busy = 0;
  /** Paced requests that are not yet written. */
  unwritten = 0;
  writtenAt = 0;
  /** Its last request timed out. */
  timedOut = false;
  /** Once a host on it may earn a shorter delay. */
  room: ServerRoom | undefined;
  /** Rows left on all its hosts. */
  rows = 0;

  constructor(
    readonly name: string,
    public cap: number,
    /** A running mean of the time that a request takes. */
    public latency: number,
    /** Its channel's count of rows left. */
    readonly total: { rows: number },
  ) {
    super();
    this.lanes = Array.from({ length: cap }, () => ({ requests: 0, host: undefined, origin: "" }));
  }

  /** The host that this worker's lane has served last, if the lane is idle and the host is due. */
  dueHostOn(worker: number): Host | undefined {
    const lane = this.lanes[worker];
    return lane?.requests === 0 && lane.host?.heap === this.due ? lane.host : undefined;
  }

  /** Gives the workers whose lanes have served this host last. */
  forgetLanesOf(host: Host): number[] {
    const workers = [...this.lanes.keys()].filter((worker) => this.lanes[worker]?.host === host);
    for (const worker of workers) (this.lanes[worker] as Lane).host = undefined;
    return workers;
  }

  timeLeft(ipDelay: number): number {
    return this.rows * Math.max(ipDelay, this.latency / this.cap);
  }
}

export class Host extends Ranked {
  /** Urgent ones first. */
  requests: Request[] = [];
  delay = 0;
  /** Where it may earn a shorter one. */
  range: DelayRange | undefined;
  cap = Infinity;
  /** The user has set it to be skipped, so nothing more starts. */
  skip = false;
  /** Its rows in the frontier and in `requests`. */
  rows = 0;
  /** Requests that started while it had a pace and are not yet written. */
  unwritten = 0;
  running = 0;
  readonly quota: QuotaCount;
  /** Counts its setbacks. */
  generation = 0;
  /** Its answers in a row that were quick and good. */
  streak = 0;
  /** Nothing but a probe starts. The 403 that led to it is reported after it, which keeps the host here till then. */
  probing: { request: Request; outcome: Outcome; repeats?: Repeats } | undefined;

  constructor(
    readonly name: string,
    readonly address: Address,
    readonly state: HostState,
  ) {
    super();
    this.quota = new QuotaCount(state.quota);
  }

  get pace(): number {
    return paceOf(this.state, this.delay);
  }

  get timeLeft(): number {
    return this.rows * Math.max(this.pace, this.address.latency / this.address.cap);
  }

  get nextOrigin(): string {
    return originOf((this.requests[0] as Request).url);
  }

  /** With no pace every lane is in use, so requests of one origin go together: a change of origin costs a connection. */
  enqueue(requests: Request[]): void {
    for (const request of this.pace > 0 ? requests : byOrigin(requests)) {
      const ahead = request.options.urgent ? this.requests.findIndex(({ options }) => !options.urgent) : -1;
      if (ahead < 0) this.requests.push(request);
      else this.requests.splice(ahead, 0, request);
    }
  }

  /** Only a probe stays ahead of them. */
  putFirst(requests: Request[]): void {
    this.requests.splice(this.requests[0]?.kind === "probe" ? 1 : 0, 0, ...requests);
  }

  /**
   * Where each row redirects to the host's other origin, as from http to https, an idle lane would have to connect anew
   * for each hop. So while a busy lane has the hop's origin and few hops wait, the idle one goes on with its own.
   */
  keepOrigins(): void {
    if (this.pace > 0 || !this.requests[0]?.options.urgent) return;
    const { lanes } = this.address;
    const { nextOrigin } = this;
    const own = lanes.filter(({ origin }) => origin === nextOrigin);
    if (own.length === 0 || own.some(({ requests }) => requests === 0)) return;
    const idle = lanes.filter(({ requests }) => requests === 0).map(({ origin }) => origin);
    const index = this.requests.slice(0, MOST_WAITING_HOPS).findIndex(({ url }) => idle.includes(originOf(url)));
    if (index > 0) this.requests.unshift(...this.requests.splice(index, 1));
  }

  /** Its address has the lowest of its hosts' caps. */
  setCap(cap: number): void {
    const { address } = this;
    const mayRise = cap > this.cap && this.cap < address.lanes.length;
    this.cap = cap;
    if (mayRise) address.cap = Math.min(address.lanes.length, ...[...address.hosts].map((host) => host.cap));
    else address.cap = Math.min(address.cap, cap);
  }

  setRows(rows: number): void {
    this.address.rows += rows - this.rows;
    this.address.total.rows += rows - this.rows;
    this.rows = rows;
  }
}

function byOrigin(requests: Request[]): Request[] {
  const groups = new Map<string, Request[]>();
  for (const request of requests) {
    const origin = originOf(request.url);
    const group = groups.get(origin);
    if (group) group.push(request);
    else groups.set(origin, [request]);
  }
  return groups.size > 1 ? [...groups.values()].flat() : requests;
}
