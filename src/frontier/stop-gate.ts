/**
 * Ending the frontier's thread in a query would abort the process. So it is stopped by a message, except in the steps that it
 * marks as free of queries. Those may be long and hear no message, so there it is ended at once.
 */

const [GUARDED, INTERRUPTIBLE, STOPPED] = [0, 1, 2];

export class StopGate {
  /** Each of the two threads makes a gate over the same state. */
  constructor(readonly state: Int32Array = new Int32Array(new SharedArrayBuffer(4))) {}

  /** On the main thread. Returns whether the frontier's thread may be ended at once. */
  stop(): boolean {
    return Atomics.exchange(this.state, 0, STOPPED) === INTERRUPTIBLE;
  }

  /** On the frontier's thread. Returns false if a stop came before the step. After one in the step, it never returns. */
  async interruptibly(step: () => Promise<void>): Promise<boolean> {
    if (Atomics.compareExchange(this.state, 0, GUARDED, INTERRUPTIBLE) === STOPPED) return false;
    const failure = await step().catch((error: unknown) => ({ error }));
    if (Atomics.compareExchange(this.state, 0, INTERRUPTIBLE, GUARDED) === STOPPED) await new Promise(() => {});
    if (failure) throw failure.error;
    return true;
  }
}
