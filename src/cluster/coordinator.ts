/** The channels of `get --redis`: each is a BullMQ job, and whoever holds the job's lock serves the channel. */

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue } from "bullmq";
import type { ChannelCommand } from "../channel/link.js";
import { diskHalt, fromPlain, HaltError, isDiskFault, messageOf } from "../model/errors.js";
import type { ChannelListener, Channels } from "../pool/channels.js";
import { RUN_SETTINGS } from "../pool/local-channels.js";
import { now } from "../runtime/clock.js";
import { VERSION } from "../runtime/version.js";
import type { Settings } from "../settings/settings.js";
import type { OpenArchive } from "../store/tar/reservations.js";
import { readMarker, writeMarker } from "./marker.js";
import { type Broadcast, HEARTBEAT, type JoinerReport, type JoinerWork, LEASE, namesOf, PATIENCE } from "./messages.js";
import { briefly, RedisLink } from "./redis.js";
import { RemoteChannel } from "./remote-channel.js";

/** Joiners that wait for a run all answer within this time, so that channels are shared out once. */
const ROLL_CALL = 600;

/** A run that finishes waits this long for its joiners' last results. Their workers take up to a second to stop. */
const LAST_RESULTS = { most: 1500, check: 10 };

export class Coordinator implements Channels {
  readonly lanes: number;
  readonly #settings: Settings;
  readonly #listener: ChannelListener;
  readonly #patience: number;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #channels: RemoteChannel[];
  /** When each was last heard, in the order that they came. */
  readonly #joiners = new Map<string, number>();
  /** Those that have sent their last results. */
  readonly #stopped = new Set<string>();
  #redis: RedisLink | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #flushing: NodeJS.Immediate | undefined;
  #session: { id: string; sharesAt: number } | undefined;
  /** Counts connections and breaks, so that a session that is still being set up knows when it is too late. */
  #turns = 0;
  #heardAt = now();
  #rivalHeard = false;
  #waitingSaid = false;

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
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  assign(writer: string, archive: OpenArchive): void {
    this.#redis?.publish(this.#names.joiner(writer), { channels: [], archive } satisfies JoinerWork);
  }

  async close(finished: boolean): Promise<void> {
    const redis = this.#redis;
    const { all, prefix } = this.#names;
    clearInterval(this.#heartbeat);
    this.#turns++;
    if (!redis) return;
    // A run with nothing to fetch ends before it has connected, and its joiners must hear of that too.
    for (let tries = 0; finished && !redis.up && tries < 20; tries++) await sleep(50);
    const session = this.#session?.id ?? "";
    if (finished) writeMarker(this.#settings.output, { session, finished });
    const leave = async (): Promise<void> => {
      if (!this.#session && (await redis.subscribers(this.#names.coordinator)) > 0) return;
      await redis.publish(all, { kind: finished ? "finished" : "stopped", session } satisfies Broadcast);
      await redis.removeKeys(prefix);
    };
    await briefly(leave());
    const isAwaited = (): boolean => finished && [...this.#joiners.keys()].some((joiner) => !this.#stopped.has(joiner));
    for (const end = now() + LAST_RESULTS.most; isAwaited() && now() < end; ) await sleep(LAST_RESULTS.check);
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
    for (const joiner of this.#joiners.keys()) this.#forget(joiner);
  }

  #forget(joiner: string): void {
    this.#joiners.delete(joiner);
    this.#listener.writer({ kind: "gone", writer: joiner });
  }

  #hear({ session, joiner, channels, threadStats, needs, halt, stopped }: JoinerReport): void {
    if (session !== this.#session?.id) return;
    if (this.#session.sharesAt === Infinity) this.#session.sharesAt = now() + ROLL_CALL;
    this.#heardAt = now();
    this.#joiners.set(joiner, this.#heardAt);
    for (const [channel, lease, reports] of channels) this.#channels[channel]?.hear(joiner, lease, reports);
    for (const [thread, stats] of threadStats) this.#listener.stats(`${joiner} ${thread}`, stats);
    if (stopped) this.#stopped.add(joiner);
    if (needs) this.#listener.writer(needs);
    if (halt) this.#listener.halt(fromPlain(halt));
    this.#flushing ??= setImmediate(() => this.#flush());
  }

  #flush(): void {
    const work = new Map<string, JoinerWork["channels"]>();
    clearImmediate(this.#flushing);
    this.#flushing = undefined;
    for (const channel of this.#channels) {
      const batch = channel.collect();
      if (batch) work.set(channel.joiner as string, [...(work.get(channel.joiner as string) ?? []), batch]);
    }
    for (const [joiner, channels] of work) this.#redis?.publish(this.#names.joiner(joiner), { channels });
  }

  #beat(): void {
    const redis = this.#redis as RedisLink;
    const settings = this.#settings;
    const alone = now() - this.#heardAt;
    if (alone > this.#patience) {
      const lack = redis.up ? "no machine has joined" : `Redis at ${redis.place} could not be reached`;
      return this.#listener.halt(new HaltError(`${lack} for five minutes: mend that, then run the same command again`));
    }
    if (!this.#session) return;
    if (alone > 2 * LEASE.length && !this.#waitingSaid)
      this.#listener.warn(
        "no machine has joined: start politeget join on one, with the same --redis and with -o at this folder",
      );
    this.#waitingSaid = alone > 2 * LEASE.length;
    for (const [joiner, heardAt] of this.#joiners) if (now() - heardAt > HEARTBEAT.silence) this.#forget(joiner);
    const present = now() >= this.#session.sharesAt ? [...this.#joiners.keys()] : [];
    const shares = Object.fromEntries(
      present.map((joiner, place) => [joiner, Math.ceil((settings.channels - place) / present.length)]),
    );
    const shared = Object.fromEntries(RUN_SETTINGS.map((name) => [name, settings[name]])) as Pick<
      Settings,
      (typeof RUN_SETTINGS)[number]
    >;
    const running = {
      session: this.#session.id,
      version: VERSION,
      settings: shared,
      needsHandler: !!settings.handler,
      shares,
    };
    redis.publish(this.#names.all, { kind: "running", ...running } satisfies Broadcast);
    this.#flush();
  }
}
