/** A Bloom filter of 16 MB for 53-bit hashes, with three bits in one word for each. At ten million, 2% pass wrongly. */
export class BloomFilter {
  readonly #words = new Int32Array(2 ** 22);

  add(hash: number): void {
    const place = hash & (2 ** 22 - 1);
    this.#words[place] = (this.#words[place] as number) | bitsOf(hash);
  }

  mayHave(hash: number): boolean {
    const bits = bitsOf(hash);
    return ((this.#words[hash & (2 ** 22 - 1)] as number) & bits) === bits;
  }
}

/** A shift takes only the lowest five bits of its count. */
function bitsOf(hash: number): number {
  const high = (hash / 2 ** 22) | 0;
  return (1 << high) | (1 << (high >> 5)) | (1 << (high >> 10));
}
