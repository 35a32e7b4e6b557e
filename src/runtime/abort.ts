/** Stopping work that does not watch an `AbortSignal` by itself. */
import { addAbortListener, setMaxListeners } from "node:events";

/** How often a flag is looked at, in milliseconds. */
const POLL_EVERY = 100;

/** Rejects with the signal's reason as soon as that aborts. The work itself goes on. */
export function abortable<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** A signal cannot cross threads. This one aborts once another thread has set the flag to 1. */
export function signalOf(flag: Int32Array, reason: Error): AbortSignal {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  setInterval(() => Atomics.load(flag, 0) === 1 && controller.abort(reason), POLL_EVERY).unref();
  return controller.signal;
}
