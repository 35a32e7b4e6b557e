/**
 * Keeps a host inside the quota that its answers announce. Requests overtake each other, so of answers that were under way
 * together the one with the least left counts, and each request still under way may be one that the server has yet to count.
 */
import type { KnownQuota } from "../model/host.js";
import type { Outcome } from "../model/outcome.js";

/** A server may round its reset down. */
const MARGIN = 100;

export class QuotaCount {
  /** What the answers have said that no later request's answer has replaced, and how many requests had started by then. */
  #known: (KnownQuota & { heardAfter: number })[];
  /** The most that one period is known to allow. It holds from a reset until the next answer. */
  #limit: number | undefined;
  #started = 0;

  constructor(known: KnownQuota | undefined) {
    this.#known = known ? [{ ...known, heardAfter: 0 }] : [];
    this.#limit = known && known.left + 1;
  }

  /** Returns the request's number. */
  start(): number {
    return ++this.#started;
  }

  /** Until when no request may start beside those that are `running`; 0 if the quota has room. */
  usedUpUntil(running: number, now: number): number {
    if (this.#limit === undefined) return 0;
    const current = this.#current(now);
    if (current.length === 0) return running < this.#limit ? 0 : Infinity;
    return Math.max(...current.map(({ left, resetAt }) => (left > running ? 0 : resetAt)));
  }

  /** The one with the least left. */
  tightest(now: number): KnownQuota | undefined {
    const [least] = this.#current(now).sort((a, b) => a.left - b.left);
    return least && { left: least.left, resetAt: least.resetAt };
  }

  /** For each request that may have reached the server. */
  ended(number: number, { quota, status = Infinity }: Outcome, now: number): void {
    if (!quota && this.#limit === undefined) return;
    this.#known = this.#current(now);
    if (quota) {
      this.#limit = Math.max(this.#limit ?? 0, quota.left + 1);
      if (quota.reset === 0) return;
      this.#known = this.#known.filter(({ heardAfter }) => heardAfter >= number);
      this.#known.push({ left: quota.left, resetAt: now + quota.reset + MARGIN, heardAfter: this.#started });
    } else if (status >= 400) {
      // An error may have been counted without saying so. A good answer without a quota is from a cache, or is free.
      for (const known of this.#known) known.left = Math.max(known.left - 1, 0);
    } else if (this.#known.length === 0) this.#limit = undefined;
  }

  #current(now: number): (KnownQuota & { heardAfter: number })[] {
    return this.#known.filter(({ resetAt }) => resetAt > now);
  }
}
