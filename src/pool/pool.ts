/** The piscina threads. Worker `w` lives on thread `w mod T`; each thread has one long task that carries a port. */

import { setTimeout as sleep } from "node:timers/promises";
import { MessageChannel, type MessagePort } from "node:worker_threads";
import { Piscina } from "piscina";
import type { LaneName } from "../channel/decisions.js";
import { fromPlain, HaltError, messageOf, UsageError } from "../model/errors.js";
import type { Outcome } from "../model/outcome.js";
import type { Request, Share } from "../model/request.js";
import { now } from "../runtime/clock.js";
import { fromFlat, toFlat } from "../runtime/flat.js";
import { threadArguments } from "../runtime/threads.js";
import type { Archive } from "../store/archives/archive.js";
import { type OpenArchive, reservedLength, type SharedArchive, shareArchive } from "../store/archives/reservations.js";
import { blame } from "./blame.js";
import { ENDED, REQUEST } from "./forms.js";
import { Lag } from "./lag.js";
import { MemoryBudget } from "./memory-budget.js";
import type { FromThread, Lease, ThreadStats, ToThread, WorkerSettings } from "./messages.js";
import { RateLimit } from "./rate-limit.js";

export interface PoolListener {
  written(request: Request, at: number): void;
  ended(request: Request, writtenAt: number, outcome: Outcome): void;
  offered(request: Request, share: Share): void;
  freed(request: Request): void;
  stats(thread: number, stats: ThreadStats): void;
  needsArchive(used: Pick<Archive, "file" | "length"> | undefined): void;
  halt(error: Error): void;
}

interface Thread {
  port: MessagePort;
  /** Ends the thread by force. */
  killer: AbortController;
  /** Requests given and not yet ended, by id. */
  requests: Map<number, Request>;
  unsent: Request[];
  /** Requests of channels that have moved away. They may come here again, under the same ids, before these end. */
  disowned: Set<number>;
  /** The requests whose handler is running. */
  handling: number[];
  /** Messages about leases that it has yet to confirm. */
  unheard: number;
  heardAt: number;
  ready: boolean;
  done: Promise<unknown>;
}

/** A thread gets this long to save its partial files when the run stops. */
const STOPPING_TIME = 1000;

/** A working thread speaks each second. One that is silent this much longer than `--timeout` is stuck in a handler. */
const STUCK = { after: 2000, check: 500 };

/** Bodies live outside the heap and little else lives long, so a larger young generation would only cost memory. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 12 };

export class Pool {
  readonly rateLimit = new RateLimit();
  readonly lag: Lag;
  /** Settles once every thread can work, its handler loaded. */
  readonly ready: Promise<void>;
  readonly #piscina: Piscina;
  readonly #settings: WorkerSettings;
  readonly #listener: PoolListener;
  readonly #threads: Thread[];
  readonly #watchdog: NodeJS.Timeout | undefined;
  readonly #leases = new Map<number, Lease>();
  readonly #memory = new MemoryBudget();
  #onReady = (): void => {};
  #archive: SharedArchive | undefined;
  #awaitsArchive = false;
  #checkedAt = now();
  #closing = false;
  #closed = false;

  constructor(threads: number, settings: WorkerSettings, listener: PoolListener) {
    this.#settings = settings;
    this.#listener = listener;
    this.lag = new Lag(threads, () => this.#tellAll({ kind: "ping" }));
    this.#piscina = new Piscina({
      filename: new URL("../../workers/thread.js", import.meta.url).href,
      minThreads: threads,
      maxThreads: threads,
      idleTimeout: Infinity,
      atomics: "disabled",
      recordTiming: false,
      resourceLimits: RESOURCE_LIMITS,
      ...threadArguments(),
    });
    // A thread's death is dealt with where its task fails.
    this.#piscina.on("error", () => {});
    this.ready = new Promise((resolve) => {
      this.#onReady = resolve;
    });
    this.#threads = Array.from({ length: threads }, (_, index) => this.#start(index));
    if (settings.handler) this.#watchdog = setInterval(() => this.#killStuck(), STUCK.check);
  }

  give(requests: Request[]): void {
    for (const request of requests) {
      const thread = this.#threads[request.worker % this.#threads.length] as Thread;
      thread.requests.set(request.id, request);
      thread.unsent.push(request);
    }
    for (const thread of this.#threads) this.#sendRequests(thread);
  }

  /** The connections of these lanes may be closed. */
  release(all: LaneName[]): void {
    for (const [index, { port }] of this.#threads.entries()) {
      const lanes = all.filter(([worker]) => worker % this.#threads.length === index);
      if (lanes.length > 0) port.postMessage({ kind: "release", lanes } satisfies ToThread);
    }
  }

  /** The threads put their samples here from now on. */
  fill(archive: OpenArchive): void {
    this.#archive = shareArchive(archive);
    this.#awaitsArchive = false;
    this.#tellAll({ kind: "archive", archive: this.#archive });
  }

  /** Nothing more is reported of these workers' requests. */
  disown(isGone: (worker: number) => boolean): void {
    for (const thread of this.#threads) {
      const unsent = new Set(thread.unsent);
      thread.unsent = thread.unsent.filter(({ worker }) => !isGone(worker));
      for (const request of thread.requests.values()) {
        if (isGone(request.worker) && thread.requests.delete(request.id) && !unsent.has(request))
          thread.disowned.add(request.id);
      }
    }
  }

  renew(leases: Lease[]): void {
    for (const lease of leases) this.#leases.set(lease[0], lease);
    for (const thread of this.#threads) thread.unheard++;
    this.#tellAll({ kind: "leases", leases });
  }

  /** Settles when no thread acts on these workers' leases any more, or when those have run out. */
  async revoke(leases: Lease[]): Promise<void> {
    const until = Math.max(...leases.map(([worker]) => this.#leases.get(worker)?.[2] ?? 0));
    this.renew(leases);
    const isHeard = (): boolean => this.#closed || this.#threads.every(({ unheard }) => unheard === 0);
    while (!isHeard() && now() < until) await sleep(5);
  }

  async close(): Promise<void> {
    this.#closing = true;
    clearInterval(this.#watchdog);
    this.rateLimit.close();
    this.#tellAll({ kind: "stop" });
    const timer = setTimeout(() => this.#threads.map(({ killer }) => killer.abort()), STOPPING_TIME);
    await Promise.all(this.#threads.map(({ ready, done }) => ready && done));
    clearTimeout(timer);
    await this.#piscina.destroy();
    for (const { port } of this.#threads) port.close();
    this.#closed = true;
  }

  #start(index: number): Thread {
    const { port1: port, port2 } = new MessageChannel();
    const killer = new AbortController();
    const task = { port: port2, settings: this.#settings };
    const running = this.#piscina.run(task, { transferList: [port2] as never, signal: killer.signal });
    // The port closes after its last message, which may come later than the task's end.
    const closed = new Promise((resolve) => port.once("close", resolve));
    const done = running.then(
      () => closed,
      async (error: unknown) => {
        port2.close();
        await closed;
        if (!this.#closing) this.#replace(index, error);
      },
    );
    const thread: Thread = {
      port,
      killer,
      requests: new Map(),
      unsent: [],
      disowned: new Set(),
      handling: [],
      heardAt: 0,
      unheard: 1,
      ready: false,
      done,
    };
    port.on("message", (message: FromThread) => this.#hear(index, thread, message));
    port.postMessage({ kind: "leases", leases: [...this.#leases.values()] } satisfies ToThread);
    if (this.#archive) port.postMessage({ kind: "archive", archive: this.#archive } satisfies ToThread);
    return thread;
  }

  #sendRequests(thread: Thread): void {
    if (thread.unsent.length === 0 || !thread.ready) return;
    thread.port.postMessage({ kind: "requests", requests: toFlat(thread.unsent, REQUEST) } satisfies ToThread);
    thread.unsent = [];
  }

  /** The requests for this address that wait on a worker end as `unsent`. */
  handBack(address: string): void {
    this.#tellAll({ kind: "handBack", address });
  }

  #tellAll(message: ToThread): void {
    for (const { port } of this.#threads) port.postMessage(message);
  }

  #hear(index: number, thread: Thread, message: FromThread): void {
    const listener = this.#listener;
    if (message.kind !== "leased" && message.kind !== "pong") thread.heardAt = now();
    switch (message.kind) {
      case "news":
        for (const [id, at] of message.written) {
          if (!thread.disowned.has(id)) listener.written(thread.requests.get(id) as Request, at);
        }
        for (const [id, writtenAt, outcome] of fromFlat(message.ended, ENDED)) {
          if (thread.disowned.delete(id)) continue;
          const request = thread.requests.get(id) as Request;
          const asksForPause =
            outcome.status === 429 || outcome.status === 503 || "retryAfter" in outcome || outcome.quota?.left === 0;
          thread.requests.delete(id);
          // The other workers may hold requests for this server that were handed out before it asked for a pause.
          if (!request.paced && asksForPause) this.handBack(request.address);
          listener.ended(request, writtenAt, outcome);
        }
        return;
      case "offer":
      case "freed": {
        const request = thread.disowned.has(message.request) ? undefined : thread.requests.get(message.request);
        return (
          request && (message.kind === "offer" ? listener.offered(request, message.share) : listener.freed(request))
        );
      }
      case "ready":
        thread.ready = true;
        this.#sendRequests(thread);
        if (this.#threads.every(({ ready }) => ready)) this.#onReady();
        return;
      case "pong":
        return this.lag.answered(index);
      case "leased":
        thread.unheard--;
        return;
      case "handling":
        thread.handling = message.requests;
        return;
      case "needsArchive": {
        const archive = this.#archive;
        if (this.#awaitsArchive || message.file !== archive?.file) return;
        this.#awaitsArchive = true;
        return listener.needsArchive(archive && { file: archive.file, length: reservedLength(archive) });
      }
      case "spent":
        return this.rateLimit.spend(message.bytes, () => thread.port.postMessage({ kind: "paid" } satisfies ToThread));
      case "needsMemory":
        return this.#memory.ask(index, message.bytes, () =>
          thread.port.postMessage({ kind: "hasMemory" } satisfies ToThread),
        );
      case "freesMemory":
        return this.#memory.release(index);
      case "stats":
        return listener.stats(index, message);
      case "halt":
        return listener.halt(fromPlain(message.error));
    }
  }

  #killStuck(): void {
    const at = now();
    // Time in which this thread did not listen, as when the process was stopped, is not a worker's silence.
    const late = Math.max(0, at - this.#checkedAt - STUCK.check);
    this.#checkedAt = at;
    for (const thread of this.#threads) {
      thread.heardAt = Math.min(thread.heardAt + late, at);
      const isStuck = thread.handling.length > 0 && at - thread.heardAt > this.#settings.timeout + STUCK.after;
      if (isStuck) thread.killer.abort();
    }
  }

  #replace(index: number, error: unknown): void {
    const dead = this.#threads[index] as Thread;
    const cause = dead.killer.signal.aborted ? "it did not yield within --timeout" : messageOf(error).slice(0, 1000);
    if (!dead.ready) {
      const { handler } = this.#settings;
      const failure = `a worker thread cannot start: ${cause}`;
      return this.#listener.halt(handler ? new UsageError(`--handler ${handler}: ${failure}`) : new HaltError(failure));
    }
    this.#memory.release(index);
    this.#threads[index] = this.#start(index);
    this.lag.answered(index);
    for (const request of dead.requests.values())
      this.#listener.ended(request, 0, blame(request, dead.handling, cause));
  }
}
