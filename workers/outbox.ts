/** What the workers of one thread share: settings, tools, the watch over deadlines, and the post to the channels. */

import { toPlain } from "../src/model/errors.js";
import type { Ending, FromThread, Order, Outcome, WorkerSettings } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";
import { Publisher } from "../src/store/files/publish.js";
import { TempFiles } from "../src/store/temp-files.js";
import type { Attempt } from "./download.js";
import { Handler } from "./handler.js";
import { Leases } from "./leases.js";
import { Throttle } from "./throttle.js";

/** How often deadlines are looked at while anything is under way. */
const TICK = 100;
const PULSE = 1000;

/** A file this large shows in the progress. */
const LARGE = 4 << 20;
const SHOWN_TRANSFERS = 8;

export class Desk {
  readonly attempts = new Set<Attempt>();
  readonly leases: Leases;
  readonly throttle: Throttle;
  readonly scratch: TempFiles;
  readonly publisher: Publisher;
  handler: Handler | undefined;
  /** Bytes since the last stats. */
  received = 0;
  #written: [number, number][] = [];
  #ended: Ending[] = [];
  #posting: NodeJS.Immediate | undefined;
  #ticking: NodeJS.Timeout | undefined;
  #tickedAt = 0;
  #pulsedAt = 0;
  #usage = performance.eventLoopUtilization();

  constructor(
    readonly settings: WorkerSettings,
    readonly post: (message: FromThread) => void,
  ) {
    this.leases = new Leases(settings.leased);
    this.throttle = new Throttle((bytes) => post({ kind: "spent", bytes }));
    this.scratch = new TempFiles(settings.output);
    this.publisher = new Publisher(settings.output);
  }

  async open(): Promise<void> {
    const { handler, timeout } = this.settings;
    if (!handler) return;
    this.handler = await Handler.load(handler, timeout, (tickets) => {
      // What has ended must be known before code runs that may kill the thread.
      this.#postNews();
      this.post({ kind: "handling", tickets });
    });
  }

  watch(attempt: Attempt): void {
    this.attempts.add(attempt);
    if (this.#ticking) return;
    this.#tickedAt = this.#pulsedAt = now();
    this.#ticking = setInterval(() => this.#tick(), TICK);
  }

  written(order: Order, at: number): void {
    this.#written.push([order.ticket, at]);
    this.#posting ??= setImmediate(() => this.#postNews());
  }

  ended(order: Order, writtenAt: number, outcome: Outcome): void {
    this.#ended.push([order.ticket, writtenAt, outcome]);
    this.#posting ??= setImmediate(() => this.#postNews());
  }

  halt(error: Error): void {
    this.post({ kind: "halt", error: toPlain(error) });
  }

  close(): void {
    for (const attempt of this.attempts) attempt.end({ kind: "again", reason: "lost" });
    clearInterval(this.#ticking);
    this.publisher.close();
    this.#postNews();
  }

  #postNews(): void {
    clearImmediate(this.#posting);
    this.#posting = undefined;
    if (this.#written.length + this.#ended.length === 0) return;
    this.post({ kind: "news", written: this.#written, ended: this.#ended });
    this.#written = [];
    this.#ended = [];
  }

  #tick(): void {
    const at = now();
    // Time in which this thread did not listen is not the servers' silence.
    const late = at - this.#tickedAt - TICK;
    this.#tickedAt = at;
    for (const attempt of this.attempts) attempt.tick(at, late > TICK ? late : 0);
    if (at - this.#pulsedAt >= PULSE) this.#stats(at);
  }

  #stats(at: number): void {
    const transfers = [...this.attempts].flatMap(({ order: { task }, body }) =>
      body && Math.max(body.bytes, body.total) >= LARGE
        ? [{ id: task.id, url: task.source ?? task.url, bytes: body.bytes, total: body.total }]
        : [],
    );
    const load = performance.eventLoopUtilization(this.#usage).utilization;
    this.post({ kind: "stats", received: this.received, load, transfers: transfers.slice(0, SHOWN_TRANSFERS) });
    this.#usage = performance.eventLoopUtilization();
    this.#pulsedAt = at;
    this.received = 0;
    if (this.attempts.size > 0) return;
    clearInterval(this.#ticking);
    this.#ticking = undefined;
  }
}
