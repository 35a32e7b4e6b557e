/** Where the answers of most servers get slower together, the cause is our own network, and none of them. */

/** So many of the addresses that have answered last are compared. */
const ADDRESSES = { most: 8, least: 2 };

export class OwnNetwork {
  readonly #slower = new Map<string, boolean>();

  note(address: string, isSlower: boolean): void {
    this.#slower.delete(address);
    this.#slower.set(address, isSlower);
    if (this.#slower.size > ADDRESSES.most) this.#slower.delete(this.#slower.keys().next().value as string);
  }

  /** By what the other addresses show. */
  isCongestedFor(address: string): boolean {
    const others = [...this.#slower].filter(([name]) => name !== address);
    const slower = others.filter(([, isSlower]) => isSlower).length;
    return slower >= ADDRESSES.least && slower > others.length / 2;
  }
}
