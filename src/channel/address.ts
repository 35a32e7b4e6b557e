/** A channel's records of an address and of the hosts on it. */

import { originOf } from "../model/urls.js";
import type { Order, Outcome, Request } from "../pool/messages.js";
import { Heap, Ranked } from "../runtime/heap.js";
import { type HostState, paceOf } from "./host-rules.js";

/** One worker's line to an address. The worker makes the requests on it one after the other. */
export interface Slot {
  /** Orders given and not yet ended. */
  orders: number;
  /** The origin of the last order, to which the worker may still have a connection. */
  origin: string;
}

export class Address extends Ranked {
  readonly hosts = new Set<Host>();
  /** The hosts that could start a request now, by time left. */
  readonly due = new Heap<Host>();
  readonly slots: Slot[];
  /** Slots with an order. */
  busy = 0;
  /** Paced requests that are not yet written. */
  unwritten = 0;
  writtenAt = 0;
  /** Its last request timed out. */
  suspect = false;
  /** Rows left on all its hosts. */
  rows = 0;

  constructor(
    readonly name: string,
    public cap: number,
    /** A running mean of the time that a request takes. */
    public latency: number,
  ) {
    super();
    this.slots = Array.from({ length: cap }, () => ({ orders: 0, origin: "" }));
  }

  timeLeft(ipDelay: number): number {
    return this.rows * Math.max(ipDelay, this.latency / this.cap);
  }
}

export class Host extends Ranked {
  /** Urgent ones first. */
  tasks: Request[] = [];
  delay = 0;
  cap = Infinity;
  /** Its rows in the frontier and in `tasks`. */
  rows = 0;
  /** Requests that started while it had a pace and are not yet written. */
  unwritten = 0;
  flying = 0;
  /** Counts its setbacks. */
  generation = 0;
  /** Its answers in a row that were quick and good. */
  streak = 0;
  /** Nothing but a probe starts. The 403 that led to it is reported after it, which keeps the host here till then. */
  probing: { order: Order; outcome: Outcome } | undefined;

  constructor(
    readonly name: string,
    readonly address: Address,
    readonly state: HostState,
  ) {
    super();
  }

  get pace(): number {
    return paceOf(this.state, this.delay);
  }

  get timeLeft(): number {
    return this.rows * Math.max(this.pace, this.address.latency / this.address.cap);
  }

  get nextOrigin(): string {
    return originOf((this.tasks[0] as Request).url);
  }

  /** With no pace every slot is in use, so tasks of one origin go together: a change of origin costs a connection. */
  enqueue(tasks: Request[]): void {
    for (const task of this.pace > 0 ? tasks : byOrigin(tasks)) {
      const ahead = task.urgent ? this.tasks.findIndex(({ urgent }) => !urgent) : -1;
      if (ahead < 0) this.tasks.push(task);
      else this.tasks.splice(ahead, 0, task);
    }
  }

  setRows(rows: number): void {
    this.address.rows += rows - this.rows;
    this.rows = rows;
  }
}

function byOrigin(tasks: Request[]): Request[] {
  const groups = new Map<string, Request[]>();
  for (const task of tasks) {
    const origin = originOf(task.url);
    const group = groups.get(origin);
    if (group) group.push(task);
    else groups.set(origin, [task]);
  }
  return groups.size > 1 ? [...groups.values()].flat() : tasks;
}
