const ORIGIN = performance.timeOrigin;

/**
 * The run's clock, in milliseconds: monotonic, the same on every thread of a process, and close to wall time, so
 * that a moment can be stored for the next run.
 */
export function now(): number {
  return ORIGIN + performance.now();
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** One timer that is moved, not multiplied. It may ring early, so its owner checks the time and sets it again. */
export class Alarm {
  readonly #ring: () => void;
  #timer: NodeJS.Timeout | undefined;
  #at = Infinity;

  constructor(ring: () => void) {
    this.#ring = ring;
  }

  /** Ring no later than `at`. */
  set(at: number): void {
    if (at >= this.#at) return;
    clearTimeout(this.#timer);
    this.#at = at;
    const wait = Math.min(Math.max(at - now(), 0), LONGEST_TIMER_MS);
    this.#timer = setTimeout(() => {
      this.#at = Infinity;
      this.#ring();
    }, Math.ceil(wait));
  }

  clear(): void {
    clearTimeout(this.#timer);
    this.#at = Infinity;
  }
}
