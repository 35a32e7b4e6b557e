/** A thread's side of the pool's `MemoryBudget`. It has one claim at a time. */

import type { FromThread } from "../../src/pool/messages.js";

export class SharedMemory {
  readonly #post: (message: FromThread) => void;
  /** Called when the pool grants the claim. Those before it each end within `--timeout`. */
  granted = (): void => {};

  constructor(post: (message: FromThread) => void) {
    this.#post = post;
  }

  async use<Value>(bytes: number, task: () => Promise<Value>): Promise<Value> {
    await new Promise<void>((resolve) => {
      this.granted = resolve;
      this.#post({ kind: "needsMemory", bytes });
    });
    try {
      return await task();
    } finally {
      this.#post({ kind: "freesMemory" });
    }
  }
}
