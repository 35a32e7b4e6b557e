/**
 * A fetch whose file may be on disk already has that hashed before it is queued, on other threads, so it waits for no
 * host. Meanwhile it stays in `requeue`, where the next run finds it after a kill.
 */

import { join } from "node:path";
import type { HostRecord } from "../../admission/storage.js";
import type { Stored } from "../../model/outcome.js";
import { detailsOf, type NewResult, newResult } from "../../model/result.js";
import type { Checksum } from "../../model/row.js";
import { TaskPool } from "../../runtime/task-pool.js";
import type { Settings } from "../../settings/settings.js";
import { type ExistingTasks, type Found, plainFileAt, type Wanted } from "../../store/files/existing.js";
import type { RowTables } from "../tables/row-tables.js";

/** What one task takes on. */
const BATCH = { files: 128, bytes: 32 << 20 };

/** Reading stops while more files than this wait. */
const MOST_WAITING = 4096;

interface Candidate extends Wanted {
  row: number;
  host: number;
}

export class ExistingFiles {
  readonly #settings: Settings;
  readonly #tables: RowTables;
  readonly #change: (work: () => void) => void;
  readonly #pool: TaskPool<ExistingTasks>;
  readonly #waiting = new Set<number>();
  readonly #tasks = new Set<Promise<void>>();
  readonly #hashed = new BigInt64Array(new SharedArrayBuffer(8));
  #bytes = 0;
  #batch = { files: [] as Candidate[], bytes: 0 };

  constructor(settings: Settings, tables: RowTables, change: (work: () => void) => void) {
    this.#settings = settings;
    this.#tables = tables;
    this.#change = change;
    this.#pool = new TaskPool("hash", { minThreads: 0, maxThreads: settings.threads, idleTimeout: 1000 });
  }

  /** The files that wait to be hashed. */
  get left(): { files: number; bytes: number } {
    const files = this.#waiting.size;
    return { files, bytes: files && Math.max(this.#bytes - Number(Atomics.load(this.#hashed, 0)), 0) };
  }

  /** Takes the fetch if there is a file to look at, and says whether it has. */
  takes(host: HostRecord, row: number, path: string, checksum: Checksum | undefined): boolean {
    const { output, existing, images } = this.#settings;
    const { requeue, hosts } = this.#tables;
    const file = !images && (checksum || existing === "trust") ? plainFileAt(output, path) : undefined;
    if (!file) return false;
    hosts.put(host);
    requeue.add([row]);
    if (this.#waiting.has(row)) return true;
    this.#waiting.add(row);
    this.#bytes += file.size;
    this.#batch.bytes += file.size;
    const files = this.#batch.files.push({ row, host: host.id, path: join(output, path), checksum });
    if (files >= BATCH.files || this.#batch.bytes >= BATCH.bytes) this.#flush();
    else if (files === 1) queueMicrotask(() => this.#flush());
    return true;
  }

  async hasRoom(): Promise<void> {
    while (this.#waiting.size > MOST_WAITING && this.#tasks.size > 0) await Promise.race(this.#tasks);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #flush(): void {
    const { files } = this.#batch;
    if (files.length === 0) return;
    this.#batch = { files: [], bytes: 0 };
    // Files whose thread has died are fetched.
    const task = this.#pool
      .run("checkExisting", files, this.#hashed)
      .catch((): Found[] => [])
      .then((found) => {
        this.#tasks.delete(task);
        this.#change(() => this.#settle(files, found));
      });
    this.#tasks.add(task);
  }

  #settle(files: Candidate[], found: Found[]): void {
    const { queue, requeue, hosts, rows, results } = this.#tables;
    const taken: [NewResult][] = [];
    for (const [index, { row, host }] of files.entries()) {
      const file = found[index];
      this.#waiting.delete(row);
      if (!requeue.release(row)) continue;
      if (!file) queue.add(hosts.get(host), row);
      else {
        rows.setPrevious(row, undefined);
        const details = JSON.stringify(detailsOf({}, { answered: false, attempts: 0 }, file));
        const outcome: Stored = { kind: "stored", bytes: file.bytes, details };
        taken.push([newResult({ kind: "file", id: row, home: host, ticket: 0, url: "" }, host, -1, outcome, details)]);
      }
    }
    results.add(taken);
  }
}
