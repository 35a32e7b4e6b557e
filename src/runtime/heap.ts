/** Something that stands in at most one heap at a time, and can leave it from any place. */
export class Ranked {
  rank = 0;
  place = 0;
  heap: { remove(item: Ranked): void } | undefined;

  leave(): void {
    this.heap?.remove(this);
  }
}

/** The item of the lowest rank comes first. */
export class Heap<Item extends Ranked> {
  readonly #items: Item[] = [];

  get size(): number {
    return this.#items.length;
  }

  get first(): Item | undefined {
    return this.#items[0];
  }

  /** Adds the item, or moves it here from wherever it stands. */
  put(item: Item, rank: number): void {
    if (item.heap !== this) {
      item.leave();
      item.heap = this;
      item.place = this.#items.push(item) - 1;
    }
    item.rank = rank;
    this.#settle(item);
  }

  remove(item: Ranked): void {
    const last = this.#items.pop() as Item;
    item.heap = undefined;
    if (last === item) return;
    last.place = item.place;
    this.#settle(last);
  }

  /** Removes and returns the first item, if its rank is at most `limit`. */
  take(limit = Infinity): Item | undefined {
    const { first } = this;
    if (!first || first.rank > limit) return undefined;
    this.remove(first);
    return first;
  }

  #settle(item: Item): void {
    const items = this.#items;
    for (;;) {
      let other = item.place > 0 ? items[(item.place - 1) >> 1] : undefined;
      if (!other || other.rank <= item.rank) {
        const left = items[item.place * 2 + 1];
        const right = items[item.place * 2 + 2];
        other = left && right && right.rank < left.rank ? right : left;
        if (!other || other.rank >= item.rank) break;
      }
      const { place } = other;
      other.place = item.place;
      items[other.place] = other;
      item.place = place;
    }
    items[item.place] = item;
  }
}
