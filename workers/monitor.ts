/** Watches a thread's downloads while there are any: it checks their deadlines, and tells the pool of the load. */
import { now } from "../src/runtime/clock.js";
import type { Download } from "./download.js";
import type { Outbox } from "./outbox.js";

const EVERY = { tick: 100, stats: 1000 };

/** A file this large shows in the progress. */
const LARGE = 4 << 20;
const SHOWN_TRANSFERS = 8;

export class Monitor {
  readonly downloads = new Set<Download>();
  readonly #outbox: Outbox;
  #timer: NodeJS.Timeout | undefined;
  #tickedAt = 0;
  #toldAt = 0;
  #usage = performance.eventLoopUtilization();

  constructor(outbox: Outbox) {
    this.#outbox = outbox;
  }

  watch(download: Download): void {
    this.downloads.add(download);
    if (this.#timer) return;
    this.#tickedAt = this.#toldAt = now();
    this.#usage = performance.eventLoopUtilization();
    this.#timer = setInterval(() => this.#tick(), EVERY.tick);
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #tick(): void {
    const at = now();
    // Time in which this thread did not listen is not the servers' silence.
    const late = at - this.#tickedAt - EVERY.tick;
    this.#tickedAt = at;
    this.#outbox.ownTime.late(late);
    for (const download of this.downloads) download.tick(at, late > EVERY.tick ? late : 0);
    if (at - this.#toldAt >= EVERY.stats) this.#tell(at);
  }

  #tell(at: number): void {
    const outbox = this.#outbox;
    const transfers = [...this.downloads].flatMap(({ request: { fetch, url, options }, reader }) =>
      reader && !options.share && Math.max(reader.size, reader.total) >= LARGE
        ? [{ id: fetch, url: options.source ?? url, bytes: reader.size, total: reader.total }]
        : [],
    );
    const span = at - this.#toldAt;
    const { own, served, finishing } = outbox.ownTime.take(at);
    const load = Math.max(performance.eventLoopUtilization(this.#usage).utilization, finishing / span);
    outbox.post({
      kind: "stats",
      span,
      received: outbox.received,
      load,
      own,
      served,
      transfers: transfers.slice(0, SHOWN_TRANSFERS),
    });
    outbox.received = 0;
    this.#usage = performance.eventLoopUtilization();
    this.#toldAt = at;
    if (this.downloads.size === 0) this.stop();
  }
}
