/** Puts one file into the bucket. The store checks each request's MD5, and replaces no object but this folder's own. */

import { createHash, randomUUID } from "node:crypto";
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { HaltError } from "../../model/errors.js";
import { UPLOADS } from "../../model/places.js";
import { quoted } from "../../runtime/units.js";
import { type AtStart, type Place, placeOf, type S3, statusOf, urlOf } from "./s3.js";

/** A store takes 10,000 parts at most, and some want all but the last of one size. */
const PARTS = { size: 16 << 20, most: 10_000, atOnce: 3 };

/** Every run has the same, so that the next one deletes what a kill has left. */
const PROBE = ".politeget-probe-7c1e4b52";

export interface Destination {
  output: string;
  /** `s3://BUCKET/PREFIX`. */
  url: string;
  /** The folder's id, which each of its objects has as metadata. */
  owner: string;
  /** Some stores ignore `If-None-Match`. */
  obeysConditions: boolean;
}

const withMd5 = (Body: Buffer): { Body: Buffer; ContentMD5: string } => ({
  Body,
  ContentMD5: createHash("md5").update(Body).digest("base64"),
});

/** Finds out whether the bucket can be written, and whether it obeys conditions. */
export async function probeBucket(s3: S3, url: string, atStart: AtStart): Promise<boolean> {
  const place = placeOf(url, PROBE);
  const object = { ...place, ...withMd5(Buffer.from("probe")) };
  const what = `write to --upload ${url}`;
  await s3.call(what, (client) => client.putObject(object), { atStart });
  let obeys = false;
  const refused = (error: unknown): void => {
    // Another run's probe can come between. The bucket then counts as one that does not obey, which is the safe side.
    if (![400, 409, 412, 501].includes(statusOf(error) ?? 0)) throw error;
    obeys = statusOf(error) === 412;
  };
  await s3.call(what, (client) => client.putObject({ ...object, IfNoneMatch: "*" }).catch(refused), { atStart });
  await s3.call(what, (client) => client.deleteObject(place), { atStart, expected: [403, 404] });
  return obeys;
}

/** Aborts the uploads in parts that a stop has left. */
export async function abortUploads(s3: S3, output: string): Promise<void> {
  const folder = join(output, UPLOADS);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const [url, id] = readFileSync(join(folder, name), "utf8").split("\n");
    if (url) await abort(s3, placeOf(url), id);
    rmSync(join(folder, name));
  }
}

/** Without an id, as when the answer that had it was lost, it is every upload of that key. */
async function abort(s3: S3, place: Place, id: string | undefined): Promise<void> {
  const what = `abort the unfinished upload of ${urlOf(place)}`;
  const all = { Bucket: place.Bucket, Prefix: place.Key };
  const uploads = id
    ? [{ Key: place.Key, UploadId: id }]
    : (await s3.call(what, (client) => client.listMultipartUploads(all)))?.Uploads;
  for (const { Key, UploadId } of uploads ?? []) {
    if (Key === place.Key)
      await s3.call(what, (client) => client.abortMultipartUpload({ ...place, UploadId }), { expected: [404] });
  }
}

/** Gives false for an object that stays, since someone else has written it. */
export async function removeObject(s3: S3, place: Place, owner: string, bytes: number | undefined): Promise<boolean> {
  const what = `delete ${urlOf(place)}`;
  const head = await s3.call(what, (client) => client.headObject(place), { expected: [404] });
  if (!head) return true;
  if (head.Metadata?.politeget !== owner || head.ContentLength !== (bytes ?? head.ContentLength)) return false;
  await s3.call(what, (client) => client.deleteObject(place));
  return true;
}

/** Fills the buffer from the file, as far as that goes, and gives the filled part. */
type Read = (buffer: Buffer, start: number) => Buffer;

export class Upload {
  readonly #place: Place;
  readonly #what: string;

  constructor(
    readonly s3: S3,
    readonly to: Destination,
    /** Relative to DIR. */
    readonly path: string,
  ) {
    this.#place = placeOf(to.url, path);
    this.#what = `upload ${urlOf(this.#place)}`;
  }

  /** The file leaves DIR once it is in the bucket. One that has left already must be there. `bytes` is its recorded length. */
  async move(bytes?: number): Promise<void> {
    const { output } = this.to;
    const file = join(output, this.path);
    const check = (size: number | undefined): void => {
      if (size !== undefined && size === (bytes ?? size)) return;
      throw new HaltError(`${file} is missing or has changed: run politeget verify ${quoted(output)} first`);
    };
    if (!existsSync(file)) return check(await this.#sizeThere());
    const descriptor = openSync(file, "r");
    try {
      const { size } = fstatSync(descriptor);
      check(size);
      const read: Read = (buffer, start) => {
        const bytes = buffer.subarray(0, size - start);
        for (let done = 0, count = 0; done < bytes.length; done += count) {
          count = readSync(descriptor, bytes, done, bytes.length - done, start + done);
          if (count === 0) throw new HaltError(`${file} has changed on its way to the bucket`);
        }
        return bytes;
      };
      await (size <= PARTS.size ? this.#putWhole(read(Buffer.allocUnsafe(size), 0)) : this.#putInParts(size, read));
    } finally {
      closeSync(descriptor);
    }
    rmSync(file);
  }

  /** The length of this folder's object, if that is there. Anyone else's halts the run. */
  async #sizeThere(): Promise<number | undefined> {
    const head = await this.s3.call(this.#what, (client) => client.headObject(this.#place), { expected: [404] });
    if (!head || head.Metadata?.politeget === this.to.owner) return head && (head.ContentLength ?? 0);
    throw new HaltError(
      `${urlOf(this.#place)} is there already, and is not from this folder. It stays: move it away and run the same command again, or, if nothing has been uploaded yet, give another --upload`,
    );
  }

  async #putWhole(bytes: Buffer): Promise<void> {
    const object = { ...this.#place, ...withMd5(bytes), Metadata: { politeget: this.to.owner } };
    const conditional = { ...object, IfNoneMatch: "*" };
    const isNew =
      this.to.obeysConditions &&
      (await this.s3.call(this.#what, (client) => client.putObject(conditional), { expected: [412] }));
    if (isNew) return;
    await this.#sizeThere();
    await this.s3.call(this.#what, (client) => client.putObject(object));
  }

  async #putInParts(size: number, read: Read): Promise<void> {
    const [{ s3 }, place, what] = [this, this.#place, this.#what];
    const note = join(this.to.output, UPLOADS, randomUUID());
    const partSize = Math.max(PARTS.size, Math.ceil(size / PARTS.most));
    mkdirSync(join(this.to.output, UPLOADS), { recursive: true });
    let attempt: { UploadId: string | undefined } | undefined;
    // A store may lose an upload, or another writer may come between. Then it begins again, after a look at what is there.
    await s3.call(what, async (client) => {
      if (attempt) await abort(s3, place, attempt.UploadId);
      await this.#sizeThere();
      attempt = { UploadId: undefined };
      writeFileSync(note, urlOf(place));
      const { UploadId } = await client.createMultipartUpload({ ...place, Metadata: { politeget: this.to.owner } });
      attempt = { UploadId };
      appendFileSync(note, `\n${UploadId}`);
      const Parts = Array.from({ length: Math.ceil(size / partSize) }, (_, index) => ({
        PartNumber: index + 1,
        ETag: "",
      }));
      const unsent = Parts.values();
      const sendParts = async (): Promise<void> => {
        const buffer = Buffer.allocUnsafe(partSize);
        for (const part of unsent) {
          const { PartNumber } = part;
          const request = { ...place, UploadId, PartNumber, ...withMd5(read(buffer, (PartNumber - 1) * partSize)) };
          part.ETag = (await s3.call(what, (each) => each.uploadPart(request), { expected: [404] }))?.ETag ?? "";
        }
      };
      await Promise.all(Array.from({ length: PARTS.atOnce }, sendParts));
      const condition = (await this.#sizeThere()) === undefined && this.to.obeysConditions ? { IfNoneMatch: "*" } : {};
      const parts = { ...place, UploadId, MultipartUpload: { Parts }, ...condition };
      const done = await s3.call(what, (each) => each.completeMultipartUpload(parts), {
        expected: [400, 404, 409, 412],
      });
      if (!done) throw Object.assign(new Error(), { code: "it has lost the parts" });
    });
    rmSync(note);
  }
}
