/** One download, from its options to its summary. It starts the parts, passes their messages on, and unwinds them. */

import type { Forecast } from "../admission/forecast.js";
import { FrontierClient } from "../frontier/client.js";
import { flatNews, restoreSupply } from "../frontier/forms.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "../frontier/messages.js";
import type { RowRequest } from "../lists/index.js";
import { fromPlain, UsageError } from "../model/errors.js";
import { hasFile, type Outcome } from "../model/outcome.js";
import type { Result } from "../model/result.js";
import type { Options } from "../options.js";
import type { ChannelListener, Channels } from "../pool/channels.js";
import { LocalChannels } from "../pool/local-channels.js";
import { Producer } from "../producer/producer.js";
import { now } from "../runtime/clock.js";
import { Condition } from "../runtime/condition.js";
import { readHosts } from "../settings/config.js";
import type { HostOptions } from "../settings/hosts.js";
import { type Settings, settle } from "../settings/settings.js";
import { AddedRows } from "./added-rows.js";
import { earlyWarning } from "./advice.js";
import { Observers, type RunEvents } from "./events.js";
import { type Prepared, prepare } from "./prepare.js";
import { type Progress, ProgressMeter } from "./progress.js";
import { ResultStream } from "./result-stream.js";
import { Steering } from "./steering.js";
import { type Findings, type Summary, summarise } from "./summary.js";
import { callAt, timeIsUp } from "./time-limit.js";

export interface DownloadOptions extends Options {
  /**
   * Files, folders, URLs, or `-` for standard input. An empty array goes on with what the output folder has left.
   * Without `lists` and `input`, the run takes rows from `request()` until `end()`.
   */
  lists?: string[] | undefined;
  /** Settings for single hosts, as in the config file. They win over that file's. */
  hosts?: HostOptions | undefined;
  /** Stops the run and saves its state. `finished` then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export class Run implements AsyncIterable<Result> {
  /** Rejects with a `UsageError` or a `HaltError`, or the signal's reason. Nothing is left running either way. */
  readonly finished: Promise<Summary>;
  readonly #observers = new Observers();
  readonly #meter = new ProgressMeter();
  readonly #results = new ResultStream((hold) => this.#added.readerLags(hold));
  readonly #added = new AddedRows((message) => this.#send(message));
  /** Unwound in reverse. */
  readonly #cleanUps: (() => void | Promise<void>)[] = [];
  /** What is for the frontier before it has started. */
  readonly #early: ToFrontier[] = [];
  #frontier: FrontierClient | undefined;
  #producer: Producer | undefined;
  #channels: Channels | undefined;
  #steering: Steering | undefined;
  /** What the program has set before the run has started. */
  readonly #hosts: HostOptions;
  #open: boolean;
  /** The heaviest hosts may need a moment to be loaded once the lists are read. Later on, any host is the last. */
  #chancesToAdvise = 5;
  readonly #findings: Findings = { unreadSitemaps: 0 };
  #ending: { error?: unknown } | undefined;
  readonly #stopped = new Condition();
  /** The frontier has sealed and uploaded all that it has. */
  #finish: { isEarly: boolean } | undefined;

  /** `listsOnly` is for `plan`. */
  constructor({ lists: named, signal, hosts, ...options }: DownloadOptions, listsOnly = false) {
    const lists = named ?? ([options.input ?? []].flat().length > 0 ? [] : undefined);
    this.#hosts = { ...hosts };
    this.#open = lists === undefined;
    if (listsOnly) this.#chancesToAdvise = 0;
    const abort = (): void => this.#stop({ error: signal?.reason });
    signal?.addEventListener("abort", abort);
    this.#cleanUps.push(() => signal?.removeEventListener("abort", abort));
    if (signal?.aborted) abort();
    this.finished = this.#run(options, lists, listsOnly);
    // A caller may learn of a failure from the results or from `request()` instead.
    this.finished.catch(() => {});
  }

  /** Adds a row. It waits while the frontier is behind, and rejects once the run has ended. */
  async request(request: string | RowRequest): Promise<void> {
    if (!this.#open) throw new UsageError("request() came after end(), or for a run with `lists`");
    if (!this.#ending) await this.#added.add(request);
    if (this.#ending) await this.finished;
  }

  /** Says that no more rows will come. */
  end(): void {
    this.#added.flush();
    if (this.#open) this.#send({ kind: "end" });
    this.#open = false;
  }

  /** Changes the settings of these hosts while the run goes on. A mistake throws a `UsageError`, and changes nothing. */
  setHosts(hosts: HostOptions): void {
    readHosts(hosts, "setHosts()");
    if (this.#steering) this.#steering.setHosts(hosts);
    else Object.assign(this.#hosts, hosts);
  }

  on<Name extends keyof RunEvents>(name: Name, listener: (event: RunEvents[Name]) => void): this {
    this.#observers.on(name, listener);
    return this;
  }

  progress(): Progress {
    return this.#meter.snapshot(this.#producer?.countHosts() ?? { hosts: 0, resolving: 0 }, this.#channels?.isUnserved);
  }

  /** The results of this run, from its first, as they are stored. The run slows down to a reader that lags. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Result> {
    yield* this.#results.read();
    await this.finished;
  }

  async #run(options: Options, lists: string[] | undefined, listsOnly: boolean): Promise<Summary> {
    const usage = performance.eventLoopUtilization();
    try {
      const start = await prepare(options, lists, listsOnly);
      this.#steer(start, options);
      if (!this.#ending) await this.#start(start);
    } catch (error) {
      this.#stop({ error });
    }
    await this.#until(() => !!this.#ending);
    this.#added.flush();
    for (const cleanUp of this.#cleanUps.reverse()) {
      await Promise.resolve()
        .then(cleanUp)
        .catch((error: unknown) => this.#stop({ error }));
    }
    this.#results.end();
    this.#added.release();
    if (this.#hasFailed) throw this.#ending?.error;
    const { totals, settings, bytes, results, startedAt } = this.#meter;
    if (this.#finish?.isEarly) throw timeIsUp(settings as Settings);
    const effort = {
      bytes,
      results,
      seconds: (now() - startedAt) / 1000,
      mainThreadSeconds: performance.eventLoopUtilization(usage).active / 1000,
    };
    return summarise(settings as Settings, totals, effort, this.#findings);
  }

  async #start(start: Prepared): Promise<void> {
    const { settings } = start;
    const halt = (error: Error): void => this.#stop({ error });
    const warn = (text: string): void => this.#observers.tell("warning", text);
    const producer = new Producer(settings, {
      toChannel: (channel, command) => this.#channels?.send(channel, command),
      toFrontier: (news) => this.#send({ kind: "news", news: flatNews(news) }),
      fetch: (fetch) => this.#send({ kind: "fetch", fetch }),
      request: (event, worker, url, outcome) => this.#noteRequest(settings, event, worker, url, outcome),
      warn,
      halt,
    });
    const listener: ChannelListener = {
      report: (report) => producer.hear(report),
      writer: (event) => {
        producer.flush();
        this.#send({ kind: "writer", event });
      },
      stats: (source, stats) => {
        if (stats.received > 0) producer.network.alive();
        this.#meter.stats(source, stats);
      },
      warn,
      halt,
    };
    for (const text of start.warnings) warn(text);
    this.#producer = producer;
    this.#meter.settings = settings;

    if (settings.metricsFile) {
      const { keepMetrics } = await import("./metrics.js");
      this.#cleanUps.push(await keepMetrics(settings.metricsFile, () => this.progress(), warn));
    }

    const ChannelsClass = settings.redis ? (await import("../cluster/coordinator.js")).Coordinator : LocalChannels;
    const frontier = new FrontierClient(start, (message) => this.#hear(message, producer, settings));
    this.#frontier = frontier;
    this.#cleanUps.push(
      () => frontier.close(),
      () => this.#finishEarly(),
      () => producer.close(),
    );
    for (const message of this.#early.splice(0)) frontier.send(message);

    const channels: Channels = new ChannelsClass(settings, listener);
    this.#channels = channels;
    this.#meter.lanes = channels.lanes;
    this.#cleanUps.push(() => channels.close(() => !this.#hasFailed));
    if (settings.stopAfter && !start.listsOnly)
      this.#cleanUps.push(callAt(this.#meter.startedAt + settings.stopAfter, () => this.#stop({})));
  }

  /** After `--stop-after`, when the last results are with the frontier. A signal or a failure ends the wait. */
  async #finishEarly(): Promise<void> {
    const isSettled = (): boolean => !!this.#finish || this.#hasFailed;
    if (!isSettled()) this.#send({ kind: "finish" });
    await this.#until(isSettled);
  }

  async #until(holds: () => boolean): Promise<void> {
    while (!holds()) await this.#stopped.wait();
  }

  get #hasFailed(): boolean {
    return !!this.#ending && "error" in this.#ending;
  }

  #steer({ settings, remember, goingOn }: FrontierStart, options: Options): void {
    const steering = new Steering(settings, this.#hosts, {
      change: (rules) => {
        Object.assign(settings, rules);
        this.#producer?.rulesChanged();
        this.#send({ kind: "rules", rules });
      },
      note: (text) => this.#observers.tell("note", text),
      warn: (text) => this.#observers.tell("warning", text),
    });
    Object.assign(settings, steering.rules);
    this.#steering = steering;
    if (settings.config)
      this.#cleanUps.push(steering.watch(settings.config, () => settle(options, remember, goingOn).settings));
  }

  #send(message: ToFrontier): void {
    if (this.#frontier) this.#frontier.send(message);
    else this.#early.push(message);
  }

  /** The first cause counts, except that an error counts before a clean end. */
  #stop(ending: { error?: unknown }): void {
    if (!this.#hasFailed) this.#ending = ending;
    this.#stopped.notify();
  }

  #hear(message: FromFrontier, producer: Producer, settings: Settings): void {
    switch (message.kind) {
      case "supply":
        return this.#ending ? undefined : producer.take(restoreSupply(message.supply));
      case "fetched":
        return producer.issuers.learn(message.url, message.outcome);
      case "order":
        return this.#channels?.order(message.writer, message.order);
      case "opened":
        this.#results.open(settings.output, message.lastResult);
        this.#meter.totals = message.totals;
        return this.#ending ? undefined : this.#channels?.open?.();
      case "saved":
        this.#meter.totals = message.totals;
        this.#meter.held = message.held;
        this.#meter.results += this.#results.advance(message.lastResult);
        return this.#added.update(0, message.totals.pending);
      case "taken":
        return this.#added.update(message.requests);
      case "forecast":
        this.#meter.forecast = message.forecast;
        return this.#advise(message.forecast, settings);
      case "firstHost":
        producer.requests.firstHost = message.host;
        return;
      case "note":
      case "warning":
        return this.#observers.tell(message.kind, message.text);
      case "unreadSitemap":
        this.#findings.unreadSitemaps++;
        return;
      case "changes":
        return void Object.assign(this.#findings, message.changes);
      case "finished":
        this.#finish = message;
        return this.#stop({});
      case "failed":
        return this.#stop({ error: fromPlain(message.error) });
    }
  }

  #advise(forecast: Forecast, settings: Settings): void {
    if (!forecast.complete || this.#chancesToAdvise-- <= 0) return;
    const warning = earlyWarning(forecast, settings);
    if (!warning) return;
    this.#chancesToAdvise = 0;
    this.#observers.tell("warning", warning);
  }

  #noteRequest({ perIp }: Settings, event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void {
    this.#meter.count(Math.floor(worker / perIp), event === "getting" ? 1 : -1);
    if (outcome && hasFile(outcome)) this.#meter.bytes += outcome.bytes;
    this.#observers.request(event, worker, perIp, url, outcome);
  }
}
