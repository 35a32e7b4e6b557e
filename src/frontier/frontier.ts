/**
 * The frontier of one run. It works in turns: after anything has happened, it commits if that is due, and hands out what
 * admission gives. All its changes share one transaction, from one commit to the next.
 */

import { capacityFor } from "../admission/active-hosts.js";
import { Admission } from "../admission/admission.js";
import type { News } from "../admission/messages.js";
import { haltForDisk, toPlain } from "../model/errors.js";
import { hasFile } from "../model/outcome.js";
import type { NewResult } from "../model/result.js";
import { Alarm, now } from "../runtime/clock.js";
import { hasCredentials } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { clearTemporary, findPartials } from "../store/recovery.js";
import { beginRun, makeRobotsPolicy } from "./begin.js";
import { commitTime } from "./commit-time.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { flatSupply, restoreNews } from "./forms.js";
import { Importer } from "./import/importer.js";
import type { ListReader } from "./import/reader.js";
import { RemoteLists } from "./import/remote.js";
import type { FromFrontier, FrontierStart, ToFrontier } from "./messages.js";
import { OwnFetches } from "./own-fetches.js";
import { Placement, type PlacementHooks } from "./placement.js";
import { Recorder } from "./recorder.js";
import { Deferred } from "./tables/deferred.js";
import { HostStates } from "./tables/host-states.js";
import { readTotals } from "./tables/results.js";
import type { RowTables } from "./tables/row-tables.js";
import { Stats } from "./tables/stats.js";
import { FORECAST_EVERY, HEAD_START, markResumable, workLeft } from "./turn.js";
import type { Buckets } from "./uploading.js";

export class Frontier {
  /** The run is stopping, or has failed. No more rows come in and no more fetches go out. */
  over = false;
  readonly post: (message: FromFrontier) => void;
  readonly #db: Database;
  readonly #settings: Settings;
  readonly #tables: RowTables;
  readonly #states: HostStates;
  readonly #stats: Stats;
  readonly #importer: Importer;
  readonly #ownFetches = new OwnFetches((fetch) => this.#admission.defer(fetch, "hop"));
  readonly #listsOnly: boolean;
  readonly #admission: Admission;
  readonly #recorder: Recorder;
  readonly #placement: Placement;
  /** The fetches of which an earlier run has left a part. */
  readonly #partials: Set<number>;
  readonly #alarm = new Alarm(() => this.#wake());
  readonly #supplyFrom = now() + HEAD_START;
  /** Something has failed half-way, so nothing more may be committed. */
  #broken = false;
  /** There are no more turns. A run that finishes early is `over` before this, and needs turns for its uploads. */
  #closed = false;
  #held = false;
  #firstHost: string | undefined;
  #committedAt = 0;
  #forecastAt = 0;
  #nextTurn: NodeJS.Immediate | undefined;
  #finishing: Promise<void> | undefined;

  constructor(
    db: Database,
    start: FrontierStart,
    reader: ListReader,
    buckets: Buckets,
    post: (message: FromFrontier) => void,
  ) {
    const { settings, goingOn } = start;
    const { output, perIp } = settings;
    const plan = beginRun(db, start);
    const { records, tables } = plan;
    const unblock = (host: number): void => this.#admission.unblock(host);
    const robots = settings.robots ? makeRobotsPolicy(db, settings, this.#ownFetches, unblock) : undefined;
    this.post = post;
    this.#db = db;
    this.#settings = settings;
    this.#tables = tables;
    this.#states = new HostStates(db);
    this.#stats = new Stats(db, perIp);
    this.#recorder = new Recorder(tables, this.#stats, plan.unfinished);
    this.#importer = new Importer(start, plan, reader, this);
    this.#admission = new Admission(
      { ...settings, capacity: capacityFor(settings) },
      { hosts: tables.hosts, queue: tables.queue, states: this.#states, deferred: new Deferred(db) },
      robots && ((fetch, host, at) => robots.check(fetch, host, at)),
    );
    this.#listsOnly = start.listsOnly;
    const remote = new RemoteLists(output, records, buckets.pool, {
      change: (work) => this.change(work),
      fetch: (fetch) => new Promise((resolve) => this.change(() => this.#ownFetches.ask(fetch, resolve))),
      fileOf: (result) => this.#placement.listFile(result),
    });
    this.#placement = new Placement(db, settings, tables, buckets, this.#placementHooks());
    this.#partials = findPartials(output);
    clearTemporary(output);
    post({ kind: "opened", totals: readTotals(db), lastResult: tables.results.earlier });
    this.#placement.placer.recover();
    const earlierHost = goingOn && readFact(db, "firstHost");
    if (earlierHost) this.firstHost(earlierHost);
    this.#commit();
    // What was recovered belongs to an earlier run, and is refreshed with the rest.
    tables.results.earlier = tables.results.last;
    this.#importer.run(remote).catch((error: unknown) => this.#fail(error, false));
  }

  hear(message: Exclude<ToFrontier, { kind: "stop" }>): void {
    if (message.kind === "requests") return this.#importer.request(message.requests);
    if (message.kind === "end" && !this.over) this.#importer.endRequests();
    if (message.kind === "finish") this.#endIntake();
    this.#attempt(() => {
      if (message.kind === "news") this.#hearNews(restoreNews(message.news));
      else if (message.kind === "writer") this.#placement.hear(message.event);
      else if (message.kind === "fetch")
        this.#ownFetches.ask(message.fetch, ({ outcome }) =>
          this.post({ kind: "fetched", url: message.fetch.url, outcome }),
        );
      else if (message.kind === "rules") this.#admission.setRules(message.rules);
      else if (message.kind === "hold") this.#held = message.hold;
      else if (message.kind === "finish") this.#commit();
      else if (!this.over) this.#importer.open = false;
    });
    // One turn for all messages that wait. With a turn after each, new ones would keep coming, and no list would be read.
    this.#nextTurn ??= setImmediate(() => this.#wake());
  }

  change(work: () => void): void {
    if (this.over) return;
    this.#attempt(() => {
      work();
      this.#turn();
    });
  }

  async settle(): Promise<void> {
    this.change(() => this.#commit());
    await this.#placement.uploader?.idle();
  }

  firstHost(host: string): void {
    if (this.#firstHost) return;
    this.#firstHost = host;
    writeFact(this.#db, "firstHost", host);
    this.post({ kind: "firstHost", host });
  }

  /** Saves all that can be saved. */
  async close(): Promise<void> {
    this.#endIntake();
    this.#closed = true;
    this.#alarm.clear();
    await Promise.all([this.#placement.close(), this.#importer.existing.close()]);
    await this.#finishing;
    this.#attempt(() => {
      this.#admission.close(now());
      this.#states.close();
      this.#commit();
    });
    clearTemporary(this.#settings.output);
  }

  #endIntake(): void {
    this.#held = true;
    this.#importer.flush();
    this.over = true;
  }

  #wake(): void {
    clearImmediate(this.#nextTurn);
    this.#nextTurn = undefined;
    if (!this.#closed) this.#attempt(() => this.#turn());
  }

  #placementHooks(): PlacementHooks {
    return {
      record: (result, place) => this.#recorder.add(result, place),
      refetch: (result) => this.#admission.defer(this.#tables.queue.get(result), "turn"),
      order: (writer, order) => this.post({ kind: "order", writer, order }),
      recall: () => this.post({ kind: "supply", supply: flatSupply(this.#admission.recallAll()) }),
      commit: () => {
        if (this.#broken) throw new Error("the frontier has failed");
        this.#commit();
      },
      changed: () => this.#wake(),
      warn: (text) => this.post({ kind: "warning", text }),
      fail: (error) => this.#fail(error),
      failUpload: (error) => this.#fail(error, false),
    };
  }

  #attempt(work: () => void): void {
    try {
      if (!this.#broken) work();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown, broken = true): void {
    this.over = this.#closed = true;
    this.#broken ||= broken;
    this.post({ kind: "failed", error: toPlain(haltForDisk(this.#settings.output, error)) });
  }

  #hearNews(news: News): void {
    this.#admission.hear(news);
    for (const result of news.results) this.#take(result);
    if (news.blocks.length > 0) this.#recorder.write();
    for (const { fetches, problem } of news.blocks) this.#tables.results.block(fetches, problem);
  }

  #take(result: NewResult): void {
    if (result.kind !== "file") this.#ownFetches.hear(result);
    else if (hasFile(result.outcome)) this.#placement.placer.add(result);
    else this.#recorder.add(result);
  }

  #turn(): void {
    const { read, open } = this.#importer;
    const { queue, hosts } = this.#tables;
    const [at, onDisk] = [now(), this.#importer.existing.left];
    const complete = read && !open;
    const lacksFirstHost = !this.#firstHost && !complete && hasCredentials(this.#settings);
    const isHeadStart = !read && at < this.#supplyFrom;
    this.#admission.setReading(this.#importer.isReadingFiles);
    if (at >= this.#commitAt) this.#commit();
    if (complete) this.#placement.placer.fetchesLeft?.(queue.size + onDisk.files);
    const isSupplying = !this.over && !this.#held && !isHeadStart && !lacksFirstHost && !this.#placement.isBehind;
    if (isSupplying) this.#supply(at);

    if (at >= this.#forecastAt + FORECAST_EVERY) {
      this.#forecastAt = at;
      const work = { ...workLeft(this.#tables, this.#placement), complete, onDisk };
      this.post({ kind: "forecast", forecast: { ...this.#admission.forecast(at, queue.size), ...work } });
    } else this.#alarm.set(this.#forecastAt + FORECAST_EVERY);
    if (onDisk.files > 0 || this.#placement.uploader?.left.items) this.#alarm.set(this.#forecastAt + FORECAST_EVERY);
    if (this.#db.changing || hosts.unsaved || queue.unsaved > 0) this.#alarm.set(this.#commitAt);
    if (isHeadStart) this.#alarm.set(this.#supplyFrom);
    if (isSupplying) this.#alarm.set(this.#admission.wakeAt);
    const isDone = complete && (this.#listsOnly || queue.size + onDisk.files === 0);
    if (isDone || (this.over && this.#placement.placer.waiting === 0)) this.#finishing ??= this.#finish(!isDone);
  }

  get #commitAt(): number {
    const { read, open } = this.#importer;
    const { unsaved } = this.#tables.queue;
    return commitTime({ read, open, unsaved, committedAt: this.#committedAt, supplyFrom: this.#supplyFrom });
  }

  #supply(at: number): void {
    const { supply, refused } = this.#admission.supply(at);
    for (const result of refused) this.#take(result);
    markResumable(supply, this.#partials);
    if (Object.values(supply).some(({ length }) => length))
      this.post({ kind: "supply", supply: flatSupply({ ...supply, runLeft: this.#tables.queue.size }) });
  }

  #commit(): void {
    const { hosts, queue, claims, results } = this.#tables;
    this.#recorder.write();
    this.#placement.placer.save?.();
    for (const host of queue.save()) {
      if (this.#listsOnly) host.cursor = host.last;
      this.#admission.queued(host);
    }
    for (const table of [hosts, this.#states, claims, this.#stats]) table.save();
    if (!this.#db.changing) return;
    this.#db.commit();
    this.#committedAt = now();
    hosts.trimCache();
    this.#placement.placer.committed?.();
    this.#placement.uploader?.committed();
    const { held = 0 } = this.#placement.placer;
    this.post({ kind: "saved", totals: readTotals(this.#db), lastResult: results.last, held });
  }

  async #finish(isEarly: boolean): Promise<void> {
    try {
      if (!isEarly) this.post({ kind: "changes", changes: this.#recorder.endRefresh() });
      await this.#placement.finish(isEarly);
      if (!this.#broken && !this.#placement.uploader?.left.items) this.post({ kind: "finished", isEarly });
    } catch (error) {
      this.#fail(error);
    }
  }
}
