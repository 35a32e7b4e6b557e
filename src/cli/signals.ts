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

  /** For a command that may take `time` to finish its work after SIGTERM, before it is asked to stop. */
  #grace: { time: number; terminated: AbortController } | undefined;

  constructor() {
    // A second signal has its usual effect, which loses nothing either.
    for (const name of SIGNALS) process.once(name, () => this.#hear(name));
  }

  /** After SIGTERM the command has this long in all. The signal that it gives aborts at the start of that time. */
  allowAfterTermination(time: number): AbortSignal {
    this.#grace = { time: time - DEADLINE, terminated: new AbortController() };
    return this.#grace.terminated.signal;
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
    if (this.exitCode) soon();
    else this.signal.addEventListener("abort", soon);
  }

  #hear(name: (typeof SIGNALS)[number]): void {
    this.exitCode ||= 128 + constants.signals[name];
    if (name !== "SIGTERM" || !this.#grace) return this.#stop(name);
    setTimeout(() => this.#stop(name), this.#grace.time).unref();
    this.#grace.terminated.abort();
  }

  #stop(name: (typeof SIGNALS)[number]): void {
    setTimeout(() => {
      // The signal's own effect needs no thread to agree, where `process.exit` aborts if one is in a query.
      process.removeAllListeners(name).kill(process.pid, name);
      // The first process of a container is not ended by a signal.
      process.exit(this.exitCode);
    }, DEADLINE).unref();
    this.#stopping.abort();
  }
}
