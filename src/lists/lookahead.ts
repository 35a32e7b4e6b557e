/** How long to wait for more of a pipe, once what it has given is enough to go by. */
const PIPE_WAIT = 100;

/** A stream whose start can be looked at before it is read. */
export class Lookahead<Item> implements AsyncIterable<Item> {
  /** What has been looked at. */
  readonly seen: Item[] = [];
  /** That is all of it. */
  ended = false;
  readonly #iterator: AsyncIterator<Item>;
  #pending: Promise<IteratorResult<Item>> | undefined;

  constructor(items: AsyncIterable<Item>) {
    this.#iterator = items[Symbol.asyncIterator]();
  }

  /** Looks on until it has `plenty`, or has `enough` and the stream pauses. */
  async look(plenty: (seen: Item[]) => boolean, enough?: (seen: Item[]) => boolean): Promise<Item[]> {
    while (!this.ended && !plenty(this.seen)) {
      this.#pending ??= this.#iterator.next();
      let timer: NodeJS.Timeout | undefined;
      const paused = new Promise<undefined>((resolve) => {
        if (enough?.(this.seen)) timer = setTimeout(() => resolve(undefined), PIPE_WAIT);
      });
      const next = await Promise.race([this.#pending, paused]).finally(() => clearTimeout(timer));
      if (!next) break;
      this.#pending = undefined;
      if (next.done) this.ended = true;
      else this.seen.push(next.value);
    }
    return this.seen;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item> {
    for (const stack = this.seen.splice(0).reverse(); stack.length > 0; ) yield stack.pop() as Item;
    if (this.ended) return;
    for (let next = await (this.#pending ?? this.#iterator.next()); !next.done; next = await this.#iterator.next()) {
      yield next.value;
    }
  }
}
