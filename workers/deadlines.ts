/** The time that one request may take, phase by phase. */

import { type Failed, failure } from "../src/model/outcome.js";
import type { WorkerSettings } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";

const LONGEST_CONNECT = 10_000;

/** A body that brings less than this in `--timeout` counts as silent. */
const SIGN_OF_LIFE = 1024;

/** Without `--max-time`: half an hour, and the declared length at 10 KiB/s. */
const TIME_ALLOWED = { base: 30 * 60_000, perByte: 1000 / 10_240 };

/** For each step of a whole body: ten minutes, and its length at 1 MiB/s. Only a disk that hangs is slower. */
const STEP_TIME = { base: 10 * 60_000, perByte: 1000 / 2 ** 20 };

export class Deadlines {
  readonly #limits: Pick<WorkerSettings, "timeout" | "maxTime">;
  #phase: "connecting" | "waiting" | "receiving" = "connecting";
  /** Earlier by the time that the file's other attempts took. */
  #startedAt: number;
  #heardAt: number;
  #bytesSince = 0;
  #step: string | undefined;

  constructor(limits: Pick<WorkerSettings, "timeout" | "maxTime">, elapsed: number) {
    this.#limits = limits;
    this.#heardAt = now();
    this.#startedAt = this.#heardAt - elapsed;
  }

  /** Over all attempts. */
  get elapsed(): number {
    return now() - this.#startedAt;
  }

  /** Returns the time. */
  enter(phase: "waiting" | "receiving"): number {
    this.#phase = phase;
    this.#heardAt = now();
    return this.#heardAt;
  }

  received(bytes: number): void {
    this.#bytesSince += bytes;
    if (this.#bytesSince < SIGN_OF_LIFE && this.#phase === "receiving") return;
    this.#bytesSince = 0;
    this.enter("receiving");
  }

  /** This time was ours, and does not count. */
  extend(time: number): void {
    this.#startedAt += time;
    this.#heardAt = Math.min(this.#heardAt + time, now());
  }

  beginStep(name: string | undefined): void {
    this.#step = name;
    this.#heardAt = now();
  }

  checkStep(at: number, bytes: number): Failed | undefined {
    const allowed = STEP_TIME.base + bytes * STEP_TIME.perByte;
    if (!this.#step || at - this.#heardAt <= allowed) return undefined;
    return failure("worker_crashed", `${this.#step} took longer than ${Math.round(allowed / 1000)}s`);
  }

  /** `total` is the declared length, once there is a body. */
  check(at: number, total: number | undefined): Failed | undefined {
    const { timeout, maxTime } = this.#limits;
    const silence = this.#phase === "connecting" ? Math.min(timeout, LONGEST_CONNECT) : timeout;
    if (at - this.#heardAt > silence) {
      const limit = `${silence / 1000}s`;
      if (this.#phase === "connecting")
        return failure("timeout", `no connection within ${limit}`, { unreached: "connect" });
      if (this.#phase === "waiting") return failure("timeout", `no answer within ${limit}`, { unreached: "silent" });
      return failure("timeout", `the body brought less than 1 KiB in ${limit}`);
    }
    const allowed = maxTime ?? (total === undefined ? Infinity : TIME_ALLOWED.base + total * TIME_ALLOWED.perByte);
    if (at - this.#startedAt <= allowed) return undefined;
    return failure("timeout", `the file took longer than ${Math.round(allowed / 100) / 10}s (--max-time)`, {
      outOfTime: true,
    });
  }
}
