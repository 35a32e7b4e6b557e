/** A thread's side of `--limit-rate`: whoever has received bytes waits until the pool says that they are paid for. */
export class Throttle {
  readonly #report: (bytes: number) => void;
  /** Those who wait, by the report that holds their bytes. */
  readonly #reported: (() => void)[][] = [];
  #waiting: (() => void)[] = [];
  #bytes = 0;

  constructor(report: (bytes: number) => void) {
    this.#report = report;
  }

  spend(bytes: number, goOn: () => void): void {
    this.#bytes += bytes;
    if (this.#waiting.push(goOn) > 1) return;
    setImmediate(() => {
      this.#report(this.#bytes);
      this.#reported.push(this.#waiting);
      this.#waiting = [];
      this.#bytes = 0;
    });
  }

  paid(): void {
    for (const goOn of this.#reported.shift() ?? []) goOn();
  }
}
