/** A joiner's leases: BullMQ's locks on the channels' jobs. It takes, renews and gives up as many as its share asks. */
import { randomUUID } from "node:crypto";
import { type Job, Worker } from "bullmq";
import type { Redis } from "ioredis";
import { now } from "../runtime/clock.js";
import { HEARTBEAT, LEASE } from "./messages.js";
import { briefly } from "./redis.js";

export interface LeaseListener {
  /** Workers may act on the lease `until` then, on this process's clock. */
  leased(channel: number, lease: number, until: number): void;
  /** Settles when the channel has stopped starting requests, and those under way have had time to end. */
  drain(channel: number): Promise<void>;
  /** Settles when no worker acts on the lease any more. */
  revoke(channel: number): Promise<void>;
}

interface Hold {
  job: Job<{ channel: number }>;
  token: string;
  renewedAt: number;
  leaving: boolean;
}

const RENEW_EVERY = LEASE.length / 5;

export class Leases {
  readonly #connection: Redis;
  readonly #worker: Worker<{ channel: number }>;
  readonly #listener: LeaseListener;
  readonly #holds = new Map<number, Hold>();
  #tending = false;
  #closed = false;

  constructor(connection: Redis, prefix: string, session: string, listener: LeaseListener) {
    this.#connection = connection;
    this.#listener = listener;
    // A channel may move any number of times without failing.
    const stalling = { lockDuration: LEASE.length, stalledInterval: HEARTBEAT.every, maxStalledCount: 1e9 };
    this.#worker = new Worker(session, null, {
      connection,
      prefix,
      autorun: false,
      skipMetasUpdate: true,
      ...stalling,
    } as never);
    this.#worker
      .on("error", () => {})
      .startStalledCheckTimer()
      .catch(() => {});
  }

  /** To be called each time that `get` is heard, so that leases run out when it is not. */
  async tend(share: number | undefined): Promise<void> {
    if (this.#tending || this.#closed) return;
    this.#tending = true;
    try {
      await Promise.all([...this.#holds].map(([channel, hold]) => this.#renew(channel, hold)));
      const staying = [...this.#holds].filter(([, { leaving }]) => !leaving);
      for (const [channel, hold] of staying.slice(share ?? Infinity)) this.#leave(channel, hold, true);
      while (this.#holds.size < (share ?? 0) && (await this.#take()));
    } catch {
      // The connection broke. The leases run out by themselves.
    } finally {
      this.#tending = false;
    }
  }

  /** With `inGoodOrder`, others can take the channels at once. */
  async close(inGoodOrder: boolean): Promise<void> {
    this.#closed = true;
    if (inGoodOrder)
      await briefly(Promise.all([...this.#holds].map(([channel, hold]) => this.#leave(channel, hold, false))));
    await briefly(this.#worker.close(true), 500);
    this.#connection.disconnect();
  }

  async #take(): Promise<boolean> {
    const token = randomUUID();
    const askedAt = now();
    const job = (await this.#worker.getNextJob(token, { block: false })) as Hold["job"] | undefined;
    if (!job || this.#closed) return false;
    const { channel } = job.data;
    if (this.#holds.delete(channel)) await this.#listener.revoke(channel);
    this.#holds.set(channel, { job, token, renewedAt: askedAt, leaving: false });
    this.#listener.leased(channel, job.attemptsStarted, askedAt + LEASE.length - LEASE.margin);
    return true;
  }

  /** A lease counts from before the question, since the answer may have been long on its way. */
  async #renew(channel: number, hold: Hold): Promise<void> {
    const askedAt = now();
    if (askedAt - hold.renewedAt < RENEW_EVERY) return;
    const renewed = await hold.job.extendLock(hold.token, LEASE.length);
    if (this.#holds.get(channel) !== hold) return;
    hold.renewedAt = askedAt;
    if (renewed > 0)
      return this.#listener.leased(channel, hold.job.attemptsStarted, askedAt + LEASE.length - LEASE.margin);
    this.#holds.delete(channel);
    await this.#listener.revoke(channel);
  }

  async #leave(channel: number, hold: Hold, gently: boolean): Promise<void> {
    hold.leaving = true;
    if (gently) await this.#listener.drain(channel);
    if (this.#holds.get(channel) !== hold) return;
    this.#holds.delete(channel);
    await this.#listener.revoke(channel);
    await hold.job.moveToWait(hold.token).catch(() => {});
  }
}
