/** Channels at work on this machine: each scheduler gets the real clock, and its requests go to the pool. */

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { Channel } from "../channel/channel.js";
import type { Decisions } from "../channel/decisions.js";
import type { ChannelCommand } from "../channel/link.js";
import { LowPriorityRate } from "../channel/low-priority.js";
import { Pacer } from "../channel/pace/pacer.js";
import { UsageError } from "../model/errors.js";
import { hasFile } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import { Alarm, now } from "../runtime/clock.js";
import type { Settings } from "../settings/settings.js";
import type { WriterOrder } from "../store/writers.js";
import type { ChannelListener, Channels } from "./channels.js";
import { shareDescriptors } from "./descriptors.js";
import type { WorkerSettings } from "./messages.js";
import { Pool } from "./pool.js";

const SHARED = [
  "layout",
  "perIp",
  "timeout",
  "maxTime",
  "maxSize",
  "acceptType",
  "contentDisposition",
  "robots",
  "optOuts",
  "images",
  "split",
  "userAgent",
] as const;

/** The settings that are the same on every machine of a run. */
export const RUN_SETTINGS = [
  ...SHARED,
  "channels",
  "lanes",
  "ipDelay",
  "retryWait",
  "maxWait",
  "limitRate",
  "upload",
  "shardSize",
] as const;

export type MachineSettings = Pick<Settings, (typeof RUN_SETTINGS)[number] | "output" | "threads" | "handler">;

/** The run's only machine, a joiner that shares DIR, or a joiner with a disk of its own. */
type Role = "only" | "joiner" | "holder";

export class LocalChannels implements Channels {
  readonly pool: Pool;
  /** As many as were asked for, unless descriptors are short. */
  readonly lanes: number;
  readonly #settings: MachineSettings;
  readonly #listener: ChannelListener;
  readonly #channels = new Map<number, Channel>();
  readonly #wakeAt = new Map<number, number>();
  readonly #alarm = new Alarm(() => this.#wake());
  readonly #rotation = { turn: 0 };
  readonly #pacer = new Pacer();
  readonly #lowPriorityRate = new LowPriorityRate();
  readonly #paused = new Set<number>();
  readonly #changed = new Set<number>();
  #advancing: NodeJS.Immediate | undefined;
  #open = false;
  #isHeld = false;
  #closing = false;

  constructor(settings: MachineSettings, listener: ChannelListener, role: Role = "only") {
    const { channels, perIp, output, limitRate } = settings;
    const { threads, lanes, idleConnections } = shareDescriptors({
      workers: channels * perIp,
      lanes: settings.lanes,
      threads: settings.threads,
    });
    this.lanes = lanes;
    this.#settings = settings;
    this.#listener = listener;
    const workerSettings = {
      ...(Object.fromEntries(SHARED.map((name) => [name, settings[name]])) as Pick<Settings, (typeof SHARED)[number]>),
      output,
      handler: settings.handler && locateHandler(settings.handler),
      throttled: limitRate !== undefined,
      leased: role !== "only",
      isHolder: role === "holder",
      idleConnections,
    } satisfies WorkerSettings;
    this.pool = new Pool(threads, workerSettings, {
      written: (request, at) => this.#channelOf(request)?.written(request.id, at, now()),
      ended: (request, writtenAt, outcome) => {
        this.pool.rateLimit.ended(hasFile(outcome) ? outcome.bytes : 0);
        this.#channelOf(request)?.ended(request.id, writtenAt, outcome, now());
      },
      offered: (request, share) => this.#channelOf(request)?.offered(request.id, share, now()),
      freed: (request) => this.#channelOf(request)?.freed(request.id, now()),
      stats: (thread, stats) => listener.stats(String(thread), stats),
      needsArchive: (used) => listener.writer({ kind: "needs", writer: "local", used }),
      halt: (error) => listener.halt(error),
    });
    const cuts = [];
    if (threads < settings.threads) cuts.push(`--threads is ${threads} and not ${settings.threads}`);
    if (lanes < settings.lanes) cuts.push(`each worker has ${lanes} lanes and not ${settings.lanes}`);
    if (cuts.length > 0) listener.warn(`few files may be open at once, so ${cuts.join(", and ")}: raise ulimit -n`);
    if (settings.images && threads > Number(process.env.UV_THREADPOOL_SIZE ?? 4))
      listener.warn(
        `pictures are resized on fewer than ${threads} cores: start Node with UV_THREADPOOL_SIZE=${threads}`,
      );
    this.pool.rateLimit.rate = limitRate ?? Infinity;
    // Nothing is sent before it is known that every thread's handler loads.
    this.pool.ready.then(() => {
      this.#open = true;
      this.#advance();
    });
  }

  send(index: number, command: ChannelCommand): void {
    const { perIp: workers, ipDelay, retryWait, maxWait } = this.#settings;
    let channel = this.#channels.get(index);
    if (!channel) {
      channel = new Channel({
        channel: index,
        workers,
        lanes: this.lanes,
        ipDelay,
        retryWait,
        maxWait,
        rotation: this.#rotation,
        pacer: this.#pacer,
      });
      this.#channels.set(index, channel);
    }
    channel.obey(command, now());
    // Workers hold some requests ahead of time, with the settings of that time.
    if (command.kind === "work" && command.revisions) this.pool.handBack(command.address);
    this.#touch(index);
  }

  order(_: string, order: WriterOrder): void {
    if (order.kind === "fill") this.pool.fill(order.archive);
  }

  /** While they are held, no channel starts a request. */
  hold(isHeld: boolean): void {
    if (this.#isHeld && !isHeld) for (const index of this.#channels.keys()) this.#touch(index);
    this.#isHeld = isHeld;
  }

  /** The channel starts no more requests. */
  pause(index: number): void {
    this.#paused.add(index);
  }

  /** Forgets a channel and all that it holds. Its requests under way are never reported. */
  forget(index: number): void {
    this.#paused.delete(index);
    this.#channels.delete(index);
    this.#wakeAt.delete(index);
    this.pool.disown((worker) => Math.floor(worker / this.#settings.perIp) === index);
  }

  async close(): Promise<void> {
    this.#closing = true;
    this.#alarm.clear();
    await this.pool.close();
    this.#advance();
  }

  #channelOf({ worker }: Request): Channel | undefined {
    const index = Math.floor(worker / this.#settings.perIp);
    this.#touch(index);
    return this.#channels.get(index);
  }

  #touch(index: number): void {
    this.#changed.add(index);
    this.#advancing ??= setImmediate(() => this.#advance());
  }

  #wake(): void {
    const at = now();
    for (const [index, wakeAt] of this.#wakeAt) {
      if (wakeAt <= at) this.#changed.add(index);
      else this.#alarm.set(wakeAt);
    }
    this.#advance();
  }

  #advance(): void {
    clearImmediate(this.#advancing);
    this.#advancing = undefined;
    if (!this.#open) return;
    const changed = [...this.#changed];
    this.#changed.clear();
    this.#lowPriorityRate.setWorkLeft(Array.from(this.#channels.values(), ({ workLeft }) => workLeft));
    const decided = changed.flatMap((index) => this.#decide(index) ?? []);
    // Of the channels that a limit holds back, those that have started nothing come first the next time.
    const held = decided.filter(({ held }) => held).sort((a, b) => a.starts.length - b.starts.length);
    for (const { index } of held) this.#changed.add(index);
    if (held.length > 0) this.#alarm.set(Math.max(this.pool.rateLimit.opensAt, this.#lowPriorityRate.opensAt));
    this.pool.release(decided.flatMap(({ unneeded }) => unneeded));
    this.pool.give(decided.flatMap(({ starts }) => starts));
    for (const { index, reports, wakeAt } of decided) {
      this.#wakeAt.set(index, wakeAt);
      if (!this.#closing) this.#alarm.set(wakeAt);
      for (const report of reports) this.#listener.report(report, index);
    }
  }

  #decide(index: number): (Decisions & { index: number }) | undefined {
    const [at, { rateLimit }, lowPriorityRate] = [now(), this.pool, this.#lowPriorityRate];
    const isStarting = !this.#closing && !this.#isHeld && !this.#paused.has(index);
    const most = isStarting ? rateLimit.allowance(at) : 0;
    const limits = { most, lowPriority: lowPriorityRate.allowance(at), critical: lowPriorityRate.critical };
    const decisions = this.#channels.get(index)?.advance(at, limits);
    if (!decisions) return undefined;
    const { starts, lowPriority } = decisions;
    if (starts.length > 0) rateLimit.started(Math.min(starts.length, most), at);
    if (lowPriority > 0) lowPriorityRate.started(lowPriority, at);
    if (decisions.held && starts.length < most) this.pool.lag.measure((lag) => lowPriorityRate.heard(lag));
    return { ...decisions, index, held: decisions.held && isStarting };
  }
}

/** `politeget/NAME` is a handler that ships with the package. */
export function locateHandler(handler: string): string {
  const shipped = /^politeget\/([\w-]+)$/.exec(handler)?.[1];
  const url = shipped ? new URL(`../../examples/${shipped}.js`, import.meta.url) : pathToFileURL(handler);
  if (!existsSync(url)) throw new UsageError(`--handler ${handler}: no such file`);
  return url.href;
}
