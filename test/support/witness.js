// Judges gaps and peaks from inside a process that may be busy. Lateness of ours never counts against the program.
import { setImmediate as nextTurn } from "node:timers/promises";

/** A new connection takes one turn of the event loop to be accepted and one to be read; the rest is margin. */
const TURNS = 4;

const beats = Array(TURNS).fill(performance.now());
setInterval(() => {
  beats.shift();
  beats.push(performance.now());
}, 1).unref();

/** What is being handled now arrived between `notBefore` and `at`: had it come sooner, an earlier turn had seen it. */
export function arrival() {
  return { notBefore: beats[0], at: performance.now() };
}

/**
 * The least gap between these requests, in milliseconds, with the benefit of the doubt. Runs of requests are judged
 * too: over a run the doubt counts once, so a delay that is too short shows however late we look.
 */
export function leastGap(requests) {
  if (requests.length < 2) throw new Error(`a gap needs two requests, and there were ${requests.length}`);
  let least = Number.POSITIVE_INFINITY;
  requests.forEach((first, index) => {
    requests.slice(index + 1, index + 20).forEach((later, between) => {
      least = Math.min(least, (later.at - first.notBefore) / (between + 1));
    });
  });
  return least;
}

/** Counts what is open at once. A close that the client sent before it opened the next may be seen a little after. */
export class Gauge {
  peak = 0;
  #open = new Set();

  /** Returns the function that ends this entry. */
  enter() {
    const entry = {};
    if (this.#open.size >= this.peak) this.#confirm([...this.#open]);
    this.#open.add(entry);
    return () => this.#open.delete(entry);
  }

  get open() {
    return this.#open.size;
  }

  async #confirm(others) {
    for (let turn = 0; turn < TURNS && others.length > 0; turn++) await nextTurn();
    this.peak = Math.max(this.peak, 1 + others.filter((other) => this.#open.has(other)).length);
  }
}
