/** A thread's memory for bodies. Buffers are used again, since a new one for each body keeps the collector busy. */

/** Sizes are powers of two from `least`. */
const BYTES = { least: 16 << 10, free: 2 << 20 };

/** Beyond these, for one body and for all, bodies go to disk. */
const BOUNDS = { largest: 256 << 10, inUse: 16 << 20 };

export class Buffers {
  readonly #bounds: typeof BOUNDS;
  readonly #free = new Map<number, Buffer[]>();
  #freeBytes = 0;
  #inUse = 0;

  constructor(bounds = BOUNDS) {
    this.#bounds = bounds;
  }

  /** One of at least this size, if there is room for it. */
  take(size: number): Buffer | undefined {
    const length = Math.max(2 ** Math.ceil(Math.log2(size)), BYTES.least);
    if (size > this.#bounds.largest || this.#inUse + length > this.#bounds.inUse) return undefined;
    const free = this.#free.get(length)?.pop();
    if (free) this.#freeBytes -= length;
    this.#inUse += length;
    return free ?? Buffer.allocUnsafeSlow(length);
  }

  giveBack(buffer: Buffer): void {
    const { length } = buffer;
    this.#inUse -= length;
    if (this.#freeBytes + length > BYTES.free) return;
    this.#freeBytes += length;
    (this.#free.get(length) ?? (this.#free.set(length, []).get(length) as Buffer[])).push(buffer);
  }
}
