/** Has archives sealed on threads of their own, and records that. */

import { TaskPool } from "../../runtime/task-pool.js";
import type { Settings } from "../../settings/settings.js";
import type { PlacerHooks } from "../store.js";
import type { Archive, ArchiveStorage, Description } from "./archive.js";
import { outdated } from "./outdated.js";

/** Archives that may wait for their sealing, for each thread that does that. */
const SEALING = { mostThreads: 4, waitingEach: 2 };

/** It gives nothing where `stop` became 1 before the files were written. */
export interface SealTask {
  output: string;
  archive: Archive;
  /** For a finished archive: what its files should say now. */
  wanted: Description | undefined;
  stop: Int32Array;
}

export interface SealTasks {
  seal(task: SealTask): Promise<Description | undefined>;
}

export class Sealer {
  readonly #output: string;
  readonly #threads: number;
  readonly #storage: ArchiveStorage;
  readonly #hooks: PlacerHooks;
  readonly #sealing = new Set<Promise<void>>();
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));
  readonly #pool: TaskPool<SealTasks>;

  constructor({ output, threads }: Settings, storage: ArchiveStorage, hooks: PlacerHooks) {
    this.#output = output;
    this.#threads = Math.min(Math.ceil(threads / 2), SEALING.mostThreads);
    this.#storage = storage;
    this.#hooks = hooks;
    this.#pool = new TaskPool("seal", { minThreads: 1, maxThreads: this.#threads });
    // The last archive is sealed while nothing else runs, so its thread should be ready by then.
    this.#pool.start().catch(hooks.fail);
  }

  get isStopped(): boolean {
    return Atomics.load(this.#stop, 0) === 1;
  }

  async hasRoom(): Promise<void> {
    const { uploads } = this.#hooks;
    // An archive counts as waiting for its upload only once it is sealed.
    const most = uploads ? 1 : this.#threads * SEALING.waitingEach;
    while (this.#sealing.size > most) await Promise.race(this.#sealing);
    await uploads?.hasRoom();
  }

  seal(archive: Archive, wanted?: Description): void {
    const seal = async (): Promise<void> => {
      // The commit comes after the caller has finished its change.
      await this.#pool.start();
      this.#hooks.commit();
      const task: SealTask = { output: this.#output, archive, wanted, stop: this.#stop };
      const description = this.isStopped ? undefined : await this.#pool.run("seal", task);
      if (!description) return;
      this.#storage.put({ ...archive, finished: true, description });
      if (this.#hooks.uploads) this.#hooks.commit();
      this.#hooks.changed();
    };
    const sealing = seal()
      .catch(this.#hooks.fail)
      .finally(() => this.#sealing.delete(sealing));
    this.#sealing.add(sealing);
  }

  /** Once all are sealed, it makes their Parquet and stats files agree. */
  async finish(): Promise<void> {
    await Promise.all(this.#sealing);
    // No file may be written again while it is on its way.
    await this.#hooks.uploads?.idle();
    if (this.isStopped) return;
    this.#hooks.commit();
    for (const [archive, wanted] of outdated(this.#storage)) {
      await this.hasRoom();
      if (!this.isStopped) this.seal(archive, wanted);
    }
    await Promise.all(this.#sealing);
  }

  stop(): void {
    Atomics.store(this.#stop, 0, 1);
  }

  async close(): Promise<void> {
    await Promise.all(this.#sealing);
    await this.#pool.close();
  }
}
