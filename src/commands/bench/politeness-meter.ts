/** Judges gaps and peaks from inside a server process that may be busy. Its own lateness never counts against a client. */
import { setImmediate as nextTurn } from "node:timers/promises";

/** A new connection waits for those before it, which are accepted one a turn of the event loop, and is read in the next. */
const TURNS = 8;

const ticks = Array<number>(TURNS).fill(performance.now());
setInterval(() => {
  ticks.shift();
  ticks.push(performance.now());
}, 1).unref();

export interface Arrival {
  notBefore: number;
  at: number;
}

/** What is being handled now arrived between `notBefore` and `at`: had it come sooner, an earlier turn had seen it. */
export function arrival(): Arrival {
  return { notBefore: ticks[0] as number, at: performance.now() };
}

/**
 * The gap before each request but the first, in milliseconds, with the benefit of the doubt. Runs of requests are
 * judged too: over a run the doubt counts once, so a delay that is too short shows however late we look.
 */
export function gaps(requests: Arrival[]): number[] {
  return requests.slice(1).map(({ at }, index) => {
    const earlier = requests.slice(Math.max(index - 18, 0), index + 1);
    return Math.min(...earlier.map(({ notBefore }, place) => (at - notBefore) / (earlier.length - place)));
  });
}

/** Counts what is open at once. A close that the client sent before it opened the next may be seen a little after. */
export class PeakCounter {
  peak = 0;
  readonly #open = new Set<object>();

  get open(): number {
    return this.#open.size;
  }

  /** Returns the function that ends this entry. */
  enter(): () => void {
    const entry = {};
    if (this.#open.size >= this.peak) this.#confirm([...this.#open]);
    this.#open.add(entry);
    return () => this.#open.delete(entry);
  }

  async #confirm(others: object[]): Promise<void> {
    for (let turn = 0; turn < TURNS && others.length > 0; turn++) await nextTurn();
    this.peak = Math.max(this.peak, 1 + others.filter((other) => this.#open.has(other)).length);
  }
}
