/** Calls a function of the library on a thread of its own, so that a long query cannot keep a signal from being heard. */
import { addAbortListener, on } from "node:events";
import { Worker } from "node:worker_threads";
import type * as Library from "../index.js";
import { fromPlain, type PlainError } from "../model/errors.js";
import { threadArguments } from "../runtime/threads.js";

type Name = "status" | "report" | "verify" | "plan" | "bench";

/** The last argument has the options. `callbacks` names those that are functions, which stay on the main thread. */
export interface Call {
  name: Name;
  operands: unknown[];
  options: object;
  callbacks: string[];
}

export type FromCall = { callback: string; values: unknown[] } | { value: unknown } | { error: PlainError };

export async function onThread<Called extends Name>(
  signal: AbortSignal,
  name: Called,
  ...values: Required<Parameters<(typeof Library)[Called]>>
): Promise<Awaited<ReturnType<(typeof Library)[Called]>>> {
  const given = values.at(-1) as Record<string, unknown>;
  const callbacks = Object.keys(given).filter((key) => typeof given[key] === "function");
  const options = Object.fromEntries(Object.entries(given).filter(([key]) => !callbacks.includes(key)));
  const workerData: Call = { name, operands: values.slice(0, -1), options, callbacks };
  const stdin = [given.lists, given.input].flat().includes("-");
  const thread = new Worker(new URL("./call-thread.js", import.meta.url), { workerData, stdin, ...threadArguments() });
  if (thread.stdin) process.stdin.pipe(thread.stdin);
  const listener = addAbortListener(signal, () => thread.postMessage("stop"));
  try {
    for await (const [message] of on(thread, "message", { close: ["exit"] }) as AsyncIterable<[FromCall]>) {
      if ("callback" in message) {
        (given[message.callback] as (...values: unknown[]) => void)(...message.values);
        continue;
      }
      // It has closed its database, so its thread may be ended.
      await thread.terminate();
      if ("value" in message) return message.value as Awaited<ReturnType<(typeof Library)[Called]>>;
      signal.throwIfAborted();
      throw fromPlain(message.error);
    }
    throw new Error(`the thread of ${name} has ended without an answer`);
  } finally {
    listener[Symbol.dispose]();
    if (thread.stdin) process.stdin.unpipe(thread.stdin).pause();
  }
}
