/**
 * SIGINT and SIGTERM. A command is asked to stop, and is ended by force if that takes too long, which is as safe as a kill.
 * Only the main thread hears signals, so it must do no long step: see `on-thread.ts`.
 */
import { constants } from "node:os";

/** In milliseconds. A stop is promised within 3 s. */
const DEADLINE = 2600;

/** Output that nobody takes gets this long once the command has stopped. */
const FLUSHING_TIME = 200;

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

export class StopSignals {
  /** 0 until a signal has come. */
  exitCode = 0;
  readonly #stopping = new AbortController();
  readonly signal: AbortSignal = this.#stopping.signal;

  constructor() {
    // A second signal has its usual effect, which loses nothing either.
    for (const name of SIGNALS) process.once(name, () => this.#stop(name));
  }

  /** The command has returned. */
  commandEnded(): void {
    const exit = (): void => {
      // `process.exit` would wait for a look-up or a file operation, and the deadline could not end that wait.
      if (!process.getActiveResourcesInfo().some((name) => /^(GetAddrInfo|FS)Req/.test(name))) process.exit();
    };
    const soon = (): unknown => {
      process.exitCode ||= this.exitCode;
      return setTimeout(exit, FLUSHING_TIME).unref();
    };
    if (this.signal.aborted) soon();
    else this.signal.addEventListener("abort", soon);
  }

  #stop(name: (typeof SIGNALS)[number]): void {
    this.exitCode ||= 128 + constants.signals[name];
    setTimeout(() => {
      // The signal's own effect needs no thread to agree, where `process.exit` aborts if one is in a query.
      process.removeAllListeners(name).kill(process.pid, name);
      // The first process of a container is not ended by a signal.
      process.exit(this.exitCode);
    }, DEADLINE).unref();
    this.#stopping.abort();
  }
}
