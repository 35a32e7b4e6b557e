/** Keeps a host inside the quota that its answers announce. Requests under way count, though the server has not seen them. */
import type { Quota } from "../model/outcome.js";

/** A server may round its reset down. */
const MARGIN = 100;

export class QuotaCount {
  #started = 0;
  /** The number of the request whose answer told of the quota, and of the last that this allows. */
  #toldBy = 0;
  #last = Infinity;
  #resetAt = 0;

  /** Until when no request may start; 0 if the quota has room. */
  get usedUpUntil(): number {
    return this.#started >= this.#last ? this.#resetAt : 0;
  }

  /** Returns the request's number. */
  start(): number {
    return ++this.#started;
  }

  /** An answer that a later request's has overtaken is out of date, unless it says that nothing is left. */
  hear(number: number, { left, reset }: Quota, now: number): void {
    const isOvertaken = number < this.#toldBy;
    if (reset === 0 || (isOvertaken && (left > 0 || now + reset < this.usedUpUntil))) return;
    this.#toldBy = left > 0 ? number : this.#started;
    this.#last = number + left;
    this.#resetAt = now + reset + MARGIN;
  }
}
