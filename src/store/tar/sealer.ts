/** Has archives sealed on threads of their own, and records that. */

import type { Piscina } from "piscina";
import { threadArguments } from "../../runtime/threads.js";
import type { Settings } from "../../settings/settings.js";
import type { PlacerHooks } from "../store.js";
import type { Archive, ArchiveStorage, Description } from "./archive.js";
import { outdated } from "./describe.js";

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

export class Sealer {
  readonly #output: string;
  readonly #threads: number;
  readonly #storage: ArchiveStorage;
  readonly #hooks: PlacerHooks;
  readonly #sealing = new Set<Promise<void>>();
  readonly #stop = new Int32Array(new SharedArrayBuffer(4));
  readonly #pool: Promise<Piscina>;

  constructor({ output, threads }: Settings, storage: ArchiveStorage, hooks: PlacerHooks) {
    this.#output = output;
    this.#threads = Math.min(Math.ceil(threads / 2), SEALING.mostThreads);
    this.#storage = storage;
    this.#hooks = hooks;
    const filename = new URL("../../../workers/tasks/seal.js", import.meta.url).href;
    const options = { minThreads: 1, maxThreads: this.#threads, idleTimeout: Infinity, atomics: "disabled" } as const;
    this.#pool = import("piscina").then(({ Piscina }) => new Piscina({ filename, ...options, ...threadArguments() }));
  }

  get isStopped(): boolean {
    return Atomics.load(this.#stop, 0) === 1;
  }

  async hasRoom(): Promise<void> {
    while (this.#sealing.size > this.#threads * SEALING.waitingEach) await Promise.race(this.#sealing);
    if (!this.#hooks.uploads) return;
    // An archive counts as waiting for its upload only once it is sealed.
    await Promise.all(this.#sealing);
    await this.#hooks.uploads.hasRoom();
  }

  seal(archive: Archive, wanted?: Description): void {
    const seal = async (): Promise<void> => {
      const pool = await this.#pool;
      this.#hooks.commit();
      const task: SealTask = { output: this.#output, archive, wanted, stop: this.#stop };
      const description = this.isStopped ? undefined : ((await pool.run(task)) as Description | undefined);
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
    // Ending a thread in the middle of a query would abort the process.
    await Promise.all(this.#sealing);
    await (await this.#pool).destroy();
  }
}
