import { Alarm, now } from "../clock.js";

/** Unused time that may be made up for, which covers the trip of a message and a late timer. */
const SLACK = 50;

/** `--limit-rate`: bytes are paid for in the order that they were spent, at `rate` a second. */
export class Bucket {
  rate = Infinity;
  readonly #debts: { at: number; paid: () => void }[] = [];
  readonly #alarm = new Alarm(() => this.#pay());
  #paidUntil = 0;

  spend(bytes: number, paid: () => void): void {
    this.#paidUntil = Math.max(this.#paidUntil, now() - SLACK) + (bytes / this.rate) * 1000;
    this.#debts.push({ at: this.#paidUntil, paid });
    this.#pay();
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
