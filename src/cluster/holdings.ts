/**
 * What a holder has fetched and not yet uploaded. A file waits under its temporary name. Samples wait in spool files, which
 * are archives without a number. The frontier says what to upload and where, so only what it has accepted gets to the bucket.
 */

import { rmSync, writeFileSync } from "node:fs";
import { hasArchives } from "../model/layout.js";
import type { Stored, Unplaced } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import type { MachineSettings } from "../pool/local-channels.js";
import { Condition } from "../runtime/condition.js";
import { TaskPool } from "../runtime/task-pool.js";
import { finalLength, objectsOf, unfinishedPath } from "../store/archives/archive.js";
import { type ArchiveFormat, FORMATS } from "../store/archives/format.js";
import type { OpenArchive } from "../store/archives/reservations.js";
import { type BucketPool, bucketPool } from "../store/upload/bucket-pool.js";
import { type Item, Uploader, type UploadQueue, type UploadsLeft } from "../store/upload/uploader.js";
import type { Delivery, Receipt } from "../store/writers.js";

/** A spool file leaves the disk only with its last sample. */
const MOST_SPOOLED = 1000;

export interface Holding {
  request: Request;
  outcome: Stored | Unplaced;
}

export interface AssembleTasks {
  assemble(output: string, name: string, samples: Holding[]): Promise<NonNullable<Receipt["archive"]>>;
}

export interface HoldingsListener {
  delivered(receipt: Receipt): void;
  /** `isFull` may have changed. */
  changed(): void;
  fail(error: unknown): void;
}

export class Holdings {
  /** Files or samples that are not in the bucket yet. */
  readonly left: UploadsLeft = { items: 0, bytes: 0 };
  /** Until when it may publish. */
  readonly lease = new Float64Array(new SharedArrayBuffer(8));
  readonly #settings: MachineSettings;
  readonly #listener: HoldingsListener;
  readonly #buckets: BucketPool;
  readonly #assemblers = new TaskPool<AssembleTasks>("assemble", { minThreads: 1, maxThreads: 2 });
  readonly #byFetch = new Map<number, Holding>();
  /** By spool file: the samples that it has room for, and that are not in an archive yet. */
  readonly #spools = new Map<string, number>();
  /** By the delivery's id. One has a receipt from when it waits for the uploader. */
  readonly #deliveries = new Map<number, UploadsLeft & { receipt?: Receipt }>();
  readonly #unsent: Item[] = [];
  readonly #uploading: UploadsLeft = { items: 0, bytes: 0 };
  readonly #delivered = new Condition();
  #uploader: Uploader | undefined;
  #spoolFiles = 0;
  #assembling = 0;
  #closed = false;

  constructor(settings: MachineSettings, listener: HoldingsListener) {
    this.#settings = settings;
    this.#listener = listener;
    this.#buckets = bucketPool(settings.threads);
  }

  get isFull(): boolean {
    return this.#assembling > 1 || !!this.#uploader?.isFull;
  }

  /** Rejects if this machine's credentials cannot use the bucket. */
  probe(): Promise<unknown> {
    return this.#buckets.run("probe", this.#settings.upload as string, { atStart: "own" });
  }

  newSpool(): OpenArchive {
    const { output, layout, shardSize } = this.#settings;
    const file = `${++this.#spoolFiles}${(FORMATS[layout] as ArchiveFormat).extension}`;
    const room = Math.min(shardSize, MOST_SPOOLED);
    writeFileSync(unfinishedPath(output, { file }), "");
    this.#spools.set(file, room);
    return { name: file, file, length: 0, room };
  }

  /** An earlier copy is one whose report the run has not accepted. */
  keep(held: Holding): void {
    const earlier = this.#byFetch.get(held.request.fetch);
    if (earlier) count(this.left, -1, -earlier.outcome.bytes);
    this.#byFetch.set(held.request.fetch, held);
    count(this.left, 1, held.outcome.bytes);
  }

  deliver(delivery: Delivery): void {
    const { id } = delivery;
    if (delivery.kind === "ping") return this.#listener.delivered({ id });
    const held = (delivery.kind === "file" ? [delivery.fetch] : delivery.fetches).map((fetch) => this.#take(fetch));
    const bytes = held.reduce((sum, { outcome }) => sum + outcome.bytes, 0);
    this.#deliveries.set(id, { items: held.length, bytes });
    this.#uploader ??= this.#startUploader(delivery.to);
    if (delivery.kind === "archive") {
      this.#assemble(id, delivery.path, held).catch((error: unknown) => this.#closed || this.#listener.fail(error));
    } else {
      const [{ path, contentType }, file] = [delivery, ((held[0] as Holding).outcome as Unplaced).temporary];
      this.#upload({ key: id, files: [{ path, file, contentType, bytes }], bytes }, { id });
    }
    this.#listener.changed();
  }

  /** Settles when every delivery so far is in the bucket, or it is closed. */
  async idle(): Promise<void> {
    while (this.#deliveries.size > 0 && !this.#closed) await this.#delivered.wait();
  }

  /** Nothing is published once this has settled. */
  async close(): Promise<void> {
    this.#closed = true;
    this.lease[0] = 0;
    this.#uploader?.close();
    this.#delivered.notify();
    await Promise.all([this.#buckets.close(), this.#assemblers.close()]);
  }

  #take(fetch: number): Holding {
    const held = this.#byFetch.get(fetch);
    if (!held) throw new Error(`the run asks for row ${fetch}, which this machine does not have`);
    this.#byFetch.delete(fetch);
    return held;
  }

  async #assemble(id: number, name: string, held: Holding[]): Promise<void> {
    const { output } = this.#settings;
    this.#assembling++;
    const archive = await this.#assemblers.run("assemble", output, name, held);
    this.#assembling--;
    for (const { outcome } of held) {
      const file = outcome.sample?.file as string;
      const left = (this.#spools.get(file) as number) - 1;
      this.#spools.set(file, left);
      if (left === 0 && this.#spools.delete(file)) rmSync(unfinishedPath(output, { file }));
    }
    const bytes = finalLength({ name, length: archive.length });
    this.#upload({ key: id, files: objectsOf(name, bytes), bytes }, { id, archive });
    this.#listener.changed();
  }

  #upload(item: Item, receipt: Receipt): void {
    Object.assign(this.#deliveries.get(item.key) as object, { receipt });
    this.#unsent.push(item);
    count(this.#uploading, 1, item.bytes);
    this.#uploader?.committed();
  }

  #startUploader(to: Delivery["to"]): Uploader {
    const { output, layout } = this.#settings;
    const queue: UploadQueue = {
      left: () => ({ ...this.#uploading }),
      take: () => this.#unsent.splice(0),
      done: (item) => this.#ended(item),
    };
    const hooks = { changed: this.#listener.changed, fail: this.#listener.fail, recall() {} };
    const uploader = new Uploader(
      this.#buckets,
      { ...to, output, lease: this.lease },
      queue,
      hooks,
      hasArchives(layout) ? "archives" : "files",
    );
    uploader.committed();
    return uploader;
  }

  #ended(item: Item): void {
    const { items, bytes, receipt } = this.#deliveries.get(item.key) as UploadsLeft & { receipt: Receipt };
    this.#deliveries.delete(item.key);
    count(this.#uploading, -1, -item.bytes);
    count(this.left, -items, -bytes);
    this.#listener.delivered(receipt);
    this.#delivered.notify();
  }
}

function count(left: UploadsLeft, items: number, bytes: number): void {
  left.items += items;
  left.bytes += bytes;
}
