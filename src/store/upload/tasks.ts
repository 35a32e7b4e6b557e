/** What a run asks of a bucket. Each is called on a thread of the `BucketPool`. */
import { describeObject, objectsAt, saveObject } from "./get.js";
import type { Destination } from "./put.js";
import { abortUnfinished, probe, Upload } from "./put.js";
import { placeOf, type S3 } from "./s3.js";

export const TASKS = {
  probe,
  abortUnfinished,
  objectsAt,
  describe: (s3: S3, url: string) => describeObject(s3, placeOf(url), false),
  save: (s3: S3, url: string, path: string) => saveObject(s3, placeOf(url), path),
  /** One after the other. `bytes` is the length of the first. */
  async move(s3: S3, to: Destination, paths: string[], bytes: number): Promise<void> {
    for (const [index, path] of paths.entries()) await new Upload(s3, to, path).move(index === 0 ? bytes : undefined);
  },
};

export type BucketTasks = typeof TASKS;
