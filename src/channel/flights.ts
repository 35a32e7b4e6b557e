/** A channel's requests under way: what their start, their writing and their end do to the records. */
import assert from "node:assert/strict";
import { originOf } from "../model/urls.js";
import type { Order, Outcome, Request } from "../pool/messages.js";
import type { Host } from "./address.js";
import { dueAt, learn } from "./host-rules.js";
import type { Lanes } from "./lanes.js";

export interface Rules {
  /** c, of N. */
  channel: number;
  /** K. */
  workers: number;
  lanes: number;
  ipDelay: number;
  retryWait: number;
  /** Whose turn it is among equal workers. Channels that share threads share it, so that few files spread evenly. */
  rotation?: { turn: number };
}

export interface Flight {
  host: Host;
  order: Order;
  startedAt: number;
  generation: number;
  suspect: boolean;
  written: boolean;
}

/** An answer within this time is quick: the trip to the channel and back is a real part of it. */
const QUICK = 50;

/** The weight of one request in a running mean. */
const SMOOTHING = 0.2;

/** Channels share threads, so no two of them may give out the same ticket. */
let tickets = 0;

export class Flights {
  readonly #rules: Rules;
  readonly #lanes: Lanes;
  readonly #flights = new Map<number, Flight>();
  /** The first guess for an address that has not answered yet. */
  latency = 100;

  constructor(rules: Rules, lanes: Lanes) {
    this.#rules = rules;
    this.#lanes = lanes;
  }

  get(ticket: number): Flight | undefined {
    return this.#flights.get(ticket);
  }

  start(host: Host, worker: number, now: number): Order {
    const { address, state } = host;
    const { channel, workers, ipDelay } = this.#rules;
    const task = host.tasks.shift() as Request;
    const order: Order = { ticket: ++tickets, worker: channel * workers + worker, address: address.name, task };
    assert(now >= dueAt(state, host.delay) && host.unwritten === 0, "the host's delay holds");
    assert(
      now >= address.writtenAt + ipDelay && (ipDelay === 0 || address.unwritten === 0),
      "the address's delay holds",
    );

    if (host.pace > 0 || ipDelay > 0) {
      order.paced = true;
      host.unwritten++;
      address.unwritten++;
    }
    host.flying++;
    host.setRows(Math.max(host.rows - 1, 0));
    if (state.sloppy > 0) {
      order.sloppy = true;
      state.sloppy--;
    }
    if (host.rows === 0) order.last = true;
    this.#lanes.take(worker, address, address.suspect);
    assert(address.busy <= address.cap, "the cap holds");
    state.peak = Math.max(state.peak, address.busy);
    const slot = address.slots[worker];
    if (slot) slot.origin = originOf(task.url);
    const { generation } = host;
    const { suspect } = address;
    this.#flights.set(order.ticket, { host, order, startedAt: now, generation, suspect, written: false });
    return order;
  }

  /** Starts the cooldowns from `at`. Where that is 0, nothing was sent. */
  written(flight: Flight, at: number): void {
    if (flight.written) return;
    const { state, address } = flight.host;
    flight.written = true;
    if (flight.order.paced) {
      flight.host.unwritten--;
      address.unwritten--;
    }
    if (at === 0) return;
    if (state.writtenAt > 0) {
      const gap = Math.abs(at - state.writtenAt);
      state.leastGap = state.leastGap < 0 ? gap : Math.min(state.leastGap, gap);
    }
    state.requests++;
    state.writtenAt = Math.max(state.writtenAt, at);
    address.writtenAt = Math.max(address.writtenAt, at);
  }

  end(flight: Flight, writtenAt: number, outcome: Outcome, now: number): void {
    const { host, order } = flight;
    const { address, state, delay } = host;
    const { workers, retryWait } = this.#rules;
    const unsent = outcome.kind === "again" && outcome.reason === "unsent";
    // Where the moment is unknown, as after a failed connect or a dead thread, a full cooldown starts now.
    this.written(flight, unsent ? 0 : writtenAt || now);
    this.#flights.delete(order.ticket);
    this.#lanes.release(order.worker % workers, address, flight.suspect);
    host.flying--;

    const fresh = flight.generation === host.generation;
    if (learn(state, { task: order.task, outcome, fresh, delay, retryWait, now })) host.generation++;
    if (outcome.kind === "again") return;
    const took = now - (writtenAt || flight.startedAt);
    state.busy += took;
    address.suspect = state.silent;
    address.latency += (took - address.latency) * SMOOTHING;
    if (!state.silent) this.latency += (took - this.latency) * SMOOTHING;
    host.streak = outcome.kind === "file" && took < QUICK ? host.streak + 1 : 0;
  }
}
