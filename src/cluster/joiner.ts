/** A machine that serves a run's channels, session after session, until that run has finished. */
import { availableParallelism } from "node:os";
import { HaltError, UsageError } from "../model/errors.js";
import type { Outcome } from "../model/outcome.js";
import type { ParsedOptions } from "../options.js";
import { type MachineSettings, RUN_SETTINGS } from "../pool/local-channels.js";
import { now } from "../runtime/clock.js";
import { VERSION } from "../runtime/version.js";
import { readMarker } from "./marker.js";
import { type Broadcast, HEARTBEAT, type JoinerWork, LEASE, namesOf } from "./messages.js";
import { briefly, RedisLink } from "./redis.js";
import { Session } from "./session.js";

/** Shared storage may show a new file late. */
const MARK_PATIENCE = 3000;

export interface JoinerListener {
  request(event: "getting" | "done", worker: number, perIp: number, url: string, outcome?: Outcome): void;
  note(text: string): void;
  warn(text: string): void;
}

export class Joiner {
  /** Settles when the run has finished, or this machine has left it or cannot go on. */
  readonly ended: Promise<void>;
  readonly #own: ParsedOptions;
  readonly #listener: JoinerListener;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #redis: RedisLink;
  readonly #watch: NodeJS.Timeout;
  #end: (error?: Error) => void = () => {};
  #session: Session | undefined;
  #finishing: Session | undefined;
  /** Sessions that are still closing. */
  #closing: Promise<unknown> = Promise.resolve();
  /** The last session that it has served, and whether `get` has ended that. */
  #served: { session: string; isHolder: boolean; isOver: boolean } | undefined;
  #isLeaving = false;
  #closed = false;
  #upAt = now();
  #heardAt = 0;
  #unmarkedSince = 0;

  constructor(own: ParsedOptions, patience: number, listener: JoinerListener) {
    this.#own = own;
    this.#listener = listener;
    this.ended = new Promise((resolve, reject) => {
      this.#end = (error) => (error ? reject(error) : resolve());
    });
    this.#names = namesOf(own.redis as string, own.run);
    this.#redis = new RedisLink(own.redis as string, {
      up: () =>
        this.#redis.subscribe(this.#names.all).then(
          () => listener.note(`waiting for the run "${own.run}" on ${this.#redis.place}`),
          () => {},
        ),
      down: () => this.#endSession(false),
      message: (topic, message) => {
        if (topic === this.#names.all) this.#hear(message as Broadcast);
        else if (topic === this.#names.joiner(this.#session?.id ?? "")) this.#obey(message as JoinerWork);
      },
      warn: listener.warn,
      halt: this.#end,
    });
    this.#watch = setInterval(() => {
      if (this.#redis.up) this.#upAt = now();
      if (now() - this.#upAt > patience)
        this.#end(new HaltError(`Redis at ${this.#redis.place} could not be reached for five minutes`));
      if (!this.#served || now() - this.#heardAt < HEARTBEAT.silence) return;
      // The word that the run has finished can be missed.
      if (this.#served.isHolder && now() - this.#heardAt > patience)
        this.#end(new HaltError("the run has been silent for five minutes"));
      if (!this.#served.isHolder && readMarker(own.output)?.finished) {
        this.#served.isOver = true;
        this.#end();
      } else if (now() - this.#heardAt > HEARTBEAT.silence + LEASE.length) this.#endSession(false);
    }, HEARTBEAT.every);
  }

  /** It uploads what it holds, and then ends. */
  leave(): void {
    this.#isLeaving = true;
    if (this.#session && this.#served?.isHolder) this.#listener.note("leaving the run, after uploading what is here");
    if (this.#session) this.#finishSession();
    else this.#end();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#watch);
    this.#endSession(true);
    await this.#closing;
    // BullMQ's check for stalled jobs may have made a key after `get` removed them.
    if (this.#served?.isOver) await this.#removeKeys(this.#served.session);
    this.#redis.close();
  }

  #hear(broadcast: Broadcast): void {
    if (this.#closed) return;
    const served = this.#served;
    if (served && !served.isOver && (broadcast.kind !== "running" || broadcast.session !== served.session)) {
      served.isOver = true;
      this.#endSession(false);
      this.#closing = this.#closing.then(() => this.#removeKeys(served.session));
    }
    if (broadcast.kind === "finished") this.#end();
    if (broadcast.kind !== "running") return;
    this.#heardAt = now();
    try {
      if (!broadcast.isEnding && !this.#isLeaving) this.#session ??= this.#begin(broadcast);
    } catch (error) {
      return this.#end(error as Error);
    }
    this.#session?.beat(broadcast);
    if (broadcast.isEnding) this.#finishSession();
  }

  #obey(work: JoinerWork): void {
    if (!work.isDismissed) return this.#session?.obey(work);
    this.#listener.warn("this machine was silent for too long, so what it had not uploaded is fetched again");
    this.#endSession(true);
  }

  #begin({ session, version, settings, needsHandler }: Broadcast & { kind: "running" }): Session | undefined {
    const { output, handler, limitRate, run, threads = availableParallelism() } = this.#own;
    if (version !== VERSION)
      throw new UsageError(`the run has politeget ${version} and this machine ${VERSION}: install the same on both`);
    if (needsHandler && !handler)
      throw new UsageError(
        "the run uses --handler, which is not sent to other machines: give --handler to politeget join too",
      );
    const isHolder = readMarker(output)?.session !== session;
    this.#unmarkedSince = isHolder ? this.#unmarkedSince || now() : 0;
    if (isHolder && now() - this.#unmarkedSince < MARK_PATIENCE) return undefined;
    if (isHolder && !settings.upload) {
      throw new UsageError(
        `${output} is not the same folder as the run's: give -o the place where this machine mounts it, and join as the same user. ` +
          "To do without a shared disk, give the run --upload",
      );
    }
    this.#served = { session, isHolder, isOver: false };
    const shared = Object.fromEntries(RUN_SETTINGS.map((name) => [name, settings[name]])) as typeof settings;
    const own: MachineSettings = {
      ...shared,
      output,
      handler,
      threads: Math.min(threads, shared.channels * shared.perIp),
    };
    this.#listener.note(`serving the run "${run}" into ${isHolder ? `${settings.upload}, through ` : ""}${output}`);
    return new Session(
      session,
      own,
      { rate: limitRate, isHolder, redis: this.#redis, names: this.#names },
      {
        request: (event, worker, url, outcome) => this.#listener.request(event, worker, own.perIp, url, outcome),
        warn: this.#listener.warn,
        halt: this.#end,
      },
    );
  }

  #finishSession(): void {
    const session = this.#session;
    if (!session || session === this.#finishing) return;
    this.#finishing = session;
    session.finish().then(() => session === this.#session && this.#endSession(true), this.#end);
  }

  #endSession(inGoodOrder: boolean): void {
    this.#closing = Promise.all([this.#closing, this.#session?.close(inGoodOrder)]);
    this.#session = undefined;
    if (this.#isLeaving) this.#end();
  }

  #removeKeys(session: string): Promise<void> {
    return briefly(this.#redis.removeKeys(`${this.#names.prefix}:${session}`));
  }
}
