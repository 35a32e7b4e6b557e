/** Runs tasks one at a time, in order, except that urgent ones go first. */
export class Turns {
  readonly #waiting: (() => void)[] = [];
  /** The tasks that run or wait. */
  size = 0;

  async run<Value>(isUrgent: boolean | undefined, task: () => Promise<Value>): Promise<Value> {
    if (this.size++ > 0) await new Promise<void>((resolve) => this.#waiting[isUrgent ? "unshift" : "push"](resolve));
    try {
      return await task();
    } finally {
      this.size--;
      this.#waiting.shift()?.();
    }
  }
}
