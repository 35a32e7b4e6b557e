/** The channels of `get --redis`: each is a BullMQ job, and whoever holds the job's lock serves the channel. */

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import type { ChannelCommand } from "../channel/link.js";
import { diskHalt, fromPlain, HaltError, isDiskFault, messageOf } from "../model/errors.js";
import { hasFile } from "../model/outcome.js";
import type { ChannelListener, Channels } from "../pool/channels.js";
import { RUN_SETTINGS } from "../pool/local-channels.js";
import { now } from "../runtime/clock.js";
import { VERSION } from "../runtime/version.js";
import type { Settings } from "../settings/settings.js";
import type { WriterOrder } from "../store/writers.js";
import { Joiners } from "./joiners.js";
import { JOINERS_NOTED, type Marker, readMarker, writeMarker } from "./marker.js";
import { type Broadcast, HEARTBEAT, type JoinerReport, type JoinerWork, LEASE, namesOf, PATIENCE } from "./messages.js";
import { briefly, RedisLink } from "./redis.js";
import { RemoteChannel } from "./remote-channel.js";
import { unpackReports } from "./wire.js";

/** Joiners that wait for a run all answer within this time, so that channels are shared out once. */
const ROLL_CALL = 600;

/** A run that ends looks this often whether its joiners have left. */
const LEAVING_CHECK = 10;

export class Coordinator implements Channels {
  readonly lanes: number;
  readonly #settings: Settings;
  readonly #listener: ChannelListener;
  readonly #patience: number;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #channels: RemoteChannel[];
  readonly #joiners = new Joiners((writer) => this.#listener.writer({ kind: "gone", writer }));
  /** What has yet to be sent, by joiner. */
  readonly #unsent = new Map<string, JoinerWork>();
  #redis: RedisLink | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #flushing: NodeJS.Immediate | undefined;
  #session: { id: string; sharesAt: number } | undefined;
  /** Counts connections and breaks, so that a session that is still being set up knows when it is too late. */
  #turns = 0;
  #heardAt = now();
  #rivalHeard = false;
  #waitingSaid = false;
  #notedAt = 0;
  #isEnding = false;

  constructor(settings: Settings, listener: ChannelListener, patience = PATIENCE) {
    this.lanes = settings.lanes;
    this.#settings = settings;
    this.#listener = listener;
    this.#patience = patience;
    this.#names = namesOf(settings.redis as string, settings.run);
    this.#channels = Array.from(
      { length: settings.channels },
      (_, index) => new RemoteChannel(index, settings.ipDelay, (report) => listener.report(report)),
    );
  }

  get isUnserved(): boolean {
    return this.#joiners.all.size === 0;
  }

  open(): void {
    const { output, redis } = this.#settings;
    const wasCutOff = readMarker(output)?.finished === false;
    for (const channel of this.#channels) channel.reset(wasCutOff ? now() + LEASE.length + HEARTBEAT.silence : 0, true);
    this.#heartbeat = setInterval(() => this.#beat(), HEARTBEAT.every);
    this.#redis = new RedisLink(redis as string, {
      up: () => this.#begin(this.#redis as RedisLink, ++this.#turns),
      down: () => this.#break(),
      message: (topic, message) => {
        if (topic === this.#names.coordinator) this.#hear(message as JoinerReport);
        else this.#rivalHeard ||= (message as Broadcast).kind === "running";
      },
      warn: this.#listener.warn,
      halt: this.#listener.halt,
    });
  }

  send(channel: number, command: ChannelCommand): void {
    this.#channels[channel]?.send(command);
    this.#flushSoon();
  }

  order(writer: string, order: WriterOrder): void {
    this.#workFor(writer).orders.push(order);
    this.#flushSoon();
    if (!this.#joiners.all.has(writer)) this.#listener.writer({ kind: "gone", writer });
  }

  async close(isOrderly: () => boolean): Promise<void> {
    const redis = this.#redis;
    const { all, prefix } = this.#names;
    this.#isEnding = true;
    if (this.#session && isOrderly()) this.#beat();
    // A joiner that is silent is forgotten, and one that cannot upload halts the run.
    while (isOrderly() && this.#joiners.all.size > 0) await sleep(LEAVING_CHECK);
    const finished = isOrderly();
    clearInterval(this.#heartbeat);
    this.#turns++;
    if (!redis) return;
    // A run with nothing to fetch ends before it has connected, and its joiners must hear of that too.
    for (let tries = 0; finished && !redis.up && tries < 20; tries++) await sleep(50);
    const session = this.#session?.id ?? "";
    if (finished || session) this.#mark({ session, finished });
    const leave = async (): Promise<void> => {
      if (!this.#session && (await redis.subscribers(this.#names.coordinator)) > 0) return;
      await redis.publish(all, { kind: finished ? "finished" : "stopped", session } satisfies Broadcast);
      await redis.removeKeys(prefix);
    };
    await briefly(leave());
    this.#session = undefined;
    redis.close();
  }

  async #begin(redis: RedisLink, turn: number): Promise<void> {
    const { coordinator, all, prefix } = this.#names;
    const { output, run } = this.#settings;
    const id = randomBytes(8).toString("hex");
    try {
      // The connection of a run that died with its machine can linger, so only one that speaks counts.
      if ((await redis.subscribers(coordinator)) > 0) {
        this.#rivalHeard = false;
        await redis.subscribe(all);
        await sleep(3 * HEARTBEAT.every);
        redis.unsubscribe(all);
        if (this.#rivalHeard)
          throw new HaltError(
            `another run is using the name "${run}" on Redis at ${redis.place}: give this one its own with --run`,
          );
      }
      if (turn !== this.#turns) return;
      await redis.removeKeys(prefix);
      const queue = new Queue(id, { connection: redis.commands, prefix }).on("error", () => {});
      await queue.addBulk(
        this.#channels.map((_, channel) => ({
          name: "channel",
          data: { channel },
          opts: { jobId: `channel-${channel}` },
        })),
      );
      await queue.close();
      if (turn !== this.#turns) return;
      writeMarker(output, { session: id, finished: false });
      this.#session = { id, sharesAt: Infinity };
      await redis.subscribe(coordinator);
      this.#beat();
    } catch (error) {
      if (turn !== this.#turns) return;
      if (isDiskFault(error)) this.#listener.halt(diskHalt(output, error));
      else if (redis.up)
        this.#listener.halt(
          error instanceof HaltError
            ? error
            : new HaltError(`Redis at ${redis.place} refuses the run: ${messageOf(error)}`),
        );
    }
  }

  /** A joiner renews no lease once it has not heard us for a while. */
  #break(): void {
    this.#turns++;
    if (this.#session)
      for (const channel of this.#channels) channel.reset(now() + LEASE.length + HEARTBEAT.silence, false);
    this.#redis?.unsubscribe(this.#names.coordinator);
    this.#session = undefined;
    for (const joiner of this.#joiners.all.keys()) this.#joiners.forget(joiner);
  }

  #hear(report: JoinerReport): void {
    const { session, joiner: writer, channels, threadStats, needs, receipts, halt, ending } = report;
    if (session !== this.#session?.id) return;
    if (this.#session.sharesAt === Infinity) this.#session.sharesAt = now() + ROLL_CALL;
    this.#heardAt = now();
    this.#flushSoon();
    const isHolder = !!this.#joiners.hear(report, this.#heardAt)?.isHolder;
    if (this.#joiners.dismissed.has(writer)) return void Object.assign(this.#workFor(writer), { isDismissed: true });
    for (const [channel, lease, sent] of channels) {
      const reports = unpackReports(sent);
      for (const each of isHolder ? reports : [])
        if (each.kind === "ended" && hasFile(each.outcome)) each.outcome.holder = writer;
      this.#channels[channel]?.hear(writer, lease, reports);
    }
    for (const [thread, stats] of threadStats) this.#listener.stats(`${writer} ${thread}`, stats);
    if (needs) this.#listener.writer(needs);
    if (receipts?.length) this.#listener.writer({ kind: "delivered", writer, receipts });
    if (ending === "stopped" && isHolder) this.#listener.writer({ kind: "stopped", writer });
    if (ending === "left") this.#joiners.forget(writer);
    if (!halt) return;
    // A holder's trouble may be its own, such as its disk or its credentials. It leaves, and the others go on.
    const { all } = this.#joiners;
    if (!isHolder || all.size <= 1) return this.#listener.halt(fromPlain(halt));
    this.#listener.warn(`the joiner ${all.get(writer)?.name} has left: ${halt.message}`);
    this.#joiners.forget(writer);
  }

  #workFor(joiner: string): JoinerWork {
    if (!this.#unsent.has(joiner)) this.#unsent.set(joiner, { channels: [], orders: [] });
    return this.#unsent.get(joiner) as JoinerWork;
  }

  #flushSoon(): void {
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  #flush(): void {
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    for (const channel of this.#channels) {
      const batch = channel.collect();
      if (batch) this.#workFor(channel.joiner as string).channels.push(batch);
    }
    for (const [joiner, work] of this.#unsent) this.#redis?.publish(this.#names.joiner(joiner), work);
    this.#unsent.clear();
  }

  #noteJoiners(session: string): void {
    if (now() < this.#notedAt + JOINERS_NOTED.every) return;
    this.#notedAt = now();
    const all = Array.from(this.#joiners.all.values(), ({ name, channels, notUploaded }) => ({
      name,
      channels,
      not_uploaded: notUploaded ? { files: notUploaded.items, bytes: notUploaded.bytes } : null,
    }));
    this.#mark({ session, finished: false, joiners: { all, at: Date.now() } });
  }

  #mark(marker: Marker): void {
    try {
      writeMarker(this.#settings.output, marker);
    } catch (error) {
      this.#listener.halt(diskHalt(this.#settings.output, error));
    }
  }

  #beat(): void {
    const redis = this.#redis as RedisLink;
    const settings = this.#settings;
    const silence = now() - this.#heardAt;
    if (silence > this.#patience) {
      const lack = redis.up ? "no machine has joined" : `Redis at ${redis.place} could not be reached`;
      return this.#listener.halt(new HaltError(`${lack} for five minutes: fix that, then run the same command again`));
    }
    if (!this.#session) return;
    if (silence > 2 * LEASE.length && !this.#waitingSaid)
      this.#listener.warn(
        `no machine has joined: start politeget join on one, with the same --redis${settings.upload ? "" : " and with -o at this folder"}`,
      );
    this.#waitingSaid = silence > 2 * LEASE.length;
    this.#joiners.forgetSilent(now());
    this.#noteJoiners(this.#session.id);
    const shared = Object.fromEntries(RUN_SETTINGS.map((name) => [name, settings[name]])) as Pick<
      Settings,
      (typeof RUN_SETTINGS)[number]
    >;
    const running = {
      session: this.#session.id,
      version: VERSION,
      settings: shared,
      needsHandler: !!settings.handler,
      shares: now() >= this.#session.sharesAt ? this.#joiners.shares(settings.channels, now()) : {},
      heard: this.#joiners.heard,
      isEnding: this.#isEnding,
    };
    redis.publish(this.#names.all, { kind: "running", ...running } satisfies Broadcast);
    this.#flush();
  }
}
