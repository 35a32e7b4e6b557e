/** What a run asks of a bucket. A thread runs several of these at once. */
import type { BucketTasks } from "../../src/store/upload/bucket-pool.js";
import { describeObject, objectsAt, saveObject } from "../../src/store/upload/get.js";
import { abortUploads, probeBucket, Upload } from "../../src/store/upload/put.js";
import { placeOf, sharedS3 } from "../../src/store/upload/s3.js";

export const { probe, abortUnfinished, move, list, describe, save }: BucketTasks = {
  probe: async (url, atStart) => probeBucket(await sharedS3(), url, atStart),
  abortUnfinished: async (output) => abortUploads(await sharedS3(), output),
  async move(to, paths, bytes) {
    const s3 = await sharedS3();
    for (const [index, path] of paths.entries()) await new Upload(s3, to, path).move(index === 0 ? bytes : undefined);
  },
  list: async (url) => objectsAt(await sharedS3(), url),
  describe: async (url) => describeObject(await sharedS3(), placeOf(url)),
  save: async (url, path) => saveObject(await sharedS3(), placeOf(url), path),
};
