/** How much of its requests' time a thread itself takes. Times are in milliseconds. */
import { now } from "../src/runtime/clock.js";

/** The weight of one measurement in the running mean of the lag. */
const SMOOTHING = 0.2;

export class OwnTime {
  /** How long an answer lies before the thread comes round to it, be the thread busy or its core. */
  lag = 0;
  #own = 0;
  #served = 0;
  #finishing = 0;
  #finishingSince = 0;
  #finishingFor = 0;

  late(by: number): void {
    this.lag += (Math.max(by, 0) - this.lag) * SMOOTHING;
  }

  ended(took: number, served: number): void {
    this.#own += took - served;
    this.#served += served;
  }

  /** Counts the work on a whole body, which the event loop does not show where it runs on other threads. */
  async finishing<Value>(work: () => Promise<Value>): Promise<Value> {
    if (this.#finishing++ === 0) this.#finishingSince = now();
    try {
      return await work();
    } finally {
      if (--this.#finishing === 0) this.#finishingFor += now() - this.#finishingSince;
    }
  }

  /** The sums since the last call. */
  take(at: number): { own: number; served: number; finishing: number } {
    const finishing = this.#finishingFor + (this.#finishing > 0 ? at - this.#finishingSince : 0);
    const sums = { own: this.#own, served: this.#served, finishing };
    this.#own = this.#served = this.#finishingFor = 0;
    this.#finishingSince = at;
    return sums;
  }
}
