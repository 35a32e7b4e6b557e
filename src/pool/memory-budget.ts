/** The memory that all threads together may use for large pictures. They get it in the order that they asked. */

/** One picture that needs more than this is converted alone. */
const BUDGET = 1 << 30;

interface Claim {
  bytes: number;
  /** Undefined once it has been called. */
  grant: (() => void) | undefined;
}

export class MemoryBudget {
  /** At most one for each thread, oldest first. */
  readonly #claims = new Map<number, Claim>();

  ask(thread: number, bytes: number, grant: () => void): void {
    this.#claims.set(thread, { bytes: Math.min(bytes, BUDGET), grant });
    this.#grantWhatFits();
  }

  /** Ends the thread's claim, whether it was granted or still waits. */
  release(thread: number): void {
    this.#claims.delete(thread);
    this.#grantWhatFits();
  }

  #grantWhatFits(): void {
    let used = 0;
    for (const claim of this.#claims.values()) {
      used += claim.bytes;
      if (used > BUDGET) return;
      claim.grant?.();
      claim.grant = undefined;
    }
  }
}
