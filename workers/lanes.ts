/**
 * A lane is one worker's way to one address. It makes one request at a time and has at most one connection, which it
 * closes before it opens another.
 */

import type { LaneName } from "../src/channel/decisions.js";
import { again, hasFile, type Outcome } from "../src/model/outcome.js";
import type { Request } from "../src/model/request.js";
import type { Lease } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";
import { Download, type DownloadTools } from "./download.js";
import { Monitor } from "./monitor.js";
import { HttpTransport } from "./transports/http/http.js";
import type { Transport } from "./transports/transport.js";

/** How long an unused connection is kept: past the common delays, or briefly where its host has no more work. */
const KEEP = { usual: 15_000, unneeded: 500, sweep: 500 };

/** Of connections whose host has no more work, only the latest few are kept, for rows that trickle in. */
const MOST_UNNEEDED = 16;

interface Lane {
  key: string;
  worker: number;
  address: string;
  waiting: Request[];
  transport?: Transport | undefined;
  /** What the connection is good for. */
  destination: string;
  keepUntil: number;
}

export class ThreadLanes {
  readonly #tools: DownloadTools;
  readonly #monitor: Monitor;
  readonly #busy = new Map<string, Lane>();
  /** The longest unused comes first. */
  readonly #idle = new Map<string, Lane>();
  readonly #unneeded = new Set<Lane>();
  #sweeping: NodeJS.Timeout | undefined;

  constructor(tools: DownloadTools) {
    this.#tools = tools;
    this.#monitor = new Monitor(tools.outbox);
  }

  take(request: Request): void {
    const { worker, address } = request;
    const key = `${worker} ${address}`;
    const busy = this.#busy.get(key);
    if (busy) return void busy.waiting.push(request);
    const lane = this.#idle.get(key) ?? { key, worker, address, waiting: [], destination: "", keepUntil: 0 };
    this.#idle.delete(key);
    this.#unneeded.delete(lane);
    this.#busy.set(key, lane);
    lane.waiting.push(request);
    this.#startNext(lane);
  }

  release(names: LaneName[]): void {
    for (const [worker, address] of names) {
      const lane = this.#idle.get(`${worker} ${address}`);
      if (!lane) continue;
      lane.keepUntil = now() + KEEP.unneeded;
      this.#unneeded.add(lane);
      if (this.#unneeded.size > MOST_UNNEEDED) this.#forget(this.#unneeded.values().next().value as Lane);
    }
  }

  handBack(address: string): void {
    for (const lane of this.#busy.values()) if (lane.address === address) this.#handBack(lane);
  }

  /** A worker whose lease is gone drops its requests and connections, since another machine takes its addresses. */
  renew(leases: Lease[]): void {
    const lost = new Set(leases.flatMap(([worker, , until]) => (until === 0 ? worker : [])));
    this.#tools.leases.renew(leases);
    if (lost.size > 0) {
      for (const lane of this.#busy.values()) if (lost.has(lane.worker)) this.#handBack(lane);
      for (const download of this.#monitor.downloads) download.mayGoOn();
      for (const lane of this.#idle.values()) if (lost.has(lane.worker)) this.#forget(lane);
    }
    this.#tools.outbox.post({ kind: "leased" });
  }

  close(): void {
    for (const lane of this.#busy.values()) this.#handBack(lane);
    for (const download of this.#monitor.downloads) download.end(again("lost"));
    this.#closeIdle(Infinity);
    this.#monitor.stop();
  }

  /** Requests that wait may be handed back until the moment that one starts. */
  #startNext(lane: Lane): void {
    const start = (): void => {
      const request = lane.waiting.shift();
      if (request) this.#start(lane, request);
      else this.#rest(lane);
    };
    if (lane.waiting[0]) this.#tools.admit(lane.waiting[0], start);
    else start();
  }

  #start(lane: Lane, request: Request): void {
    const download = new Download(request, this.#tools, {
      laneFree: (outcome) => {
        if (!lane.transport?.reusable) lane.transport?.close();
        // Not from inside the parser that has just finished the answer.
        queueMicrotask(() => this.#goOn(lane, outcome));
      },
      ended: () => this.#monitor.downloads.delete(download),
    });
    this.#monitor.watch(download);
    this.#send(lane, download).catch((error: unknown) => download.crash(error));
  }

  async #send(lane: Lane, download: Download): Promise<void> {
    const { request } = download;
    const { url, lenient, options } = request;
    if (!download.mayGoOn()) return;
    const destination = `${url.slice(0, url.indexOf("/", 8))} ${options.login} ${options.proxy} ${options.insecure} ${lenient}`;
    if (!lane.transport?.reusable || lane.destination !== destination) {
      lane.transport?.close();
      lane.destination = destination;
      lane.transport = url.startsWith("ftp")
        ? new (await import("./transports/ftp.js")).FtpTransport(request)
        : new HttpTransport(request, this.#tools.settings.userAgent);
    }
    if (!download.ended) await download.start(lane.transport);
  }

  #goOn(lane: Lane, outcome: Outcome | undefined): void {
    if (outcome?.kind === "again" && outcome.reason === "local") this.#closeIdle(Infinity);
    // The channel must judge any other answer before the next request is made.
    if (outcome && !hasFile(outcome)) this.#handBack(lane);
    this.#startNext(lane);
  }

  #rest(lane: Lane): void {
    this.#busy.delete(lane.key);
    if (!lane.transport?.reusable) return lane.transport?.close();
    lane.keepUntil = now() + KEEP.usual;
    this.#idle.set(lane.key, lane);
    if (this.#idle.size > this.#tools.settings.idleConnections) this.#forget(this.#idle.values().next().value as Lane);
    this.#sweeping ??= setInterval(() => this.#closeIdle(now()), KEEP.sweep);
  }

  #handBack(lane: Lane): void {
    for (const request of lane.waiting.splice(0)) this.#tools.outbox.ended(request, 0, again("unsent"));
  }

  #closeIdle(at: number): void {
    for (const lane of this.#idle.values()) if (lane.keepUntil <= at || !lane.transport?.reusable) this.#forget(lane);
    if (this.#idle.size > 0) return;
    clearInterval(this.#sweeping);
    this.#sweeping = undefined;
  }

  #forget(lane: Lane): void {
    lane.transport?.close();
    this.#idle.delete(lane.key);
    this.#unneeded.delete(lane);
  }
}
