/** What a run asks of a bucket. A thread runs several of these at once. */
import type { BucketTasks } from "../store/upload/bucket-pool.js";
import { describeObject, objectsAt, saveObject } from "../store/upload/get.js";
import { probeBucket } from "../store/upload/probe.js";
import { removeObject, Upload } from "../store/upload/put.js";
import { placeOf, S3, sharedS3 } from "../store/upload/s3.js";
import { abortNotedUploads } from "../store/upload/unfinished.js";

let loading: Promise<S3> | undefined;

/** Lists may be in a public bucket, and in another region than the uploads. */
const listsS3 = (): Promise<S3> => (loading ??= S3.load(undefined, true));

export const { probe, abortUnfinished, move, remove, list, describe, save }: BucketTasks = {
  probe: async (url, options) => probeBucket(await sharedS3(), url, options),
  abortUnfinished: async (output) => abortNotedUploads(await sharedS3(), output),
  async move(to, files) {
    for (const file of files) await new Upload(await sharedS3(), to, file).move();
  },
  async remove({ url, owner }, paths) {
    for (const path of paths) await removeObject(await sharedS3(), placeOf(url, path), owner, { atStart: "own" });
  },
  list: async (url) => objectsAt(await listsS3(), url),
  describe: async (url) => describeObject(await listsS3(), placeOf(url)),
  save: async (url, path) => saveObject(await listsS3(), placeOf(url), path),
};
