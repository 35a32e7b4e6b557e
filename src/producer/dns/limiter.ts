import { now } from "../../runtime/clock.js";

/** Timers ring late, so a job may start this much before its time; else no rate above a timer's could be reached. */
const SLACK = 10;

/** Lets a bounded number of jobs run at once. One that takes longer than `patience` no longer counts. */
export class Limiter {
  /** The most jobs that start in a second. */
  rate = Infinity;
  readonly #patience: number;
  readonly #urgent: (() => void)[] = [];
  readonly #ordinary: (() => void)[] = [];
  #free: number;
  #nextAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(places: number, patience: number) {
    this.#free = places;
    this.#patience = patience;
  }

  get waiting(): number {
    return this.#urgent.length + this.#ordinary.length;
  }

  async pass<Value>(job: () => Promise<Value>, urgent = false): Promise<Value> {
    await new Promise<void>((resolve) => {
      (urgent ? this.#urgent : this.#ordinary).push(resolve);
      this.#admit();
    });
    let left = false;
    const leave = (): void => {
      if (left) return;
      left = true;
      clearTimeout(timer);
      this.#free++;
      this.#admit();
    };
    const timer = setTimeout(leave, this.#patience).unref();
    try {
      return await job();
    } finally {
      leave();
    }
  }

  #admit(): void {
    while (this.#free > 0 && this.waiting > 0 && !this.#timer) {
      const early = this.#nextAt - now();
      if (early > SLACK) {
        this.#timer = setTimeout(() => {
          this.#timer = undefined;
          this.#admit();
        }, early - SLACK);
      } else {
        this.#nextAt = Math.max(this.#nextAt, now()) + 1000 / this.rate;
        this.#free--;
        (this.#urgent.shift() ?? this.#ordinary.shift())?.();
      }
    }
  }
}
