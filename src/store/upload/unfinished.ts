/** An upload in parts costs money until it is completed or aborted. So each has a note in DIR, which outlasts a kill. */
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UPLOADS } from "../../model/places.js";
import { type Place, placeOf, type S3, urlOf } from "./s3.js";

/** A larger file goes in parts. */
export const PART_SIZE = 16 << 20;

/** Gives the note's path. The upload's id may be added as a second line. */
export function noteUpload(output: string, place: Place): string {
  const note = join(output, UPLOADS, randomUUID());
  mkdirSync(join(output, UPLOADS), { recursive: true });
  writeFileSync(note, urlOf(place));
  return note;
}

export async function abortNotedUploads(s3: S3, output: string): Promise<void> {
  const folder = join(output, UPLOADS);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const [url, id] = readFileSync(join(folder, name), "utf8").split("\n");
    if (url) await abortUpload(s3, placeOf(url), id);
    rmSync(join(folder, name));
  }
}

/** Without an id, as when the answer that had it was lost, it is every upload of that key. */
export async function abortUpload(s3: S3, place: Place, id: string | undefined): Promise<void> {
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
