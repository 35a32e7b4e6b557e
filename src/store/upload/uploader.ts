/**
 * `--upload`, on the frontier's thread. What is finished and committed waits in the frontier, and is moved in that order. A
 * file leaves DIR only once it is in the bucket, so a kill costs at most the repeat of an upload.
 */

import { dirname } from "node:path";
import { Condition } from "../../runtime/condition.js";
import { removeIfEmpty } from "../files/existing.js";
import type { PlacerHooks } from "../store.js";
import { type BucketPool, TASKS_AT_ONCE } from "./bucket-pool.js";
import type { Destination, Outgoing } from "./destination.js";

/**
 * Beyond these bytes or items, nothing more is fetched. Archives get fewer bytes, since they count only once they are sealed.
 * Two items may always wait, so that one is sent while the next is made.
 */
const MOST_WAITING = { files: 128 << 20, archives: 64 << 20, items: 4096, leastItems: 2 };

/** No more are started while this much is on its way, beyond the first two. */
const MOST_BYTES_AT_ONCE = 128 << 20;

/** Beyond this many, emptied folders stay. */
const MOST_FOLDERS = 100_000;

/** A file, or an archive with its Parquet and stats files. */
export interface Item {
  key: number;
  files: [Outgoing, ...Outgoing[]];
  bytes: number;
}

export interface UploadsLeft {
  items: number;
  bytes: number;
}

/** The frontier's table provides it. */
export interface UploadQueue {
  /** To be called after `take`. */
  left(): UploadsLeft;
  /** Up to `count` more, of those that are committed. */
  take(count: number): Item[];
  done(item: Item): void;
}

export interface UploaderHooks extends Pick<PlacerHooks, "changed" | "fail"> {
  /** Too many bytes wait. The fetches that are handed out grow with the number of hosts, so they must not start either. */
  recall(): void;
}

export class Uploader {
  left: UploadsLeft = { items: 0, bytes: 0 };
  readonly #pool: BucketPool;
  readonly #to: Destination;
  readonly #queue: UploadQueue;
  readonly #hooks: UploaderHooks;
  readonly #mostBytes: number;
  readonly #taken: Item[] = [];
  readonly #moving = new Set<Item>();
  /** What an earlier run has left unfinished is gone. */
  readonly #cleared: Promise<void>;
  readonly #changed = new Condition();
  /** Those that files have left. */
  readonly #folders = new Set<string>();
  /** What earlier runs have left goes first, since a fetch may replace one of those files. */
  #hasCaughtUp = false;
  #isCleared = false;
  #closed = false;

  constructor(
    pool: BucketPool,
    to: Destination,
    queue: UploadQueue,
    hooks: UploaderHooks,
    holds: "files" | "archives",
  ) {
    this.#pool = pool;
    this.#to = to;
    this.#queue = queue;
    this.#hooks = hooks;
    this.#mostBytes = MOST_WAITING[holds];
    this.#cleared = pool.run("abortUnfinished", to.output);
    this.#cleared.then(
      () => {
        this.#isCleared = true;
        this.#changed.notify();
      },
      (error: unknown) => this.#closed || hooks.fail(error),
    );
  }

  get isFull(): boolean {
    const { items } = this.left;
    if (!this.#hasCaughtUp && items > 0) return true;
    return items > MOST_WAITING.items || this.#hasTooManyBytes;
  }

  committed(): void {
    if (this.#closed) return;
    this.#taken.push(...this.#queue.take(MOST_WAITING.items - this.#taken.length));
    const hadTooManyBytes = this.#hasTooManyBytes;
    this.left = this.#queue.left();
    if (this.#hasTooManyBytes && !hadTooManyBytes) this.#hooks.recall();
    this.#start();
    this.#wake();
  }

  async hasRoom(): Promise<void> {
    while (this.isFull && !this.#closed) await this.#changed.wait();
  }

  /** All that is committed is in the bucket, unless the run is stopping. */
  async idle(): Promise<void> {
    while (this.left.items > 0 && !this.#closed) await this.#changed.wait();
  }

  async finish(): Promise<void> {
    while (!this.#isCleared && !this.#closed) await this.#changed.wait();
    await this.idle();
    if (!this.#closed) for (const folder of this.#folders) removeIfEmpty(this.#to.output, folder);
  }

  close(): void {
    this.#closed = true;
    this.#wake();
  }

  get #hasTooManyBytes(): boolean {
    return this.left.items >= MOST_WAITING.leastItems && this.left.bytes > this.#mostBytes;
  }

  #start(): void {
    let bytes = [...this.#moving].reduce((sum, item) => sum + item.bytes, 0);
    while (
      this.#taken[0] &&
      this.#moving.size < TASKS_AT_ONCE &&
      (this.#moving.size < 2 || bytes < MOST_BYTES_AT_ONCE)
    ) {
      const { path } = this.#taken[0].files[0];
      if ([...this.#moving].some(({ files }) => files[0].path === path)) return;
      const item = this.#taken.shift() as Item;
      bytes += item.bytes;
      this.#moving.add(item);
      this.#move(item).catch((error: unknown) => this.#closed || this.#hooks.fail(error));
    }
  }

  async #move(item: Item): Promise<void> {
    await this.#cleared;
    await this.#pool.run("move", this.#to, item.files);
    if (this.#closed) return;
    this.#moving.delete(item);
    this.#queue.done(item);
    if (this.#folders.size < MOST_FOLDERS) this.#folders.add(dirname(item.files[0].path));
    this.left = { items: this.left.items - 1, bytes: this.left.bytes - item.bytes };
    this.#start();
    this.#wake();
    this.#hooks.changed();
  }

  #wake(): void {
    this.#hasCaughtUp ||= this.left.items === 0;
    this.#changed.notify();
  }
}
