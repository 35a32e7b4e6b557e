/** Threads that talk to buckets, so that signing and hashing hold nothing else up. They start when they are first needed. */
import { TaskPool } from "../../runtime/task-pool.js";
import type { Conditions, Destination, Outgoing } from "./destination.js";
import type { ProbeOptions } from "./probe.js";

const MOST_THREADS = 4;

export const TASKS_AT_ONCE = 32;

export interface BucketTasks {
  /** It throws if the bucket cannot be used. */
  probe(url: string, options: ProbeOptions): Promise<Conditions>;
  abortUnfinished(output: string): Promise<void>;
  /** One after the other. */
  move(to: Destination, files: Outgoing[]): Promise<void>;
  /** Those of these objects that are the folder's own. It names a missing permission at once. */
  remove(to: Destination, paths: string[]): Promise<void>;
  list(url: string): Promise<string[]>;
  describe(url: string): Promise<{ size: number; etag: string } | undefined>;
  /** Gives the object's SHA-256. */
  save(url: string, path: string): Promise<string | undefined>;
}

export type BucketPool = TaskPool<BucketTasks>;

/** `workerThreads` is the run's `--threads`. */
export function bucketPool(workerThreads: number): BucketPool {
  const threads = Math.min(Math.ceil(workerThreads / 2), MOST_THREADS);
  // Room for the lists beside the uploads.
  return new TaskPool("bucket", {
    minThreads: threads,
    maxThreads: threads,
    concurrentTasksPerWorker: 2 * TASKS_AT_ONCE,
  });
}
