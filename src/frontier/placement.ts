/** Brings the files of a run's results to their last place: through the layout's placer, and with `--upload` into the bucket. */

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { HaltError } from "../model/errors.js";
import { hasArchives } from "../model/layout.js";
import type { Unplaced } from "../model/outcome.js";
import { TEMPORARY } from "../model/places.js";
import { DETAIL, type Details, type NewResult } from "../model/result.js";
import { abortable } from "../runtime/abort.js";
import type { Settings } from "../settings/settings.js";
import { finalPaths } from "../store/archives/archive.js";
import { ArchivePlacer } from "../store/archives/archive-placer.js";
import { temporaryPath } from "../store/recovery.js";
import type { Placer, PlacerHooks } from "../store/store.js";
import type { BucketPool } from "../store/upload/bucket-pool.js";
import { Deliveries, type OnDelivered } from "../store/upload/deliveries.js";
import type { Destination } from "../store/upload/destination.js";
import { Uploader, type UploaderHooks } from "../store/upload/uploader.js";
import { type Parcel, PUBLISHING_LEASE, type WriterEvent, type WriterOrder } from "../store/writers.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { FilePlacer } from "./file-placer.js";
import type { RowTables } from "./tables/row-tables.js";
import { noteUploaded, uploadQueue } from "./tables/uploads.js";
import { type Buckets, destinationOf } from "./uploading.js";

/** Nothing is handed out while this many files wait for their place. */
const MOST_UNPLACED = 4096;

export interface PlacementHooks
  extends Omit<PlacerHooks, "assign" | "deliver" | "uploads">,
    Pick<UploaderHooks, "recall"> {
  order(writer: string, order: WriterOrder): void;
  /** After this fault, what is recorded can still be committed. */
  failUpload(error: unknown): void;
}

export class Placement {
  readonly placer: Placer;
  readonly uploader: Uploader | undefined;
  readonly #db: Database;
  readonly #output: string;
  readonly #tables: RowTables;
  readonly #hooks: PlacementHooks;
  readonly #pool: BucketPool;
  readonly #to: Destination | undefined;
  readonly #deliveries: Deliveries | undefined;
  readonly #closing = new AbortController();
  /** While it runs, the holders of a run that was cut off may still publish, and could replace what this run uploads. */
  #earlierLeases: NodeJS.Timeout | undefined;
  #hasHolders = false;

  constructor(db: Database, settings: Settings, tables: RowTables, buckets: Buckets, hooks: PlacementHooks) {
    const [{ layout }, to] = [settings, destinationOf(db, settings, buckets)];
    const holds = hasArchives(layout) ? "archives" : "files";
    this.#db = db;
    this.#output = settings.output;
    this.#tables = tables;
    this.#hooks = hooks;
    this.#pool = buckets.pool;
    this.#to = to;
    this.#deliveries = to && new Deliveries(to, hooks.order);
    this.uploader =
      to && new Uploader(buckets.pool, to, uploadQueue(db, layout), { ...hooks, fail: hooks.failUpload }, holds);
    if (readFact(db, "strays"))
      this.#earlierLeases = setTimeout(() => {
        this.#earlierLeases = undefined;
        hooks.changed();
      }, PUBLISHING_LEASE);
    const own: PlacerHooks = {
      ...hooks,
      assign: (writer, archive) => hooks.order(writer, { kind: "fill", archive }),
      deliver: (holder, parcel, bytes, done) => {
        noteUploaded(db);
        if (parcel.kind === "archive") this.#noteStrays(Object.values(finalPaths(".", parcel.path)));
        else if (!this.#hasHolders) this.#noteStrays([]);
        this.#deliver(holder, parcel, bytes, done);
      },
      uploads: this.uploader,
    };
    this.placer =
      holds === "archives" ? new ArchivePlacer(settings, tables.archives, own) : new FilePlacer(settings, tables, own);
  }

  get isBehind(): boolean {
    return !!this.#earlierLeases || this.placer.waiting >= MOST_UNPLACED || !!this.uploader?.isFull;
  }

  hear(event: WriterEvent): void {
    this.#deliveries?.hear(event);
    this.placer.hear?.(event);
    if (event.kind === "stopped") this.#hooks.order(event.writer, { kind: "last" });
  }

  /** The absolute path of a list that was fetched. A holder passes it through the bucket, unless it is lost first. */
  async listFile({ id, outcome, details }: NewResult): Promise<string | undefined> {
    const { holder, temporary, bytes } = outcome as Unplaced;
    if (!holder) return temporaryPath(this.#output, temporary);
    // Only someone who may list the bucket can find this name.
    const path = `.politeget-list-${(JSON.parse(details) as Details)[DETAIL.sha256]}${id}`;
    const [to, file] = [this.#to as Destination, join(this.#output, TEMPORARY, `list${id}`)];
    this.#noteStrays([path]);
    const parcel = { kind: "file", fetch: id, path, contentType: undefined } as const;
    if (!(await new Promise((resolve) => this.#deliver(holder, parcel, bytes, resolve)))) return undefined;
    mkdirSync(join(this.#output, TEMPORARY), { recursive: true });
    const isSaved = await this.#pool.run("save", `${to.url}/${path}`, file);
    await this.#pool.run("remove", to, [path]);
    return isSaved && file;
  }

  /** No more results will come. Unless it `isEarly`, every row has one. */
  async finish(isEarly: boolean): Promise<void> {
    await this.placer.seal?.();
    if (!isEarly) await this.placer.finish?.();
    await this.uploader?.finish();
    if (this.#to && !this.uploader?.left.items)
      await abortable(this.#clearAfterHolders(this.#to), this.#closing.signal);
  }

  close(): Promise<void> {
    this.#closing.abort(new HaltError("the run was stopped"));
    clearTimeout(this.#earlierLeases);
    this.uploader?.close();
    return this.placer.close();
  }

  #deliver(holder: string, parcel: Parcel, bytes: number, done: OnDelivered): void {
    (this.#deliveries as Deliveries).order(holder, parcel, bytes, done);
  }

  /** A holder is about to upload these. If it is lost, or this run is killed, they may be there with no row. */
  #noteStrays(paths: string[]): void {
    writeFact(this.#db, "strays", [...new Set([...this.#strays(), ...paths])]);
    this.#hasHolders = true;
    this.#hooks.commit();
  }

  #strays(): string[] {
    const strays = readFact(this.#db, "strays") ?? [];
    return strays.filter((path) => !this.#tables.archives.has(Number.parseInt(path, 10)));
  }

  async #clearAfterHolders(to: Destination): Promise<void> {
    await this.#pool.run("abortUnfinished", to.output);
    if (!readFact(this.#db, "strays") || this.#earlierLeases) return;
    await this.#pool.run("remove", to, this.#strays().reverse());
    writeFact(this.#db, "strays", null);
  }
}
