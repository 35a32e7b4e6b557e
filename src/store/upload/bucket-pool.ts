/** Threads that talk to buckets, so that signing and hashing hold nothing else up. They start when they are first needed. */
import type { Piscina } from "piscina";
import type { PlainError } from "../../model/errors.js";
import { fromPlain } from "../../model/errors.js";
import { threadArguments } from "../../runtime/threads.js";
import type { BucketTasks } from "./tasks.js";

const MOST_THREADS = 4;
export const TASKS_AT_ONCE = 32;

type Values<Name extends keyof BucketTasks> = BucketTasks[Name] extends (s3: never, ...values: infer Rest) => unknown
  ? Rest
  : never;

export class BucketPool {
  readonly #threads: number;
  #pool: Promise<Piscina> | undefined;

  /** `threads` is the run's number of workers' threads. */
  constructor(threads: number) {
    this.#threads = Math.min(Math.ceil(threads / 2), MOST_THREADS);
  }

  async run<Name extends keyof BucketTasks>(
    name: Name,
    ...values: Values<Name>
  ): Promise<Awaited<ReturnType<BucketTasks[Name]>>> {
    const options = {
      filename: new URL("../../../workers/tasks/bucket.js", import.meta.url).href,
      minThreads: this.#threads,
      maxThreads: this.#threads,
      // Room for the lists beside the uploads.
      concurrentTasksPerWorker: 2 * TASKS_AT_ONCE,
      atomics: "disabled",
    } as const;
    this.#pool ??= import("piscina").then(({ Piscina }) => new Piscina({ ...options, ...threadArguments() }));
    const answer = (await (await this.#pool).run([name, ...values])) as { value: never } | { error: PlainError };
    if ("error" in answer) throw fromPlain(answer.error);
    return answer.value;
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy();
  }
}
