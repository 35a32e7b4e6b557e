/** A channel's requests under way: what their start, their writing and their end do to the records. */

import assert from "node:assert/strict";
import { dueAt } from "../model/host.js";
import { hasFile, type TimedOutcome } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import { originOf } from "../model/urls.js";
import type { Host, Lane } from "./address.js";
import { applyOutcome } from "./host-rules.js";
import type { LaneCounts } from "./lanes.js";
import { Pacer } from "./pace/pacer.js";

export interface Rules {
  /** c, of N. */
  channel: number;
  /** K. */
  workers: number;
  lanes: number;
  ipDelay: number;
  retryWait: number;
  maxWait: number;
  /** Whose turn it is among equal workers. Channels that share threads share it, so that few files spread evenly. */
  rotation?: { turn: number };
  pacer?: Pacer;
}

export interface Started {
  request: Request;
  host: Host;
  at: number;
  /** Among its host's. */
  number: number;
  /** The host's `generation` and the address's `timedOut` at that moment. */
  generation: number;
  timedOut: boolean;
  written: boolean;
  /** It has given its lane back before its end. */
  freed?: true;
}

/** An answer within this time is quick: the trip to the channel and back is a real part of it. */
const QUICK = 50;

/** The weight of one request in a running mean. */
const SMOOTHING = 0.2;

export class Running {
  readonly pacer: Pacer;
  readonly #rules: Rules;
  readonly #lanes: LaneCounts;
  readonly #started = new Map<number, Started>();
  /** The first guess for an address that has not answered yet. */
  latency = 100;

  constructor(rules: Rules, lanes: LaneCounts) {
    this.pacer = rules.pacer ?? new Pacer();
    this.#rules = rules;
    this.#lanes = lanes;
  }

  get(id: number): Started | undefined {
    return this.#started.get(id);
  }

  /** Starts the host's next request on the channel's k-th worker. */
  start(host: Host, worker: number, now: number): Request {
    const { address, state, generation } = host;
    const { channel, workers, ipDelay } = this.#rules;
    const request = host.requests.shift() as Request;
    assert(now >= dueAt(state, host.delay) && host.unwritten === 0, "the host's delay holds");
    assert(
      now >= address.writtenAt + ipDelay && (ipDelay === 0 || address.unwritten === 0),
      "the address's delay holds",
    );

    host.running++;
    host.setRows(Math.max(host.rows - 1, 0));
    request.worker = channel * workers + worker;
    request.address = address.name;
    request.paced = host.pace > 0 || ipDelay > 0;
    request.timed = host.range !== undefined;
    this.pacer.started(host);
    request.lenient = state.lenient > 0;
    if (request.lenient) state.lenient--;
    if (request.paced) {
      host.unwritten++;
      address.unwritten++;
    }
    this.#lanes.take(worker, address, address.timedOut);
    assert(address.busy <= address.cap, "the cap holds");
    state.peak = Math.max(state.peak, address.busy);
    const lane = address.lanes[worker] as Lane;
    lane.host = host;
    lane.origin = originOf(request.url);
    this.#started.set(request.id, {
      request,
      host,
      at: now,
      number: host.quota.start(),
      generation,
      timedOut: address.timedOut,
      written: false,
    });
    return request;
  }

  /** Starts the cooldowns from `at`. Where that is 0, nothing was sent. */
  written(started: Started, at: number): void {
    if (started.written) return;
    const { state, address } = started.host;
    started.written = true;
    if (started.request.paced) {
      started.host.unwritten--;
      address.unwritten--;
    }
    if (at === 0) return;
    if (state.requests++ > 0) {
      const gap = Math.abs(at - state.writtenAt);
      state.leastGap = state.leastGap < 0 ? gap : Math.min(state.leastGap, gap);
    }
    state.writtenAt = Math.max(state.writtenAt, at);
    address.writtenAt = Math.max(address.writtenAt, at);
  }

  free(started: Started): void {
    if (!started.freed)
      this.#lanes.release(started.request.worker % this.#rules.workers, started.host.address, started.timedOut);
    started.freed = true;
  }

  end(started: Started, writtenAt: number, outcome: TimedOutcome, now: number): void {
    const { host, request } = started;
    const { address, state } = host;
    const { retryWait } = this.#rules;
    const unsent = outcome.kind === "again" && outcome.reason === "unsent";
    // Where the moment is unknown, as after a failed connect or a dead thread, a full cooldown starts now.
    this.written(started, unsent ? 0 : writtenAt || now);
    this.#started.delete(request.id);
    this.free(started);
    host.running--;

    if (!unsent) host.quota.ended(started.number, outcome, now);
    if (host.running === 0) {
      // No answer is left that could say otherwise, so this outlasts the host's stay here.
      const quota = host.quota.tightest(now);
      if (quota || state.quota) state.quota = quota;
      if (quota?.left === 0) state.pausedUntil = Math.max(state.pausedUntil, quota.resetAt);
    }
    const fresh = started.generation === host.generation;
    const took = now - (writtenAt || started.at);
    const delay = Math.max(state.earned?.delay ?? host.delay, state.crawlDelay);
    const gap = Math.max(host.pace, took / address.cap);
    if (applyOutcome(state, { request, outcome, fresh, delay, gap, retryWait, now })) host.generation++;
    if (outcome.kind === "again") return;

    if (request.kind === "file") this.pacer.ended(host, writtenAt, outcome, fresh);
    state.busy += outcome.served ?? took;
    address.timedOut = state.silent;
    address.latency += (took - address.latency) * SMOOTHING;
    if (!state.silent) this.latency += (took - this.latency) * SMOOTHING;
    host.streak = hasFile(outcome) && !outcome.quota && took < QUICK ? host.streak + 1 : 0;
  }
}
