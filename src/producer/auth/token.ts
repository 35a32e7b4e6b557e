/**
 * The bearer token of one command, and what a 401 means for it. It is pure.
 *
 * A 401 can mean that the token has expired, or that the row is forbidden. Some servers ban those who ask for many tokens. So
 * each time that a new token does not help, the next renewal needs twice as many 401s in a row. A row that is refused
 * meanwhile is asked for again later, and fails only if the token has been accepted since.
 */
import type { Fetch } from "../../model/fetch.js";
import { mayRepeat } from "../../model/repeats.js";

export type AfterRefusal = "renew" | "repeat" | "repeatLater" | "fail";

export class Token {
  /** Undefined while the command runs. */
  value: string | undefined;
  obtainedAt = 0;
  /** When the last request was sent that a server has accepted. */
  #acceptedAt = 0;
  #refusalsInRow = 0;
  #refusalsToRenew = 1;
  #hasFailedToHelp = false;

  obtained(value: string, now: number): void {
    this.value = value;
    this.obtainedAt = now;
    this.#refusalsInRow = 0;
    this.#hasFailedToHelp = false;
  }

  accepted(fetch: Fetch, sentAt: number): void {
    if (fetch.tokenFrom !== this.obtainedAt) return;
    this.#acceptedAt = Math.max(this.#acceptedAt, sentAt);
    this.#refusalsInRow = 0;
    if (fetch.refusedAt && fetch.refusedAt < this.obtainedAt) this.#refusalsToRenew = 1;
    fetch.refusedAt = undefined;
  }

  refused(fetch: Fetch, now: number): AfterRefusal {
    const earlier = fetch.refusedAt;
    fetch.refusedAt ??= now;
    if (!mayRepeat(fetch, "token")) return "fail";
    if (this.value === undefined || fetch.tokenFrom !== this.obtainedAt) return "repeat";
    if (earlier && earlier < this.obtainedAt) {
      if (!this.#hasFailedToHelp) this.#refusalsToRenew *= 2;
      this.#hasFailedToHelp = true;
      return "fail";
    }
    if (earlier && earlier < this.#acceptedAt) return "fail";
    if (++this.#refusalsInRow < this.#refusalsToRenew) return "repeatLater";
    this.value = undefined;
    return "renew";
  }
}
