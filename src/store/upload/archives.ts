/** What `verify` needs of archives that have gone to the bucket. */

import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { TEMPORARY } from "../../model/places.js";
import { type Archive, finalLength, finalPaths } from "../archives/archive.js";
import { describeObject, saveObject } from "./get.js";
import { removeObject } from "./put.js";
import { placeOf, S3 } from "./s3.js";

export class UploadedArchives {
  private constructor(
    readonly s3: S3,
    readonly upload: string,
    readonly output: string,
  ) {}

  /** A bucket that is not there, or not ours to read, must not look like one that has lost everything. */
  static async open(upload: string, output: string, signal?: AbortSignal): Promise<UploadedArchives> {
    const s3 = await S3.load(signal);
    const { Bucket, Key } = placeOf(upload);
    await s3.call(`read ${upload}`, (client) => client.listObjectsV2({ Bucket, Prefix: Key, MaxKeys: 1 }), {
      atStart: "own",
    });
    return new UploadedArchives(s3, upload, output);
  }

  /** Each of its files is on disk or in the bucket, and the archive has its length. */
  async isIntact({ name, length }: Archive): Promise<boolean> {
    const sizeOf = async (path: string): Promise<number | undefined> =>
      statSync(path, { throwIfNoEntry: false })?.size ??
      (await describeObject(this.s3, placeOf(this.upload, basename(path))))?.size;
    const { archive, parquet, stats } = finalPaths(this.output, name);
    const [own, ...others] = await Promise.all([archive, parquet, stats].map(sizeOf));
    return own === finalLength({ name, length }) && others.every(Boolean);
  }

  /** Deletes this folder's objects for an archive that has no good sample left. */
  async remove({ name }: Archive, owner: string | undefined): Promise<void> {
    for (const path of Object.values(finalPaths(".", name)).reverse())
      if (owner) await removeObject(this.s3, placeOf(this.upload, path), owner, { atStart: "own" });
  }

  /** To be mended, it comes back into the folder. The next run uploads it again. */
  async bringBack({ name }: Archive): Promise<void> {
    const [path, temporary] = [join(this.output, name), join(this.output, TEMPORARY, name)];
    if (existsSync(path)) return;
    mkdirSync(join(this.output, TEMPORARY), { recursive: true });
    if (await saveObject(this.s3, placeOf(this.upload, name), temporary)) renameSync(temporary, path);
  }
}
