/**
 * The frontier of one run. It works in turns: after anything has happened, it writes the new results and supplies the
 * producer. Its changes share one transaction, which is committed every few tenths of a second.
 */

import { Supplier } from "../admission/admission.js";
import { loadsOf } from "../admission/forecast.js";
import { diskHalt, isDiskFault, toPlain } from "../model/errors.js";
import { hasCredentials } from "../producer/requests.js";
import { Robots } from "../robots/policy.js";
import { Alarm, now } from "../runtime/clock.js";
import { clearTemporary, findPartials } from "../store/recovery.js";
import type { Database } from "./db/database.js";
import { readFact, writeFact } from "./db/folder.js";
import { holdsStoredRows, Influx } from "./import/importer.js";
import { type FromFrontier, type FrontierStart, isRobots, type News, type ToFrontier } from "./messages.js";
import type { Shelf } from "./placer.js";
import { Recorder } from "./recorder.js";
import { adoptNamedFiles, removeJournals } from "./recovery.js";
import { Lists, readingOptions } from "./tables/lists.js";
import { readTotals } from "./tables/results.js";
import { openTables, type Tables } from "./tables.js";

/** Commits are further apart while lists are read, since each then rewrites many pages. */
const COMMIT_EVERY = { usual: 200, reading: 850 };
const OUTLOOK_EVERY = 1000;

/** Reading gets this long by itself, so that a short list's largest host goes first wherever it stands. */
const HEAD_START = 200;

/** No new row starts while this many files wait for the shelf. */
const SHELF_BACKLOG = 4096;

export type ShelfMaker = (tables: Tables, commit: () => void) => Shelf;

export class Frontier {
  /** The run is stopping, or has failed. No more rows come in and no more jobs go out. */
  over = false;
  readonly post: (message: FromFrontier) => void;
  readonly #db: Database;
  readonly #start: FrontierStart;
  readonly #tables: Tables;
  readonly #influx: Influx;
  readonly #supplier: Supplier;
  readonly #recorder: Recorder;
  readonly #shelf: Shelf;
  readonly #robots: Robots | undefined;
  readonly #alarm = new Alarm(() => this.change(() => {}));
  readonly #supplyFrom = now() + HEAD_START;
  /** Something has failed half-way, so nothing more may be committed. */
  #broken = false;
  #held = false;
  #firstHost: string | undefined;
  #committedAt = 0;
  #outlookAt = 0;
  #finishing: Promise<void> | undefined;

  constructor(db: Database, start: FrontierStart, makeShelf: ShelfMaker, post: (message: FromFrontier) => void) {
    const { settings, sources, goingOn } = start;
    const { output, delay, perIp, channels } = settings;
    const records = new Lists(db);
    const lists = goingOn ? records.unfinished() : records.register(sources, readingOptions(settings));
    const tables = openTables(db, settings, settings.refresh || holdsStoredRows(lists));
    adoptNamedFiles(output, tables);
    const partials = findPartials(output);
    clearTemporary(output);
    writeFact(db, "remembered", start.remember);
    writeFact(db, "limits", { delay, perIp, channels });
    this.post = post;
    this.#db = db;
    this.#start = start;
    this.#tables = tables;
    this.#shelf = makeShelf(tables, () => this.#commit());
    this.#recorder = new Recorder(tables, this.#shelf, (error) => (error ? this.#fail(error) : this.change(() => {})));
    this.#robots = settings.robots ? new Robots(db, tables.aside, tables.hosts) : undefined;
    this.#influx = new Influx(start, tables, this);
    this.#supplier = new Supplier(settings, tables, this.#robots, {
      taken: (job) => {
        if (partials.delete(job.id)) job.resume = true;
        this.#recorder.taken(job);
      },
      refused: ({ id, home, ticket, attempts = 0, hop }, outcome) => {
        const finding = { id, home, ticket, attempts, outcome, host: home, worker: -1, ip: undefined, at: Date.now() };
        this.#recorder.add(hop ? { ...finding, finalUrl: hop } : finding);
      },
    });
    post({ kind: "opened", totals: readTotals(db), lastResult: tables.results.earlier });
    this.#commit();
    removeJournals(output, "all");
    const earlierHost = goingOn && readFact(db, "firstHost");
    if (earlierHost) this.firstHost(earlierHost);
    this.#influx.run(lists, records).catch((error: unknown) => this.#fail(error, false));
  }

  hear(message: Exclude<ToFrontier, { kind: "stop" }>): void {
    if (message.kind === "requests") return this.#influx.request(message.requests);
    if (message.kind === "end") this.#influx.flush();
    this.#attempt(() => {
      if (message.kind === "news") this.#hearNews(message.news);
      else if (message.kind === "hold") this.#held = message.hold;
      else this.#influx.open = false;
      if (!this.over) this.#turn();
    });
  }

  change(work: () => void): void {
    if (this.over) return;
    this.#attempt(() => {
      work();
      this.#turn();
    });
  }

  firstHost(host: string): void {
    if (this.#firstHost) return;
    this.#firstHost = host;
    writeFact(this.#db, "firstHost", host);
    this.post({ kind: "firstHost", host });
  }

  /** Saves all that can be saved. */
  async close(): Promise<void> {
    this.#held = true;
    this.#influx.flush();
    this.over = true;
    this.#alarm.clear();
    await this.#finishing;
    await this.#recorder.stop();
    this.#attempt(() => {
      this.#recorder.write();
      this.#supplier.close();
      this.#commit();
    });
    this.#shelf.close();
    if (this.#finishing && !this.#broken) removeJournals(this.#start.settings.output, "all");
    clearTemporary(this.#start.settings.output);
  }

  #attempt(work: () => void): void {
    try {
      if (!this.#broken) work();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown, broken = true): void {
    this.over = true;
    this.#broken ||= broken;
    this.post({
      kind: "failed",
      error: toPlain(isDiskFault(error) ? diskHalt(this.#start.settings.output, error) : error),
    });
  }

  #hearNews(news: News): void {
    this.#supplier.hear(news);
    for (const conclusion of news.conclusions) {
      if (isRobots(conclusion)) this.#robots?.learn(conclusion);
      else this.#recorder.add(Object.assign(conclusion, { at: news.at }));
    }
    this.#recorder.write();
    for (const { fetches, problem } of news.blocks) this.#tables.results.block(fetches, problem);
  }

  #turn(): void {
    const influx = this.#influx;
    const at = now();
    const complete = influx.read && !influx.open;
    const needsFirstHost = hasCredentials(this.#start.settings) && !this.#firstHost && !complete;
    const isEarly = !influx.read && at < this.#supplyFrom;
    const isSupplying = !this.#held && !isEarly && !needsFirstHost && this.#recorder.behind < SHELF_BACKLOG;
    const { supply, admitted } = isSupplying ? this.#supplier.supply(at) : { supply: undefined, admitted: false };
    this.#recorder.write();
    const commitAt = this.#committedAt + (influx.read ? COMMIT_EVERY.usual : COMMIT_EVERY.reading);
    if (admitted || this.#tables.queue.aheadOfCommit || at >= commitAt) this.#commit();
    if (supply && Object.values(supply).some(({ length }) => length > 0)) this.post({ kind: "supply", supply });

    if (at >= this.#outlookAt + OUTLOOK_EVERY) {
      this.#outlookAt = at;
      const loads = loadsOf(this.#supplier.residents, this.#start.settings, at);
      this.post({
        kind: "forecast",
        forecast: { ...loads, complete, fetches: this.#tables.queue.size, hosts: this.#tables.hosts.count },
      });
    } else this.#alarm.set(this.#outlookAt + OUTLOOK_EVERY);
    if (this.#db.changing || this.#tables.hosts.unsaved) this.#alarm.set(commitAt);
    if (isEarly) this.#alarm.set(this.#supplyFrom);
    if (isSupplying) this.#alarm.set(this.#supplier.wakeAt);
    if (complete && this.#tables.queue.size === 0 && this.#recorder.behind === 0) this.#finishing ??= this.#finish();
  }

  #commit(): void {
    const { hosts, standings, claims, tally, results } = this.#tables;
    this.#recorder.write();
    this.#shelf.save();
    for (const table of [hosts, standings, claims, tally]) table.save();
    if (!this.#db.changing) return;
    this.#db.commit();
    this.#tables.queue.committed();
    removeJournals(this.#start.settings.output, this.#recorder.spentJournals.splice(0));
    this.#committedAt = now();
    this.post({ kind: "saved", totals: readTotals(this.#db), lastResult: results.last });
  }

  async #finish(): Promise<void> {
    const { staleFiles } = this.#recorder;
    if (staleFiles > 0)
      this.post({ kind: "warning", text: `${staleFiles} could not be refreshed: the old files stay` });
    try {
      await this.#shelf.finish();
      this.post({ kind: "finished" });
    } catch (error) {
      this.#fail(error);
    }
  }
}
