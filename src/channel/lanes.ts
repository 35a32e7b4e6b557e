/** The lanes of a channel's K workers, and the choice of a worker for a request. */
import type { Address, Host } from "./address.js";
import type { Rules } from "./running.js";

/** A worker with so many lanes soon has one free again, so a request is better off waiting for it than connecting anew. */
const MANY = 16;

export class LaneCounts {
  readonly #each: number;
  readonly #busy: number[];
  #free: number;
  /** Lanes left for addresses that have timed out: they get half at most. */
  #freeForTimedOut: number;
  readonly #rotation: { turn: number };

  constructor({ workers, lanes: each, rotation = { turn: 0 } }: Rules) {
    this.#rotation = rotation;
    this.#each = each;
    this.#busy = Array<number>(workers).fill(0);
    this.#free = workers * each;
    this.#freeForTimedOut = Math.max(1, Math.floor(this.#free / 2));
  }

  get free(): boolean {
    return this.#free > 0;
  }

  get freeForTimedOut(): boolean {
    return this.#freeForTimedOut > 0;
  }

  get areMany(): boolean {
    return this.#each >= MANY;
  }

  hasRoom(worker: number): boolean {
    return (this.#busy[worker] as number) < this.#each;
  }

  /** The least busy worker that has an idle connection to a host that is due; -1 if there is none. */
  connectedWorker(address: Address): number {
    let [chosen, least] = [-1, Infinity];
    for (let worker = 0; worker < address.cap; worker++) {
      const busy = this.#busy[worker] as number;
      if (busy < least && address.dueHostOn(worker)) [chosen, least] = [worker, busy];
    }
    return chosen;
  }

  /** The worker that has a connection for the host's next request, else the least busy, ties in rotation; -1 if none can. */
  choose(host: Host): number {
    const { nextOrigin } = host;
    const { lanes, cap } = host.address;
    let chosen = -1;
    let least = this.#each;
    const { turn } = this.#rotation;
    for (let step = 0; step < cap; step++) {
      const worker = (turn + step) % cap;
      const lane = lanes[worker];
      const busy = this.#busy[worker] as number;
      if (lane?.requests !== 0 || busy >= this.#each) continue;
      if (lane.origin === nextOrigin) return worker;
      if (busy < least) [chosen, least] = [worker, busy];
    }
    if (chosen >= 0) this.#rotation.turn = chosen + 1;
    return chosen;
  }

  take(worker: number, address: Address, timedOut: boolean): void {
    this.#count(worker, address, timedOut, 1);
  }

  release(worker: number, address: Address, timedOut: boolean): void {
    this.#count(worker, address, timedOut, -1);
  }

  #count(worker: number, address: Address, timedOut: boolean, by: 1 | -1): void {
    const lane = address.lanes[worker];
    if (!lane) throw new RangeError(`there is no worker ${worker}`);
    if (timedOut) this.#freeForTimedOut -= by;
    lane.requests += by;
    // Requests that wait behind another share its lane.
    if (lane.requests !== (by > 0 ? 1 : 0)) return;
    address.busy += by;
    this.#busy[worker] = (this.#busy[worker] as number) + by;
    this.#free -= by;
  }
}
