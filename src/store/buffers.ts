/** A thread's memory for bodies. Buffers are used again, since a new one for each body keeps the collector busy. */

/** Sizes are powers of two from `least`. */
const BYTES = { least: 16 << 10, spare: 2 << 20 };

/** Beyond these, for one body and for all, bodies go to disk. */
const BOUNDS = { largest: 256 << 10, inUse: 16 << 20 };

export class Buffers {
  readonly #bounds: typeof BOUNDS;
  readonly #spare = new Map<number, Buffer[]>();
  #spareBytes = 0;
  #inUse = 0;

  constructor(bounds = BOUNDS) {
    this.#bounds = bounds;
  }

  /** One of at least this size, if there is room for it. */
  take(size: number): Buffer | undefined {
    const length = Math.max(2 ** Math.ceil(Math.log2(size)), BYTES.least);
    if (size > this.#bounds.largest || this.#inUse + length > this.#bounds.inUse) return undefined;
    const spare = this.#spare.get(length)?.pop();
    if (spare) this.#spareBytes -= length;
    this.#inUse += length;
    return spare ?? Buffer.allocUnsafeSlow(length);
  }

  giveBack(buffer: Buffer): void {
    const { length } = buffer;
    this.#inUse -= length;
    if (this.#spareBytes + length > BYTES.spare) return;
    this.#spareBytes += length;
    (this.#spare.get(length) ?? (this.#spare.set(length, []).get(length) as Buffer[])).push(buffer);
  }
}
