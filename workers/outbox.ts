/** What a thread tells the pool. News of requests goes once in each turn of the event loop. */

import { toPlain } from "../src/model/errors.js";
import type { TimedOutcome } from "../src/model/outcome.js";
import type { Request } from "../src/model/request.js";
import { ENDED } from "../src/pool/forms.js";
import type { Ended, FromThread } from "../src/pool/messages.js";
import { toFlat } from "../src/runtime/flat.js";
import { OwnTime } from "./own-time.js";

export class Outbox {
  /** Bytes since the last stats. */
  received = 0;
  readonly ownTime = new OwnTime();
  #written: [number, number][] = [];
  #ended: Ended[] = [];
  #flushing: NodeJS.Immediate | undefined;

  constructor(readonly send: (message: FromThread) => void) {}

  written({ id }: Request, at: number): void {
    this.#written.push([id, at]);
    this.#flushing ??= setImmediate(() => this.flush());
  }

  ended({ id }: Request, writtenAt: number, outcome: TimedOutcome): void {
    this.#ended.push([id, writtenAt, outcome]);
    this.#flushing ??= setImmediate(() => this.flush());
  }

  /** The message goes after all news so far. */
  post(message: FromThread): void {
    this.flush();
    this.send(message);
  }

  halt(error: unknown): void {
    this.post({ kind: "halt", error: toPlain(error) });
  }

  flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    if (this.#written.length + this.#ended.length === 0) return;
    this.send({ kind: "news", written: this.#written, ended: toFlat(this.#ended, ENDED) });
    this.#written = [];
    this.#ended = [];
  }
}
