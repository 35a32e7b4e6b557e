/** Serves channels for a `get --redis` on another machine, session after session, until that run has finished. */
import { availableParallelism } from "node:os";
import { readMarker } from "../cluster/marker.js";
import { type Broadcast, HEARTBEAT, type JoinerWork, LEASE, namesOf, PATIENCE } from "../cluster/messages.js";
import { briefly, RedisLink } from "../cluster/redis.js";
import { Session } from "../cluster/session.js";
import { HaltError, UsageError } from "../model/errors.js";
import type { Options, ParsedOptions } from "../options.js";
import { locateHandler, type MachineSettings, RUN_SETTINGS } from "../pool/local-channels.js";
import { Observers, type RunEvents } from "../run/events.js";
import { now } from "../runtime/clock.js";
import { VERSION } from "../runtime/version.js";
import { readOptions } from "../settings/settings.js";

export interface JoinOptions extends Pick<Options, "output" | "run" | "threads" | "handler" | "limitRate"> {
  redis: string;
  signal?: AbortSignal | undefined;
  /** Listeners, as for a run's `on`. */
  on?: { [Name in keyof RunEvents]?: (event: RunEvents[Name]) => void } | undefined;
}

/** Shared storage may show a new file late. */
const MARK_PATIENCE = 3000;

export async function join({ signal, on = {}, ...options }: JoinOptions, patience = PATIENCE): Promise<void> {
  const own = readOptions(options);
  if (!own.redis) throw new UsageError("join needs --redis URL, the same as the run's");
  if (own.handler) locateHandler(own.handler);
  signal?.throwIfAborted();
  const observers = new Observers();
  for (const [name, listener] of Object.entries(on)) observers.on(name as keyof RunEvents, listener as () => void);
  let abort = (): void => {};
  let joiner: Joiner | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      joiner = new Joiner(own, observers, patience, (error) => (error ? reject(error) : resolve()));
    });
  } finally {
    signal?.removeEventListener("abort", abort);
    await joiner?.close();
  }
}

class Joiner {
  readonly #own: ParsedOptions;
  readonly #observers: Observers;
  readonly #end: (error?: Error) => void;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #redis: RedisLink;
  readonly #watch: NodeJS.Timeout;
  #session: Session | undefined;
  /** Sessions that are still closing. */
  #closing: Promise<unknown> = Promise.resolve();
  #hasServed = false;
  #closed = false;
  #upAt = now();
  #heardAt = 0;
  #unmarkedSince = 0;

  constructor(own: ParsedOptions, observers: Observers, patience: number, end: (error?: Error) => void) {
    this.#own = own;
    this.#observers = observers;
    this.#end = end;
    this.#names = namesOf(own.redis as string, own.run);
    this.#redis = new RedisLink(own.redis as string, {
      up: () =>
        this.#redis.subscribe(this.#names.all).then(
          () => observers.tell("note", `waiting for the run "${own.run}" on ${this.#redis.place}`),
          () => {},
        ),
      down: () => this.#leave(false),
      message: (topic, message) => {
        if (topic === this.#names.all) this.#hear(message as Broadcast);
        else if (topic === this.#names.joiner(this.#session?.id ?? "")) this.#session?.obey(message as JoinerWork);
      },
      warn: (text) => observers.tell("warning", text),
      halt: end,
    });
    this.#watch = setInterval(() => {
      if (this.#redis.up) this.#upAt = now();
      if (now() - this.#upAt > patience)
        end(new HaltError(`Redis at ${this.#redis.place} could not be reached for five minutes`));
      if (!this.#hasServed || now() - this.#heardAt < HEARTBEAT.silence) return;
      // The word that the run has finished can be missed.
      if (readMarker(own.output)?.finished) end();
      else if (now() - this.#heardAt > HEARTBEAT.silence + LEASE.length) this.#leave(false);
    }, HEARTBEAT.every);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#watch);
    this.#leave(true);
    await this.#closing;
    this.#redis.close();
  }

  #hear(broadcast: Broadcast): void {
    if (this.#closed) return;
    if (broadcast.kind !== "running" || broadcast.session !== this.#session?.session) this.#leave(false);
    if (broadcast.kind === "finished") this.#end();
    if (broadcast.kind !== "running") return;
    this.#heardAt = now();
    try {
      this.#session ??= this.#begin(broadcast);
    } catch (error) {
      return this.#end(error as Error);
    }
    this.#session?.beat(broadcast.shares);
  }

  #begin({ session, version, settings, needsHandler }: Broadcast & { kind: "running" }): Session | undefined {
    const { output, handler, limitRate, threads = availableParallelism() } = this.#own;
    if (version !== VERSION)
      throw new UsageError(`the run has politeget ${version} and this machine ${VERSION}: install the same on both`);
    if (needsHandler && !handler)
      throw new UsageError("the run has a --handler, and a joiner runs only its own: give join --handler too");
    if (readMarker(output)?.session !== session) {
      this.#unmarkedSince ||= now();
      if (now() - this.#unmarkedSince < MARK_PATIENCE) return undefined;
      throw new UsageError(
        `${output} is not the same folder as the run's: give -o the place where this machine mounts it, and join as the same user`,
      );
    }
    this.#unmarkedSince = 0;
    this.#hasServed = true;
    const shared = Object.fromEntries(RUN_SETTINGS.map((name) => [name, settings[name]])) as typeof settings;
    const own: MachineSettings = {
      ...shared,
      output,
      handler,
      threads: Math.min(threads, shared.channels * shared.perIp),
    };
    this.#observers.tell("note", `serving the run "${this.#own.run}" into ${output}`);
    return new Session(
      session,
      own,
      limitRate,
      { redis: this.#redis, names: this.#names },
      {
        request: (event, worker, url, outcome) => this.#observers.request(event, worker, own.perIp, url, outcome),
        warn: (text) => this.#observers.tell("warning", text),
        halt: this.#end,
      },
    );
  }

  #leave(inGoodOrder: boolean): void {
    const session = this.#session;
    if (!session) return;
    this.#session = undefined;
    const closing = session.close(inGoodOrder).then(() => {
      // BullMQ's check for stalled jobs may have made a key after `get` removed them.
      const marker = readMarker(this.#own.output);
      if (marker?.finished || marker?.session !== session.session)
        return briefly(this.#redis.removeKeys(`${this.#names.prefix}:${session.session}`));
    });
    this.#closing = Promise.all([this.#closing, closing]);
  }
}
