/** All that fills the queue in a run: earlier runs' failures, the lists, and a program's requests. */

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Checksums } from "../../lists/checksums.js";
import { type RowRequest, toRow } from "../../lists/entries.js";
import { expand } from "../../lists/expand.js";
import { whereCells } from "../../lists/where.js";
import { UsageError } from "../../model/errors.js";
import { hasArchives } from "../../model/layout.js";
import type { Row } from "../../model/row.js";
import { plural } from "../../runtime/units.js";
import { ruleFor } from "../../settings/hosts.js";
import type { RunPlan } from "../begin.js";
import { RowFilter } from "../db/row-filter.js";
import type { FrontierStart } from "../messages.js";
import { type List, readingOptions } from "../tables/lists.js";
import type { Enqueue } from "../tables/requeue.js";
import type { RowTables } from "../tables/row-tables.js";
import { Batcher } from "./batcher.js";
import { Comparison } from "./compare.js";
import { ExistingFiles } from "./existing-files.js";
import type { ImportHooks } from "./hooks.js";
import { LinkedLists } from "./linked-lists.js";
import { ListImport, type RowSink } from "./list-import.js";
import { countOverlap } from "./overlap.js";
import { type NewRow, prepareRow } from "./prepare.js";
import type { ListReader } from "./reader.js";
import type { RemoteLists } from "./remote.js";
import { Sync } from "./sync.js";

export class Importer {
  /** The lists have been read. */
  read = false;
  /** A program may still send requests. */
  open: boolean;
  /** Files are being read, and no pipe, range or server that could keep the next rows back. */
  isReadingFiles = false;
  readonly existing: ExistingFiles;
  readonly #start: FrontierStart;
  readonly #tables: RowTables;
  readonly #hooks: ImportHooks;
  readonly #plan: RunPlan;
  readonly #comparison: Comparison;
  /** A new folder has nothing to follow, so its downloads start at once. */
  readonly #sync: Sync | undefined;
  readonly #reader: ListReader;
  readonly #requests: Batcher;
  /** Requests that came before earlier runs' rows were queued again. */
  #early: Row[] | undefined = [];
  #checksums: Checksums | undefined;
  /** No list was passed over as read already, so an entry of the checksum file that no row asked for has none. */
  #seesAllRows = false;
  #requestsEnded: boolean;
  #hasRows = false;

  constructor(start: FrontierStart, plan: RunPlan, reader: ListReader, hooks: ImportHooks) {
    const { tables } = plan;
    this.#plan = plan;
    this.#reader = reader;
    this.#start = start;
    this.#tables = tables;
    this.#hooks = hooks;
    this.open = start.open;
    this.existing = new ExistingFiles(start.settings, tables, (work) => hooks.change(work));
    const isSync = plan.sync !== undefined && tables.rows.count > 0;
    const hold: Enqueue = (host, { id }) => {
      tables.hosts.put(host);
      tables.requeue.add([id]);
    };
    this.#comparison = new Comparison(start.settings, tables, isSync ? hold : this.existing.enqueue, isSync);
    this.#sync = isSync ? new Sync(tables, this.#comparison) : undefined;
    this.#requestsEnded = !start.open;
    const filter = start.open && start.settings.where !== undefined ? new RowFilter(start.settings.where) : undefined;
    this.#requests = new Batcher((rows) =>
      hooks.change(() => {
        for (const row of rows) this.#checksums?.attach(row);
        this.#insert((filter?.keepRows(rows) ?? rows).map((row) => prepareRow(row, start.settings)));
        hooks.post({ kind: "taken", requests: rows.length });
      }),
    );
  }

  async run(remote: RemoteLists): Promise<void> {
    const { lists, holdsStoredRows, unfinished, sync } = this.#plan;
    const { requeue, hosts } = this.#tables;
    const { retryFailed, refresh } = this.#start.settings;
    const isResumed = lists.some(({ rows, ended }) => rows > 0 && !ended);
    this.#checksums = await this.#reader.checksums(this.#start.settings);
    this.#seesAllRows = !this.#start.goingOn && !lists.some(({ ended }) => ended);
    if (this.#checksums && this.#start.goingOn && !sync) {
      const text = "--checksums does not change the rows already in the folder unless you also give their list";
      this.#hooks.post({ kind: "warning", text });
    }
    if (refresh && unfinished.hasRefresh)
      this.#hooks.post({ kind: "note", text: "The last refresh was not finished, so this one goes on where that was" });
    if (refresh) await this.#inSteps(requeue.refresh(unfinished.beginRefresh(this.#tables.results.earlier)));
    await this.#inSteps(requeue.include((host) => !!ruleFor(host, this.#start.settings.hosts).skip));
    // Rows that had no request go first, so that a few which always time out cannot get their host given up each time.
    for (const tried of [false, true]) {
      await this.#inSteps(requeue.revive(retryFailed, tried));
      if (!holdsStoredRows) await this.#inSteps(requeue.drain(hosts, this.#enqueueWaiting));
    }
    this.isReadingFiles = lists.every(({ source }) => source.kind === "file" && source.regular && !source.follow);
    await this.#readLists(lists, remote);
    this.isReadingFiles = false;
    await this.#reader.close();
    if (sync) await this.#follow(sync.delete);
    await this.#inSteps(requeue.drain(hosts, this.#enqueueWaiting));
    this.#requests.push(this.#early ?? []);
    this.#early = undefined;
    this.#requests.flush();
    const { earlier } = this.#comparison;
    if (!sync && !isResumed && earlier > 0 && this.#tables.rows.count > earlier) {
      const tell = (repeated: number): void => this.#hooks.post({ kind: "changes", changes: { repeated } });
      await this.#inSteps(countOverlap(this.#tables.rows, earlier, tell));
    }
    this.#hooks.change(() => {
      this.read = true;
      if (this.#requestsEnded) this.#warnOfChecksums();
    });
  }

  request(requests: (string | RowRequest)[]): void {
    const options = readingOptions(this.#start.settings);
    const addCells = whereCells(undefined, { label: "request()", options });
    const rows = requests.map((request) => {
      const row = toRow(request, options);
      addCells?.(row, typeof request === "string" ? {} : request.meta);
      return row;
    });
    if (this.#early) for (const row of rows) this.#early.push(row);
    else this.#requests.push(rows);
  }

  flush(): void {
    this.#requests.flush();
  }

  /** The program has sent its last request. */
  endRequests(): void {
    this.#requests.flush();
    if (this.read && !this.#requestsEnded) this.#warnOfChecksums();
    this.#requestsEnded = true;
  }

  /** A row whose shared fetch has gone its own way has no path yet. */
  readonly #enqueueWaiting: Enqueue = (host, row, previous) => {
    if (row.path !== null || hasArchives(this.#start.settings.layout))
      return this.existing.enqueue(host, row, previous);
    const placed = this.#comparison.place(row.id);
    if (placed) this.existing.enqueue(host, placed, this.#tables.rows.previous(row.id));
  };

  async #readLists(lists: List[], remote: RemoteLists): Promise<void> {
    const { records } = this.#plan;
    const { goingOn, listsOnly } = this.#start;
    const sink: RowSink = {
      insert: (rows) => this.#insert(rows),
      hasRoom: () => this.existing.hasRoom(),
      queued: () => (listsOnly ? 0 : this.#tables.queue.size),
    };
    const reading = new ListImport(this.#reader, records, sink, this.#hooks);
    if (goingOn && lists[0]) reading.countKnown(records.rowsOfEnded(lists[0].options.firstOf));
    for (const list of lists) {
      const { source, options } = list;
      if (source.kind === "remote") {
        const urls = options.expand ? expand(source.url) : await remote.listsAt(source.url);
        await new LinkedLists(list, reading, remote).read(urls, 0);
      } else {
        const sitemaps = await reading.read(list, source);
        if (sitemaps) await new LinkedLists(list, reading, remote).read(sitemaps, 1);
      }
      reading.end(list);
    }
    if (!this.#hooks.over && lists.some(({ source }) => source.kind === "remote")) remote.clear();
  }

  /** Makes the folder follow the lists, which are read. */
  async #follow(deletes: boolean): Promise<void> {
    const [sync, hooks] = [this.#sync, this.#hooks];
    const isWhole = !this.#plan.lists.some(({ unreadSitemaps }) => unreadSitemaps);
    if (!isWhole) hooks.post({ kind: "warning", text: "--sync drops no row, since a sitemap could not be read" });
    if (sync && deletes && !this.#hasRows && this.#start.settings.where !== undefined && !hooks.over)
      throw new UsageError("no row passes --where, so --delete would delete every file. Nothing has been changed");
    if (sync) {
      await hooks.settle();
      await this.#inSteps(sync.pair());
      if (isWhole) await this.#inSteps(sync.drop());
      if (isWhole && deletes) await this.#deleteUnlisted(sync);
      await this.#inSteps(sync.add());
    }
    hooks.change(() => {
      const { added, changed, dropped, deleted } = this.#comparison.counts;
      if (isWhole) this.#plan.unfinished.endSync();
      hooks.post({ kind: "changes", changes: { synced: { added, changed, dropped, deleted } } });
    });
  }

  async #deleteUnlisted(sync: Sync): Promise<void> {
    const kept = { count: 0, first: "" };
    // No file goes while a kill could still leave its row `ok`.
    await this.#hooks.settle();
    for (const { rows, files } of this.#hooks.over ? [] : sync.deletable()) {
      const paths = await this.existing.remove(files, this.#plan.owner);
      if (this.#hooks.over) return;
      this.#comparison.counts.deleted += files.length - paths.length;
      kept.count += paths.length;
      kept.first ||= paths[0] ?? "";
      this.#hooks.change(() => {
        for (const row of rows) this.#comparison.remover.forget(row);
      });
      await nextTurn();
      if (this.#hooks.over) return;
    }
    const text = `--delete has kept ${plural(kept.count, "file")} that someone has changed, such as ${kept.first}`;
    if (kept.count > 0) this.#hooks.post({ kind: "warning", text });
  }

  #warnOfChecksums(): void {
    const unused = this.#seesAllRows && this.#checksums?.unused();
    if (unused) this.#hooks.post({ kind: "warning", text: unused });
    const { unchecked } = this.#comparison.counts;
    if (unchecked === 0) return;
    const text = `--checksums came too late for ${plural(unchecked, "row")}, in an archive or under way already, and not checked: use a new folder to check all`;
    this.#hooks.post({ kind: "warning", text });
  }

  async #inSteps(steps: Generator<void>): Promise<void> {
    for (let done = false; !done && !this.#hooks.over; await nextTurn()) {
      this.#hooks.change(() => {
        done = steps.next().done === true;
      });
      await this.existing.hasRoom();
    }
  }

  /** Returns the first host among the rows. */
  #insert(rows: NewRow[]): string | null {
    const first = rows.find(({ hostName }) => hostName)?.hostName ?? null;
    this.#hasRows ||= first !== null;
    if (first) this.#hooks.firstHost(first);
    if (this.#sync) this.#sync.take(rows);
    else this.#comparison.take(rows, true);
    return first;
  }
}
