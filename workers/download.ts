/** One order while it is carried out: its deadlines, its flow of bytes, and its one outcome. */

import { codeOf, diskHalt, type ErrorCode, isDiskFault, messageOf } from "../src/model/errors.js";
import type { Failed, Order, Outcome, Reply } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";
import type { Desk } from "./outbox.js";
import type { Body } from "./response/file.js";

export interface Connection {
  /** It is open, and its last answer was read to the end. */
  readonly reusable: boolean;
  /** Connects if need be, and ends the attempt sooner or later. */
  request(attempt: Attempt, url: URL): Promise<void>;
  close(): void;
}

export interface Valve {
  pause(): void;
  resume(): void;
}

const LONGEST_CONNECT = 10_000;

/** A body that brings less than this in `--timeout` counts as silent. */
const SIGN_OF_LIFE = 1024;

/** Without `--max-time`: half an hour, and the declared length at 10 KiB/s. */
const TIME_ALLOWED = { base: 30 * 60_000, perByte: 1000 / 10_240 };

const LACK_OF_RESOURCES = /^(EMFILE|ENFILE|ENOBUFS|ENOMEM)$/;

export class Attempt {
  readonly lease: number;
  readonly #report: (outcome: Outcome) => void;
  phase: "connecting" | "waiting" | "receiving" | "finishing" = "connecting";
  ended = false;
  writtenAt = 0;
  reply: Reply = {};
  body: Body | undefined;
  valve: Valve | undefined;
  /** The outcome that is known while a body that nobody wants is still being read, and when to stop reading. */
  foregone: { outcome: Outcome; until: number } | undefined;
  #startedAt = now();
  #heardAt = this.#startedAt;
  #bytesSince = 0;
  #holds = 0;
  #whenFree: (() => void) | undefined;

  constructor(
    readonly order: Order,
    readonly desk: Desk,
    report: (outcome: Outcome) => void,
  ) {
    this.#report = report;
    this.lease = desk.leases.numberOf(order.worker);
    desk.watch(this);
  }

  /** To be asked just before anything is sent or stored. Ends the attempt if the worker's lease is gone. */
  mayGoOn(): boolean {
    if (!this.desk.leases.holds(this.order.worker, this.lease)) this.end({ kind: "again", reason: "lost" });
    return !this.ended;
  }

  enter(phase: Attempt["phase"]): void {
    this.phase = phase;
    this.#heardAt = now();
  }

  written(): void {
    this.enter("waiting");
    this.writtenAt = this.#heardAt;
    if (this.order.paced) this.desk.written(this.order, this.writtenAt);
  }

  received(bytes: number): void {
    const { desk } = this;
    desk.received += bytes;
    this.#bytesSince += bytes;
    if (this.#bytesSince >= SIGN_OF_LIFE) {
      this.#bytesSince = 0;
      this.#heardAt = now();
    }
    if (desk.settings.throttled) desk.throttle.spend(bytes, this.hold());
  }

  /** Stops reading, and the deadlines, until the returned function is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.valve?.pause();
    const since = now();
    return () => {
      if (--this.#holds > 0) return;
      this.#excuse(now() - since);
      this.valve?.resume();
      this.#whenFree?.();
    };
  }

  /** Settles once nothing holds the attempt; undefined if nothing does now. */
  free(): Promise<void> | undefined {
    if (this.#holds === 0) return undefined;
    return new Promise((resolve) => {
      this.#whenFree = resolve;
    });
  }

  tick(at: number, excused: number): void {
    const { timeout, maxTime } = this.desk.settings;
    if (this.phase === "finishing" || !this.mayGoOn()) return;
    this.body?.checkpoint(at);
    if (this.#holds > 0) return;
    this.#excuse(excused);
    const silence = this.phase === "connecting" ? Math.min(timeout, LONGEST_CONNECT) : timeout;
    // The declared length is not known before the answer, and earlier attempts may have used up more than the base.
    const usual = this.body ? TIME_ALLOWED.base + this.body.total * TIME_ALLOWED.perByte : Infinity;
    const allowed = maxTime ?? usual;
    if (this.foregone && at > this.foregone.until) this.end(this.foregone.outcome);
    else if (at - this.#heardAt > silence) this.#timeOut(`${silence / 1000}s`);
    else if (this.#elapsed > allowed) {
      const message = `the file took longer than ${Math.round(allowed / 100) / 10}s (--max-time)`;
      this.fail("timeout", message, { outOfTime: true });
    }
  }

  fail(error: ErrorCode, message: string, more?: Pick<Failed, "unreached" | "outOfTime">): void {
    this.end(this.foregone?.outcome ?? { kind: "failed", error, message, ...this.reply, ...more });
  }

  /** For an error of this machine, which is no fault of the server's. */
  crash(error: unknown): void {
    const message = messageOf(error);
    if (this.ended) return;
    if (LACK_OF_RESOURCES.test(codeOf(error))) return this.end({ kind: "again", reason: "local", message });
    if (!(error instanceof Error && "syscall" in error))
      return this.fail("worker_crashed", `the worker failed: ${message}`);
    if (!isDiskFault(error)) return this.fail("write_failed", `cannot write the file: ${message}`);
    this.desk.halt(diskHalt(this.desk.settings.output, error));
    this.end({ kind: "again", reason: "lost" });
  }

  /** The first outcome counts. */
  end(outcome: Outcome): void {
    if (this.ended) return;
    this.ended = true;
    this.desk.attempts.delete(this);
    if (outcome.kind !== "file") this.body?.abandon(outcome);
    if (outcome.kind === "failed") outcome.elapsed = this.#elapsed;
    this.#report(outcome);
  }

  get #elapsed(): number {
    return (this.order.task.elapsed ?? 0) + now() - this.#startedAt;
  }

  #excuse(time: number): void {
    this.#startedAt += time;
    this.#heardAt = Math.min(this.#heardAt + time, now());
  }

  #timeOut(limit: string): void {
    if (this.phase === "connecting") this.fail("timeout", `no connection within ${limit}`, { unreached: "connect" });
    else if (this.phase === "waiting") this.fail("timeout", `no answer within ${limit}`, { unreached: "silent" });
    else this.fail("timeout", `the body brought less than 1 KiB in ${limit}`);
  }
}
