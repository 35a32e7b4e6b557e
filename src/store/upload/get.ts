/** Reads from a bucket: lists, and what `verify` and `repack` need of uploaded files. */

import { createWriteStream } from "node:fs";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { UsageError } from "../../model/errors.js";
import { sha256OfFile } from "../hashing.js";
import { type AtStart, type Place, placeOf, type S3, urlOf } from "./s3.js";

/** Below one prefix. */
const MOST_LISTS = 1_000_000;

/** `use` is called again if the body breaks off. Undefined where there is no such object, or it ends before the range. */
export function readObject<Value>(
  s3: S3,
  place: Place,
  range: { start: number; length: number } | undefined,
  use: (chunks: AsyncIterable<Buffer>) => Promise<Value>,
): Promise<Value | undefined> {
  const Range = range && `bytes=${range.start}-${range.start + Math.max(range.length, 1) - 1}`;
  const read = async (body: unknown): Promise<Value> => use(body as Readable);
  return s3.call(`read ${urlOf(place)}`, async (client) => read((await client.getObject({ ...place, Range })).Body), {
    expected: [404, 416],
  });
}

/** Gives its SHA-256, if there is such an object. */
export function saveObject(s3: S3, place: Place, path: string): Promise<string | undefined> {
  return readObject(s3, place, undefined, async (chunks) => {
    await pipeline(chunks, createWriteStream(path));
    return sha256OfFile(path);
  });
}

/** Its length and tag. A mistake in the credentials or the bucket's name shows here at once. */
export async function describeObject(
  s3: S3,
  place: Place,
  atStart?: AtStart,
): Promise<{ size: number; etag: string } | undefined> {
  const head = await s3.call(`read ${urlOf(place)}`, (client) => client.headObject(place), {
    expected: [404],
    atStart,
  });
  return head && { size: head.ContentLength ?? 0, etag: head.ETag ?? "" };
}

/** The object at this URL, or else every one below it that is not empty, in the order of their names. */
export async function objectsAt(s3: S3, url: string): Promise<string[]> {
  const { Bucket, Key } = placeOf(url);
  if (Key && !Key.endsWith("/") && (await describeObject(s3, { Bucket, Key }, "new"))?.size) return [url];
  const Prefix = Key && `${Key.replace(/\/$/, "")}/`;
  const urls: string[] = [];
  for (let ContinuationToken: string | undefined, isFirst = true; isFirst || ContinuationToken; isFirst = false) {
    const page = await s3.call(`list ${url}`, (client) => client.listObjectsV2({ Bucket, Prefix, ContinuationToken }), {
      atStart: isFirst ? "new" : undefined,
    });
    for (const { Key = "", Size } of page?.Contents ?? []) if (Size) urls.push(urlOf({ Bucket, Key }));
    if (urls.length > MOST_LISTS) throw new UsageError(`${url} has over a million objects: name a longer prefix`);
    ContinuationToken = page?.NextContinuationToken;
  }
  return urls;
}
