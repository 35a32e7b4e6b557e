/** A program's rows on their way to the frontier. */
import type { ToFrontier } from "../frontier/messages.js";
import type { RowRequest } from "../lists/index.js";

/** `request()` waits while this many rows are not yet stored, or this many are stored and not yet fetched. */
const BEHIND = { unstored: 8192, pending: 1_000_000 };

export class Requests {
  readonly #send: (message: ToFrontier) => void;
  #batch: (string | RowRequest)[] = [];
  #waiting: (() => void)[] = [];
  #unstored = 0;
  #pending = 0;

  constructor(send: (message: ToFrontier) => void) {
    this.#send = send;
  }

  add(request: string | RowRequest): Promise<void> | undefined {
    if (typeof (typeof request === "string" ? request : request?.url) !== "string") {
      throw new TypeError("request() takes a URL as a string, or an object with such a `url`");
    }
    // The copy fails here, for this caller, if the request cannot cross threads; and it may be changed afterwards.
    if (this.#batch.push(typeof request === "string" ? request : structuredClone(request)) === 1)
      setImmediate(() => this.flush());
    this.#unstored++;
    return this.#isBehind ? new Promise((resolve) => this.#waiting.push(resolve)) : undefined;
  }

  flush(): void {
    if (this.#batch.length > 0) this.#send({ kind: "requests", requests: this.#batch });
    this.#batch = [];
  }

  update(stored: number, pending = this.#pending): void {
    this.#unstored -= stored;
    this.#pending = pending;
    if (!this.#isBehind) this.release();
  }

  release(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }

  get #isBehind(): boolean {
    return this.#unstored > BEHIND.unstored || this.#pending > BEHIND.pending;
  }
}
