/**
 * A line is one worker's way to one address. It makes one request at a time and has at most one connection, which it
 * closes before it opens another.
 */

import type { Lease, Order, Outcome } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";
import { Attempt, type Connection } from "./download.js";
import type { Desk } from "./outbox.js";
import { HttpConnection } from "./transports/http/undici.js";

/** How long an unused connection is kept: past the common delays, or briefly where its host has no more work. */
const KEEP = { usual: 15_000, last: 500, sweep: 500 };

/** Of connections whose host has no more work, only the latest few are kept, for rows that trickle in. */
const MOST_SPENT = 16;

const UNSENT: Outcome = { kind: "again", reason: "unsent" };

interface Line {
  key: string;
  worker: number;
  address: string;
  waiting: Order[];
  connection?: Connection | undefined;
  /** What the connection is good for. */
  destination: string;
  keepUntil: number;
}

export class Lines {
  readonly #desk: Desk;
  readonly #busy = new Map<string, Line>();
  /** The longest unused comes first. */
  readonly #idle = new Map<string, Line>();
  readonly #spent = new Set<Line>();
  #sweeping: NodeJS.Timeout | undefined;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  take(order: Order): void {
    const { worker, address } = order;
    const key = `${worker} ${address}`;
    const busy = this.#busy.get(key);
    if (busy) return void busy.waiting.push(order);
    const line = this.#idle.get(key) ?? { key, worker, address, waiting: [], destination: "", keepUntil: 0 };
    this.#idle.delete(key);
    this.#spent.delete(line);
    this.#busy.set(key, line);
    this.#start(line, order);
  }

  handBack(address: string): void {
    for (const line of this.#busy.values()) if (line.address === address) this.#handBack(line);
  }

  /** A worker whose lease is gone drops its requests and connections, since another machine takes its addresses. */
  renew(leases: Lease[]): void {
    const desk = this.#desk;
    const lost = new Set(leases.flatMap(([worker, , until]) => (until === 0 ? worker : [])));
    desk.leases.renew(leases);
    if (lost.size > 0) {
      for (const attempt of desk.attempts) attempt.mayGoOn();
      for (const line of this.#idle.values()) if (lost.has(line.worker)) this.#forget(line);
    }
    desk.post({ kind: "leased" });
  }

  close(): void {
    clearInterval(this.#sweeping);
    for (const line of this.#busy.values()) this.#handBack(line);
    this.#closeIdle(Infinity);
  }

  #start(line: Line, order: Order): void {
    const attempt = new Attempt(order, this.#desk, (outcome) => {
      this.#desk.ended(order, attempt.writtenAt, outcome);
      if (!line.connection?.reusable) line.connection?.close();
      // Not from inside the parser that has just finished the answer.
      queueMicrotask(() => this.#goOn(line, order, outcome));
    });
    this.#request(line, attempt).catch((error: unknown) => attempt.crash(error));
  }

  async #request(line: Line, attempt: Attempt): Promise<void> {
    const { task, sloppy } = attempt.order;
    if (!attempt.mayGoOn()) return;
    const url = new URL(task.url);
    if (task.login) [url.username, url.password] = task.login;
    const isFtp = url.protocol === "ftp:";
    const login = isFtp ? `${url.username}:${url.password}` : "";
    const destination = `${url.protocol}${url.host} ${login} ${task.proxy} ${task.insecure} ${sloppy}`;
    if (!line.connection?.reusable || line.destination !== destination) {
      line.connection?.close();
      line.destination = destination;
      line.connection = isFtp ? new (await import("./transports/ftp.js")).FtpConnection() : new HttpConnection();
    }
    if (!attempt.ended) await line.connection.request(attempt, url);
  }

  #goOn(line: Line, order: Order, outcome: Outcome): void {
    if (outcome.kind === "again" && outcome.reason === "local") this.#closeIdle(Infinity);
    // The channel must judge any other answer before the next request is made.
    if (outcome.kind !== "file") this.#handBack(line);
    const next = line.waiting.shift();
    if (next) return this.#start(line, next);
    this.#busy.delete(line.key);
    if (!line.connection?.reusable) return line.connection?.close();
    line.keepUntil = now() + (order.last ? KEEP.last : KEEP.usual);
    this.#idle.set(line.key, line);
    if (order.last) this.#spent.add(line);
    if (this.#spent.size > MOST_SPENT) this.#forget(this.#spent.values().next().value as Line);
    if (this.#idle.size > this.#desk.settings.idleConnections) this.#forget(this.#idle.values().next().value as Line);
    this.#sweeping ??= setInterval(() => this.#closeIdle(now()), KEEP.sweep);
  }

  #handBack(line: Line): void {
    for (const order of line.waiting.splice(0)) this.#desk.ended(order, 0, UNSENT);
  }

  #closeIdle(at: number): void {
    for (const line of this.#idle.values()) if (line.keepUntil <= at || !line.connection?.reusable) this.#forget(line);
    if (this.#idle.size > 0) return;
    clearInterval(this.#sweeping);
    this.#sweeping = undefined;
  }

  #forget(line: Line): void {
    line.connection?.close();
    this.#idle.delete(line.key);
    this.#spent.delete(line);
  }
}
