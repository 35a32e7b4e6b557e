import { Alarm, now } from "../runtime/clock.js";

/** Unused time that may be made up for, which covers the trip of a message and a late timer. */
const SLACK = 50;

/**
 * A transfer waits its turn after each read, and servers drop a client that takes nothing. So no request starts while
 * a turn takes longer than this.
 */
const LONGEST_TURN = 125;

/** Starts are spread out, since a transfer shows only with its answer: half a mean file's time apart, within bounds. */
const STARTS = { longestGap: 100, firstSize: 128 * 1024, smoothing: 0.1 };

/** `--limit-rate`: bytes are paid for in the order that they were spent, at `rate` a second. */
export class RateLimit {
  rate = Infinity;
  readonly #debts: { at: number; paid: () => void }[] = [];
  readonly #alarm = new Alarm(() => this.#pay());
  #paidUntil = 0;
  #startedUntil = 0;
  #meanSize = STARTS.firstSize;

  spend(bytes: number, paid: () => void): void {
    this.#paidUntil = Math.max(this.#paidUntil, now() - SLACK) + (bytes / this.rate) * 1000;
    this.#debts.push({ at: this.#paidUntil, paid });
    this.#pay();
  }

  /** When the next request may start. */
  get opensAt(): number {
    return Math.max(this.#paidUntil - LONGEST_TURN, this.#startedUntil);
  }

  /** How many may start now. */
  allowance(at: number): number {
    if (this.rate === Infinity) return Infinity;
    return at < this.opensAt ? 0 : 1 + Math.floor(Math.min(at - this.#startedUntil, SLACK) / this.#gap);
  }

  started(requests: number, at: number): void {
    this.#startedUntil = Math.max(this.#startedUntil, at - SLACK) + requests * this.#gap;
  }

  ended(bytes: number): void {
    this.#meanSize += (bytes + 1 - this.#meanSize) * STARTS.smoothing;
  }

  get #gap(): number {
    return Math.min((this.#meanSize / this.rate) * 500, STARTS.longestGap);
  }

  close(): void {
    this.rate = Infinity;
    this.#debts.length = this.#paidUntil = 0;
    this.#alarm.clear();
  }

  #pay(): void {
    while (this.#debts[0] && this.#debts[0].at <= now()) this.#debts.shift()?.paid();
    if (this.#debts[0]) this.#alarm.set(this.#debts[0].at);
  }
}
