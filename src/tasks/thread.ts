/** The entry of a `TaskPool`'s threads. */
import { workerData } from "node:worker_threads";
import { toPlain } from "../model/errors.js";
import type { TaskAnswer } from "../runtime/task-pool.js";

type Task = (...values: unknown[]) => unknown;

const tasks = (await import(`./${workerData}.js`)) as Record<string, Task>;

export default async function run([name, values]: [string, unknown[]]): Promise<TaskAnswer> {
  try {
    return { value: await (tasks[name] as Task)(...values) };
  } catch (error) {
    return { error: toPlain(error) };
  }
}
