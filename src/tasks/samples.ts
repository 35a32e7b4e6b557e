/** The files of a folder's `ok` rows, wherever they are stored. */
import { join } from "node:path";
import type { Database } from "../frontier/db/database.js";
import { readFact } from "../frontier/db/folder.js";
import { type StoredSample, samplesOf } from "../frontier/queries/repack.js";
import { Archives } from "../frontier/tables/archives.js";
import type { Result } from "../model/result.js";
import { extensionOf } from "../model/urls.js";
import { type Archive, finalPaths } from "../store/archives/archive.js";
import { whereIs } from "../store/archives/mend.js";
import type { Chunks } from "../store/hashing.js";
import { type Extent, extentOf, readStored } from "./stored.js";

/** Those that nearly every reader of pictures decodes. */
export const isPictureType = (extension: string): boolean => /^(jpe?g|a?png|gif|webp|bmp|tiff?|avif)$/.test(extension);

/** Without a look at its bytes. */
export function mayBePicture({ member, path, url, content_type, meta }: Result): boolean {
  if (member) return isPictureType(extensionOf(member));
  const isResized = !!meta?.original_sha256;
  const isUnknown = /^$|octet-stream/i.test(content_type ?? "") && !extensionOf(path ?? url);
  return (
    isResized ||
    isUnknown ||
    /^image\//i.test(content_type ?? "") ||
    [path ?? "", url].some((name) => isPictureType(extensionOf(name)))
  );
}

export class StoredSamples {
  readonly #archives: Map<number, Archive>;

  constructor(
    readonly db: Database,
    readonly output: string,
    readonly signal?: AbortSignal,
  ) {
    this.#archives = new Map(new Archives(db).all().map((archive) => [archive.number, archive]));
  }

  /** In the order of `rows`. A file that is missing has no chunks. `use` is called again if a download breaks off. */
  read(rows: number[], use: (sample: StoredSample, chunks: Chunks | undefined) => Promise<void>): Promise<void> {
    const folder = { output: this.output, upload: readFact(this.db, "remembered")?.upload, signal: this.signal };
    return readStored(folder, this.#extentsOf(rows), use);
  }

  *#extentsOf(rows: number[]): Generator<StoredSample & Extent> {
    for (const sample of samplesOf(this.db, rows))
      yield { ...sample, ...extentOf(this.#pathOf(sample), sample.position, sample.result) };
  }

  #pathOf({ result, archive: number }: StoredSample): string {
    const archive = this.#archives.get(number ?? -1);
    if (!archive) return join(this.output, result.path as string);
    return archive.finished ? finalPaths(this.output, archive.name).archive : whereIs(this.output, archive).path;
  }
}
