/** A program's rows on their way to the frontier. */

import type { ToFrontier } from "../frontier/messages.js";
import type { RowRequest } from "../lists/index.js";
import { sizeOf } from "../model/json.js";
import { Condition } from "../runtime/condition.js";
import { checkedCopy } from "./request-fields.js";

/** `request()` waits while this many rows or bytes are not yet stored, or this many rows are not yet fetched. */
const BEHIND = { unstored: 8192, unstoredBytes: 32 << 20, pending: 1_000_000 };

export class AddedRows {
  readonly #send: (message: ToFrontier) => void;
  #batch: (string | RowRequest)[] = [];
  readonly #room = new Condition();
  /** The size of each request that is not yet stored, in order. */
  #unstored: number[] = [];
  #unstoredBytes = 0;
  #pending = 0;
  #readerLags = false;
  #holding = false;

  constructor(send: (message: ToFrontier) => void) {
    this.#send = send;
  }

  add(request: string | RowRequest): Promise<void> | undefined {
    const copy = checkedCopy(request);
    const size = sizeOf(copy);
    if (this.#batch.push(copy) === 1) setImmediate(() => this.flush());
    this.#unstored.push(size);
    this.#unstoredBytes += size;
    if (!this.#isBehind) return undefined;
    const released = this.#room.wait();
    this.#regulate();
    return released;
  }

  flush(): void {
    if (this.#batch.length > 0) this.#send({ kind: "requests", requests: this.#batch });
    this.#batch = [];
  }

  update(stored: number, pending = this.#pending): void {
    for (const size of this.#unstored.splice(0, stored)) this.#unstoredBytes -= size;
    this.#pending = pending;
    if (!this.#isBehind) this.release();
    this.#regulate();
  }

  /** Says whether a reader of the results is so far behind that no new row should start. */
  readerLags(lags: boolean): void {
    this.#readerLags = lags;
    this.#regulate();
  }

  release(): void {
    this.#room.notify();
  }

  /** The run is not held while a request waits for rows to be fetched, since it may be the reader that waits. */
  #regulate(): void {
    const hold = this.#readerLags && !(this.#room.isAwaited && this.#pending > BEHIND.pending);
    if (hold !== this.#holding) this.#send({ kind: "hold", hold });
    this.#holding = hold;
  }

  get #isBehind(): boolean {
    return (
      this.#unstored.length > BEHIND.unstored ||
      this.#unstoredBytes > BEHIND.unstoredBytes ||
      this.#pending > BEHIND.pending
    );
  }
}
