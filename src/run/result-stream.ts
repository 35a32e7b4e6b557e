/** A run's results for whoever iterates over it. They are read from the database, so unread ones cost no memory. */

import type { Result } from "../model/result.js";
import { Condition } from "../runtime/condition.js";

/** No new row starts while a reader is this far behind. */
const BEHIND = 2048;

/** A page is read on the main thread, so it is short. */
const PAGE = 256;

export class ResultStream {
  readonly #hold: (hold: boolean) => void;
  readonly #readers = new Set<{ position: number }>();
  readonly #changed = new Condition();
  #opened: { output: string; first: number } | undefined;
  #last = 0;
  #ended = false;
  #holding = false;

  constructor(hold: (hold: boolean) => void) {
    this.#hold = hold;
  }

  open(output: string, lastResult: number): void {
    this.#opened = { output, first: lastResult };
    this.advance(lastResult);
  }

  /** Returns how many results are new. */
  advance(lastResult: number): number {
    const added = lastResult - this.#last;
    this.#last = lastResult;
    this.#regulate();
    this.#changed.notify();
    return added;
  }

  end(): void {
    this.#ended = true;
    this.advance(this.#last);
  }

  async *read(): AsyncGenerator<Result> {
    const [{ requireRun }, { pageBySequence }] = await Promise.all([
      import("../frontier/db/folder.js"),
      import("../frontier/queries/manifest.js"),
    ]);
    while (!this.#opened && !this.#ended) await this.#changed.wait();
    if (!this.#opened) return;
    const reader = { position: this.#opened.first };
    const db = requireRun(this.#opened.output);
    this.#readers.add(reader);
    try {
      while (reader.position < this.#last || !this.#ended) {
        if (reader.position >= this.#last) await this.#changed.wait();
        const { results, last } = pageBySequence(db, reader.position, this.#last, PAGE);
        yield* results;
        reader.position = last;
        this.#regulate();
        await new Promise(setImmediate);
      }
    } finally {
      this.#readers.delete(reader);
      this.#regulate();
      db.close();
    }
  }

  #regulate(): void {
    const hold = [...this.#readers].some(({ position }) => this.#last - position > BEHIND);
    if (hold !== this.#holding && !this.#ended) this.#hold(hold);
    this.#holding = hold;
  }
}
