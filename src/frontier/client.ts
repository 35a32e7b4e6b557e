/** The frontier as the main thread sees it. */
import { Worker } from "node:worker_threads";
import { toPlain } from "../model/errors.js";
import { threadArguments } from "../runtime/threads.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "./messages.js";
import { StopGate } from "./stop-gate.js";

/** Large enough that most of a batch of rows dies young. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 24 };

export class FrontierClient {
  readonly #thread: Worker;
  readonly #gate = new StopGate();
  readonly #closed: Promise<void>;

  constructor(start: FrontierStart, hear: (message: FromFrontier) => void) {
    const stdin = start.sources.some(({ kind }) => kind === "stdin");
    const workerData = { start, gate: this.#gate.state };
    const options = { workerData, stdin, resourceLimits: RESOURCE_LIMITS, ...threadArguments() };
    const thread = new Worker(new URL("./thread.js", import.meta.url), options);
    const fail = (error: Error): void => hear({ kind: "failed", error: toPlain(error) });
    if (thread.stdin) process.stdin.on("error", fail).pipe(thread.stdin);
    this.#thread = thread.on("error", fail);
    this.#closed = new Promise((resolve) => {
      thread
        .on("exit", resolve)
        .on("message", (message: FromFrontier) => (message.kind === "closed" ? resolve() : hear(message)));
    });
  }

  send(message: ToFrontier): void {
    this.#thread.postMessage(message);
  }

  async close(): Promise<void> {
    this.send({ kind: "stop" });
    if (!this.#gate.stop()) await this.#closed;
    if (this.#thread.stdin) process.stdin.unpipe(this.#thread.stdin).pause();
    await this.#thread.terminate();
  }
}
