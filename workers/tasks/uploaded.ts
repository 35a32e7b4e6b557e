/** What the tasks of `verify` and `repack` do for a file that has gone to the bucket. */
import { hash } from "node:crypto";
import { relative } from "node:path";
import { buffer } from "node:stream/consumers";
import { sha256Of } from "../../src/store/hashing.js";
import { readObject } from "../../src/store/upload/get.js";
import { placeOf, S3 } from "../../src/store/upload/s3.js";
import type { Extent } from "./hash.js";

/** Samples that lie together are read in one request, up to this. */
const LONGEST_SPAN = 64 << 20;
const FILES_AT_ONCE = 8;

let loading: Promise<S3> | undefined;

/** `path` is where it was on disk. */
export async function readUploaded<Value>(
  upload: string,
  output: string,
  [path, start, length]: Extent,
  use: (chunks: AsyncIterable<Buffer>) => Promise<Value>,
): Promise<Value | undefined> {
  loading ??= S3.load();
  return readObject(
    await loading,
    placeOf(upload, relative(output, path)),
    start === null ? undefined : { start, length },
    use,
  );
}

export async function hashInBucket(upload: string, output: string, files: Extent[]): Promise<(string | undefined)[]> {
  const [[path = "", start = null] = [], [, lastStart = null, lastLength = 0] = []] = [files[0], files.at(-1)];
  const span = start === null || lastStart === null ? Infinity : lastStart + lastLength - start;
  const isInOrder = files.every(
    ([each, position], index) => each === path && (position ?? 0) >= (files[index - 1]?.[1] ?? 0),
  );
  if (start !== null && span <= LONGEST_SPAN && isInOrder) {
    const bytes = await readUploaded(upload, output, [path, start, span], buffer);
    return files.map(
      ([, position, length]) =>
        bytes && hash("sha256", bytes.subarray((position as number) - start).subarray(0, length)),
    );
  }
  const hashes: (string | undefined)[] = [];
  const left = files.entries();
  const work = async (): Promise<void> => {
    for (const [index, file] of left) {
      const isEmptySample = file[1] !== null && file[2] === 0;
      hashes[index] = await readUploaded(
        upload,
        output,
        file,
        isEmptySample ? (chunks) => buffer(chunks).then(() => hash("sha256", "")) : sha256Of,
      );
    }
  };
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, work));
  return hashes;
}
