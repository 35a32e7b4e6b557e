/**
 * How fast low-priority hosts, which will end long before the slowest, may start requests. A thread that is busy with their answers makes the slowest host's
 * next request late, and that host never gets the time back. So their rate follows the threads' lag, as a TCP window
 * follows losses. It is never lower than they need to finish with the slowest host. Like a channel, it has no clock.
 */
import { CRITICAL, type WorkLeft } from "./work-left.js";

/** The lag that is borne, as a share of the slowest host's pace, and at least. */
const LAG = { share: 0.03, least: 3 };

/** In requests a millisecond. */
const RATE = { first: 0.1, least: 0.02, cut: 0.75 };

/**
 * A request's cost shows only with its answer, so the rate doubles no sooner than in two answers' time, within bounds.
 * Once the threads have lagged, it takes `cautious` times as long.
 */
const DOUBLING = { shortest: 60, longest: 600, cautious: 4 };

/** The time from one measurement of the lag to the next. */
export const LAG_EVERY = 20;

/** Unused time that may be made up for, which covers a late timer. */
const SLACK = 4;

const NOTHING: WorkLeft = { rows: 0, time: 0, pace: 0, latency: 0 };

export class LowPriorityRate {
  #left = NOTHING;
  #rate = RATE.first;
  #hasLagged = false;
  /** When the next request may start. */
  opensAt = 0;

  /** The least time left of a host that this rate does not bind. */
  get critical(): number {
    return this.#left.time * CRITICAL;
  }

  /** What the channels that share the threads have left. */
  setWorkLeft(channels: WorkLeft[]): void {
    const slowest = channels.reduce((one, other) => (other.time > one.time ? other : one), NOTHING);
    this.#left = { ...slowest, rows: channels.reduce((sum, { rows }) => sum + rows, 0) };
  }

  /** How many may start now. */
  allowance(now: number): number {
    if (this.critical === 0) return Infinity;
    return now < this.opensAt ? 0 : 1 + Math.floor(Math.min(now - this.opensAt, SLACK) * this.#allowed);
  }

  started(requests: number, now: number): void {
    if (this.critical > 0) this.opensAt = Math.max(this.opensAt, now - SLACK) + requests / this.#allowed;
  }

  /** The slowest thread took this long to answer, while requests were held back. */
  heard(lag: number): void {
    const { pace, latency } = this.#left;
    if (lag > Math.max(pace * LAG.share, LAG.least)) {
      this.#hasLagged ||= this.#rate > RATE.first;
      this.#rate = Math.max(this.#rate * RATE.cut, RATE.least);
    } else {
      const doubling = Math.min(Math.max(2 * latency, DOUBLING.shortest), DOUBLING.longest);
      this.#rate *= 2 ** (LAG_EVERY / (this.#hasLagged ? doubling * DOUBLING.cautious : doubling));
    }
  }

  get #allowed(): number {
    return Math.max(this.#rate, this.#left.rows / this.#left.time);
  }
}
