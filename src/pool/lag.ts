/** How long the slowest thread takes to come round to a message. It is measured only on demand, so an idle run sleeps. */
import { LAG_EVERY } from "../channel/low-priority.js";
import { now } from "../runtime/clock.js";

export class Lag {
  readonly #ping: () => void;
  readonly #threads: number;
  readonly #awaited = new Set<number>();
  #askedAt = 0;
  #toldAt = 0;
  #heard = (_: number): void => {};

  constructor(threads: number, ping: () => void) {
    this.#threads = threads;
    this.#ping = ping;
  }

  /** It may be called at any rate. While a thread has not answered, `heard` is told how long that has been. */
  measure(heard: (lag: number) => void): void {
    const at = now();
    if (at < this.#toldAt + LAG_EVERY) return;
    this.#toldAt = at;
    this.#heard = heard;
    if (this.#awaited.size > 0) return heard(at - this.#askedAt);
    this.#askedAt = at;
    for (let thread = 0; thread < this.#threads; thread++) this.#awaited.add(thread);
    this.#ping();
  }

  answered(thread: number): void {
    if (this.#awaited.delete(thread) && this.#awaited.size === 0) this.#heard(now() - this.#askedAt);
  }
}
