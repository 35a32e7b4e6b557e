/** Lets a bounded number of jobs run at once. One that takes longer than `patience` no longer counts. */
export class Turnstile {
  readonly #patience: number;
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(places: number, patience: number) {
    this.#free = places;
    this.#patience = patience;
  }

  get waiting(): number {
    return this.#waiting.length;
  }

  async pass<Value>(job: () => Promise<Value>): Promise<Value> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let left = false;
    const leave = (): void => {
      if (left) return;
      left = true;
      clearTimeout(timer);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    };
    const timer = setTimeout(leave, this.#patience).unref();
    try {
      return await job();
    } finally {
      leave();
    }
  }
}
