/** The thread of `onThread`. */
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { bench, plan, report, status, verify } from "../index.js";
import { toPlain } from "../model/errors.js";
import type { Call, FromCall } from "./on-thread.js";

const port = parentPort as MessagePort;
const post = (message: FromCall): void => port.postMessage(message);
const { name, operands, options, callbacks } = workerData as Call;

const stopping = new AbortController();
port.on("message", () => stopping.abort());
const forwarded = callbacks.map((callback) => [callback, (...values: unknown[]) => post({ callback, values })]);
const call = { bench, plan, report, status, verify }[name] as (...values: unknown[]) => Promise<unknown>;

await call(...operands, { ...options, ...Object.fromEntries(forwarded), signal: stopping.signal }).then(
  (value) => post({ value }),
  (error: unknown) => post({ error: toPlain(error) }),
);
