/** Runs the functions of one file in `tasks/` on piscina threads. An error comes back as it was thrown. */
import type { Piscina } from "piscina";
import { fromPlain, type PlainError } from "../model/errors.js";
import { threadArguments } from "./threads.js";

export type TaskAnswer = { value: unknown } | { error: PlainError };

interface Threads {
  minThreads: number;
  maxThreads: number;
  idleTimeout?: number;
  concurrentTasksPerWorker?: number;
}

export class TaskPool<Tasks extends Record<keyof Tasks, (...values: never[]) => unknown>> {
  readonly #file: string;
  readonly #threads: Threads;
  #piscina: Promise<Piscina> | undefined;
  #closed = false;

  constructor(file: string, threads: Threads) {
    this.#file = file;
    this.#threads = threads;
  }

  /** The first task does this too. */
  start(): Promise<Piscina> {
    const options = {
      filename: new URL("../tasks/thread.js", import.meta.url).href,
      workerData: this.#file,
      idleTimeout: Infinity,
      atomics: "disabled",
      ...this.#threads,
      ...threadArguments(),
    } as const;
    this.#piscina ??= import("piscina").then(({ Piscina }) => new Piscina(options));
    return this.#piscina;
  }

  async run<Name extends keyof Tasks>(
    name: Name,
    ...values: Parameters<Tasks[Name]>
  ): Promise<Awaited<ReturnType<Tasks[Name]>>> {
    const piscina = this.#closed ? undefined : await this.start();
    if (!piscina || this.#closed) throw new Error(`the threads for ${this.#file} are closed`);
    const answer = (await piscina.run([name, values])) as TaskAnswer;
    if ("error" in answer) throw fromPlain(answer.error);
    return answer.value as Awaited<ReturnType<Tasks[Name]>>;
  }

  /** Tasks under way fail. None may be in a query, since ending its thread would abort the process. */
  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#piscina)?.destroy();
  }
}
