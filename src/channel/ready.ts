/**
 * The addresses that could start a request now, and which goes next. That matters only where lanes or CPU are short. Then
 * hosts that set the finishing time go first. After them come those that have a connection, so that they finish while it is
 * open, and a further host is begun only with a lane that they leave free.
 */
import { Heap } from "../runtime/heap.js";
import type { Address } from "./address.js";
import type { LaneCounts } from "./lanes.js";

const better = (one: Address | undefined, other: Address | undefined): Address | undefined =>
  other && (!one || other.rank < one.rank) ? other : one;

export class ReadyAddresses {
  readonly #lanes: LaneCounts;
  /** By the worker that has the connection. */
  readonly #connected: Heap<Address>[];
  readonly #unconnected = new Heap<Address>();
  readonly #timedOut = new Heap<Address>();

  constructor(lanes: LaneCounts, workers: number) {
    this.#lanes = lanes;
    this.#connected = Array.from({ length: workers }, () => new Heap<Address>());
  }

  /** Addresses that have timed out do not count. */
  get isEmpty(): boolean {
    return this.#unconnected.size === 0 && this.#connected.every(({ size }) => size === 0);
  }

  put(address: Address, timeLeft: number): void {
    const heap = address.timedOut ? this.#timedOut : this.#connected[this.#lanes.connectedWorker(address)];
    (heap ?? this.#unconnected).put(address, -timeLeft);
  }

  /** An address with `critical` time left, or more, sets the finishing time. */
  next(critical: number): Address | undefined {
    const lanes = this.#lanes;
    if (!lanes.free) return undefined;
    let connected: Address | undefined;
    let onFullWorker: Address | undefined;
    for (const [worker, { first }] of this.#connected.entries()) {
      if (lanes.hasRoom(worker)) connected = better(connected, first);
      else onFullWorker = better(onFullWorker, first);
    }
    let other = better(this.#unconnected.first, lanes.freeForTimedOut ? this.#timedOut.first : undefined);
    if (!lanes.areMany) other = better(other, onFullWorker);
    return other && -other.rank >= critical ? better(connected, other) : (connected ?? other ?? onFullWorker);
  }
}
