/** The piscina tasks that talk to a bucket during a run. A thread runs several at once. */

import type { PlainError } from "../../src/model/errors.js";
import { diskHalt, isDiskFault, toPlain } from "../../src/model/errors.js";
import { S3 } from "../../src/store/upload/s3.js";
import { type BucketTasks, TASKS } from "../../src/store/upload/tasks.js";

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
