/**
 * The one way into the queue. It decides what a fetch may replace, and has a file that may be its result hashed first, on
 * other threads, so that it waits for no host. Meanwhile the fetch stays in `requeue`, where a run after a kill finds it.
 */
import { join } from "node:path";

import type { Previous } from "../../model/fetch.js";
import type { Stored } from "../../model/outcome.js";
import { detailsOf, type NewResult, newResult } from "../../model/result.js";
import type { RowOptions } from "../../model/row.js";
import { TaskPool } from "../../runtime/task-pool.js";
import type { Settings } from "../../settings/settings.js";
import {
  decideOnFile,
  type ExistingTasks,
  type Found,
  type StoredFile,
  type Wanted,
} from "../../store/files/existing.js";
import type { Enqueue } from "../tables/requeue.js";
import type { RowTables } from "../tables/row-tables.js";

/** What one task takes on. */
const BATCH = { files: 128, bytes: 32 << 20 };

/** Reading stops while more files than this wait. */
const MOST_WAITING = 4096;

interface Candidate extends Wanted {
  row: number;
  host: number;
  previous: Previous | undefined;
}

export class ExistingFiles {
  readonly #settings: Settings;
  readonly #tables: RowTables;
  readonly #change: (work: () => void) => void;
  readonly #pool: TaskPool<ExistingTasks>;
  readonly #waiting = new Map<number, Candidate>();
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

  readonly enqueue: Enqueue = (host, { id: row, path, options }, earlier) => {
    const { rows, queue, requeue, hosts } = this.#tables;
    if (path === null) return queue.add(host, row);
    const given = options ? (JSON.parse(options) as RowOptions) : {};
    // What an earlier run's `--existing` allowed is decided anew.
    const stored = earlier?.existing ? undefined : earlier;
    const { previous, bytesToHash: bytes } = decideOnFile(this.#settings, path, given, stored);
    if (previous !== earlier) rows.setPrevious(row, previous);
    if (bytes === undefined) return queue.add(host, row);

    hosts.put(host);
    requeue.add([row]);
    this.#hash({
      row,
      host: host.id,
      previous,
      path: join(this.#settings.output, path),
      bytes,
      checksum: previous?.isCurrent ? { algorithm: "sha256", hex: previous.sha256 as string } : given.checksum,
    });
  };

  async hasRoom(): Promise<void> {
    while (this.#waiting.size > MOST_WAITING && this.#tasks.size > 0) await Promise.race(this.#tasks);
  }

  /** `owner` marks the folder's objects. Gives the paths of the files that stay, since someone has changed them. */
  async remove(files: StoredFile[], owner: string): Promise<string[]> {
    const { output, upload } = this.#settings;
    return files.length > 0 ? this.#pool.run("removeStored", { output, upload }, owner, files) : [];
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #hash(file: Candidate): void {
    const waiting = this.#waiting.get(file.row);
    if (waiting?.host === file.host && waiting.checksum?.hex === file.checksum?.hex) return;
    this.#waiting.set(file.row, file);
    this.#bytes += file.bytes;
    this.#batch.bytes += file.bytes;
    const files = this.#batch.files.push(file);
    if (files >= BATCH.files || this.#batch.bytes >= BATCH.bytes) this.#flush();
    else if (files === 1) queueMicrotask(() => this.#flush());
  }

  #flush(): void {
    const { output, upload } = this.#settings;
    const { files } = this.#batch;
    if (files.length === 0) return;
    this.#batch = { files: [], bytes: 0 };
    // Files whose thread has died are fetched.
    const task = this.#pool
      .run("checkExisting", { output, upload }, files, this.#hashed)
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
    for (const [index, { row, host, previous }] of files.entries()) {
      const file = found[index];
      // The row has got another checksum or URL meanwhile.
      if (this.#waiting.get(row) !== files[index]) continue;
      this.#waiting.delete(row);
      if (!requeue.release(row)) continue;
      if (!file) queue.add(hosts.get(host), row);
      else {
        rows.setPrevious(row, undefined);
        const kept = previous?.sha256 === file.sha256 ? previous.result : undefined;
        const details = kept?.details ?? JSON.stringify(detailsOf({}, { answered: false, attempts: 0 }, file));
        const outcome: Stored = { kind: "stored", bytes: file.bytes, details };
        taken.push([
          newResult({ kind: "file", id: row, sourceHost: host, ticket: 0, url: "" }, host, -1, outcome, details),
        ]);
      }
    }
    results.add(taken);
  }
}
