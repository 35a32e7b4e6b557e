/** What has yet to be uploaded. An archive has a mark of its own. Files go in the order of their results, behind one mark. */

import { type ImageSettings, storedType } from "../../model/images.js";
import type { Layout } from "../../model/layout.js";
import { hasArchives } from "../../model/layout.js";
import { DETAIL } from "../../model/result.js";
import { finalLength, objectsOf } from "../../store/archives/archive.js";
import type { Item, UploadQueue, UploadsLeft } from "../../store/upload/uploader.js";
import type { Database } from "../db/database.js";
import { readFact, writeFact } from "../db/folder.js";

const FILES = `FROM results CROSS JOIN rows ON id = row WHERE seq > ? AND status = 'ok' AND fetch IS NULL
  AND details ->> ${DETAIL.isDelivered} IS NULL`;
const ARCHIVES = "FROM archives WHERE finished AND uploaded IS NULL";

const leftOf = ([[items, bytes] = [0, 0]]: [number, number][]): UploadsLeft => ({ items, bytes });

/** For `status`. It counts an unfinished archive too, and a few files that have overtaken a slow one. */
export function notUploaded(db: Database, layout: Layout): UploadsLeft {
  if (hasArchives(layout))
    return leftOf(db.all("SELECT count(*), total(length) FROM archives WHERE uploaded IS NULL AND samples > 0"));
  return leftOf(db.all(`SELECT count(*), total(bytes) ${FILES}`, readFact(db, "uploadedUpTo") ?? 0));
}

export function noteUploaded(db: Database): void {
  if (readFact(db, "nothingUploaded")) writeFact(db, "nothingUploaded", false);
}

export const uploadQueue = (db: Database, layout: Layout): UploadQueue =>
  hasArchives(layout) ? new ArchiveUploads(db) : new FileUploads(db);

class FileUploads implements UploadQueue {
  /** Sequence numbers: of the last result that is counted in `#left`, and of the last that is taken. */
  #counted: number;
  #taken: number;
  readonly #left: UploadsLeft = { items: 0, bytes: 0 };
  /** Taken and not done, in order. */
  readonly #open = new Set<number>();

  readonly #images: ImageSettings | undefined;

  constructor(readonly db: Database) {
    this.#images = readFact(db, "remembered")?.images;
    this.#counted = this.#taken = readFact(db, "uploadedUpTo") ?? 0;
  }

  left(): UploadsLeft {
    const [[items, bytes]] = this.db.all(`SELECT count(*), total(bytes) ${FILES}`, this.#counted) as [[number, number]];
    this.#counted = this.#lastResult;
    this.#left.items += items;
    this.#left.bytes += bytes;
    // A refresh or a new checksum can take a result back after it was counted.
    if (this.#open.size === 0) {
      Object.assign(this.#left, { items: 0, bytes: 0 });
      if (this.#taken > (readFact(this.db, "uploadedUpTo") ?? 0)) writeFact(this.db, "uploadedUpTo", this.#taken);
    }
    return { ...this.#left };
  }

  take(count: number): Item[] {
    const from = `SELECT seq, path, bytes, details ->> ${DETAIL.contentType} AS type ${FILES} ORDER BY seq LIMIT ?`;
    const found = this.db.select<[number, string, number, string | null]>(
      "seq, path, bytes, type",
      from,
      this.#taken,
      count,
    );
    for (const [key] of found) this.#open.add(key);
    this.#taken = found.length < count ? this.#lastResult : (found.at(-1)?.[0] ?? this.#taken);
    return found.map(([key, path, bytes, type]) => ({
      key,
      files: [{ path, bytes, contentType: storedType(type ?? undefined, this.#images) }],
      bytes,
    }));
  }

  done({ key, bytes }: Item): void {
    noteUploaded(this.db);
    const isOldest = this.#open.values().next().value === key;
    this.#open.delete(key);
    this.#left.items--;
    this.#left.bytes -= bytes;
    if (isOldest)
      writeFact(
        this.db,
        "uploadedUpTo",
        ((this.#open.values().next().value as number | undefined) ?? this.#taken + 1) - 1,
      );
  }

  get #lastResult(): number {
    return this.db.value<number>("SELECT max(seq) FROM results") ?? 0;
  }
}

class ArchiveUploads implements UploadQueue {
  readonly #open = new Set<number>();

  constructor(readonly db: Database) {}

  left(): UploadsLeft {
    const items = this.#waiting(-1);
    return { items: items.length, bytes: items.reduce((sum, { bytes }) => sum + bytes, 0) };
  }

  take(count: number): Item[] {
    const items = this.#waiting(count + this.#open.size)
      .filter(({ key }) => !this.#open.has(key))
      .slice(0, count);
    for (const { key } of items) this.#open.add(key);
    return items;
  }

  /** With a `limit` of -1, all. */
  #waiting(limit: number): Item[] {
    const sql = `SELECT number, name, CAST(length AS REAL) ${ARCHIVES} ORDER BY number LIMIT ?`;
    const found = this.db.all<[number, string, number]>(sql, limit);
    return found.map(([key, name, length]) => {
      const bytes = finalLength({ name, length });
      return { key, files: objectsOf(name, bytes), bytes };
    });
  }

  done({ key }: Item): void {
    noteUploaded(this.db);
    this.#open.delete(key);
    this.db.run("UPDATE archives SET uploaded = 1 WHERE number = ?", key);
  }
}
