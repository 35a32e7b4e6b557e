/** The piscina tasks that talk to a bucket during a run. A thread runs several at once. */

import type { PlainError } from "../../src/model/errors.js";
import { diskHalt, isDiskFault, toPlain } from "../../src/model/errors.js";
import { describeObject, objectsAt, saveObject } from "../../src/store/upload/get.js";
import type { Destination } from "../../src/store/upload/put.js";
import { abortUnfinished, probe, Upload } from "../../src/store/upload/put.js";
import { placeOf, S3 } from "../../src/store/upload/s3.js";

const TASKS = {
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

let loading: Promise<S3> | undefined;

export default async function run([name, ...values]: [keyof BucketTasks, ...unknown[]]): Promise<
  { value: unknown } | { error: PlainError }
> {
  try {
    loading ??= S3.load();
    return { value: await (TASKS[name] as (s3: S3, ...values: unknown[]) => unknown)(await loading, ...values) };
  } catch (error) {
    return { error: toPlain(isDiskFault(error) ? diskHalt("the output folder", error) : error) };
  }
}
