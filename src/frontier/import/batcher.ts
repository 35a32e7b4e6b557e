/** Gathers rows into batches for the frontier: small at first, so that the first request goes soon, then large and quick. */

import { sizeOf } from "../../model/json.js";
import type { Row } from "../../model/row.js";

const BATCH = { first: 512, most: 2048, mostText: 4 << 20 };

/** Rows that trickle in wait no longer than this for more. */
const PATIENCE = 10;

export class Batcher {
  readonly #take: (rows: Row[]) => void;
  #rows: Row[] = [];
  #text = 0;
  #size = BATCH.first;
  #timer: NodeJS.Timeout | undefined;

  constructor(take: (rows: Row[]) => void) {
    this.#take = take;
  }

  push(rows: Row[]): void {
    for (const row of rows) {
      this.#rows.push(row);
      this.#text += row.url.length + (row.meta?.length ?? 0) + sizeOf(row.options);
      if (this.#text >= BATCH.mostText) this.flush();
    }
    if (this.#rows.length >= this.#size) {
      this.#size = Math.min(this.#size * 2, BATCH.most);
      this.flush();
    } else if (rows.length < BATCH.first / 8) this.#timer ??= setTimeout(() => this.flush(), PATIENCE);
    else this.#timer = (this.#timer ?? setTimeout(() => this.flush(), PATIENCE)).refresh();
  }

  flush(): void {
    const rows = this.#rows;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#rows = [];
    this.#text = 0;
    if (rows.length > 0) this.#take(rows);
  }
}
