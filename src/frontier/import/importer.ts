/** All that fills the queue in a run: earlier runs' failures, the lists, and a program's requests. */

import { setImmediate as nextTurn } from "node:timers/promises";
import type { Checksums } from "../../lists/checksums.js";
import { type RowRequest, toRow } from "../../lists/entries.js";
import { expand } from "../../lists/expand.js";
import type { Row } from "../../model/row.js";
import { plural } from "../../runtime/units.js";
import { ruleFor } from "../../settings/hosts.js";
import type { FromFrontier, FrontierStart } from "../messages.js";
import { type List, type Lists, readingOptions } from "../tables/lists.js";
import type { RowTables } from "../tables/row-tables.js";
import { Batcher } from "./batcher.js";
import { ExistingFiles } from "./existing-files.js";
import { RowInserter } from "./insert-rows.js";
import { Pass } from "./pass.js";
import { type NewRow, prepareRow } from "./prepare.js";
import type { ListReader } from "./reader.js";
import { Reading, type RowSink } from "./reading.js";
import type { RemoteLists } from "./remote.js";

export interface ImportHooks {
  /** Makes a change to the tables, unless the run is over, and then takes a turn. */
  change(work: () => void): void;
  post(message: FromFrontier): void;
  firstHost(host: string): void;
  readonly over: boolean;
}

/** Stored rows wait for lists with an id column or a checksum file, which may have new URLs or sums for them. */
export function holdsStoredRows(lists: List[]): boolean {
  return lists.some(({ ended, options }) => !ended && (options.idColumn ?? options.checksums) !== undefined);
}

export class Importer {
  /** The lists have been read. */
  read = false;
  /** A program may still send requests. */
  open: boolean;
  readonly existing: ExistingFiles;
  readonly #start: FrontierStart;
  readonly #tables: RowTables;
  readonly #hooks: ImportHooks;
  readonly #inserter: RowInserter;
  readonly #reader: ListReader;
  readonly #requests: Batcher;
  /** Requests that came before earlier runs' rows were queued again. */
  #early: Row[] | undefined = [];
  #checksums: Checksums | undefined;
  /** No list was passed over as read already, so an entry of the checksum file that no row asked for has none. */
  #seesAllRows = false;
  #requestsEnded: boolean;

  constructor(start: FrontierStart, tables: RowTables, reader: ListReader, hooks: ImportHooks) {
    this.#reader = reader;
    this.#start = start;
    this.#tables = tables;
    this.#hooks = hooks;
    this.open = start.open;
    this.existing = new ExistingFiles(start.settings, tables, (work) => hooks.change(work));
    this.#inserter = new RowInserter(tables, this.existing.enqueue);
    this.#requestsEnded = !start.open;
    this.#requests = new Batcher((rows) =>
      hooks.change(() => {
        for (const row of rows) this.#checksums?.attach(row);
        this.#insert(rows.map((row) => prepareRow(row, start.settings)));
        hooks.post({ kind: "taken", requests: rows.length });
      }),
    );
  }

  async run(lists: List[], records: Lists, remote: RemoteLists): Promise<void> {
    const { requeue, hosts } = this.#tables;
    const { retryFailed, refresh } = this.#start.settings;
    const holding = holdsStoredRows(lists);
    this.#checksums = await this.#reader.checksums(this.#start.settings);
    this.#seesAllRows = !this.#start.goingOn && !lists.some(({ ended }) => ended);
    if (this.#checksums && this.#start.goingOn) {
      const text = "--checksums is for the lists that are named with it: stored rows keep the sums that they had";
      this.#hooks.post({ kind: "warning", text });
    }
    if (refresh) await this.#inSteps(requeue.refresh());
    await this.#inSteps(requeue.include((host) => !!ruleFor(host, this.#start.settings.hosts).skip));
    // Rows that had no request go first, so that a few which always time out cannot get their host given up each time.
    for (const tried of [false, true]) {
      await this.#inSteps(requeue.revive(retryFailed, tried));
      if (!holding) await this.#inSteps(requeue.drain(hosts, this.existing.enqueue));
    }
    await this.#readLists(lists, records, remote);
    await this.#reader.close();
    await this.#inSteps(requeue.drain(hosts, this.existing.enqueue));
    this.#requests.push(this.#early ?? []);
    this.#early = undefined;
    this.#requests.flush();
    this.#hooks.change(() => {
      this.read = true;
      if (this.#requestsEnded) this.#warnOfChecksums();
    });
  }

  request(requests: (string | RowRequest)[]): void {
    const rows = requests.map((request) => toRow(request, readingOptions(this.#start.settings)));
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

  async #readLists(lists: List[], records: Lists, remote: RemoteLists): Promise<void> {
    const { goingOn, listsOnly } = this.#start;
    const sink: RowSink = {
      insert: (rows) => this.#insert(rows),
      hasRoom: () => this.existing.hasRoom(),
      queued: () => (listsOnly ? 0 : this.#tables.queue.size),
    };
    const reading = new Reading(this.#reader, records, sink, this.#hooks);
    if (goingOn && lists[0]) reading.countKnown(records.rowsOfEnded(lists[0].options.firstOf));
    for (const list of lists) {
      const { source, options } = list;
      if (source.kind === "remote") {
        const urls = options.expand ? expand(source.url) : await remote.listsAt(source.url);
        await new Pass(list, reading, remote).read(urls, 0);
      } else {
        const sitemaps = await reading.read(list, source);
        if (sitemaps) await new Pass(list, reading, remote).read(sitemaps, 1);
      }
      reading.end(list);
    }
    if (!this.#hooks.over && lists.some(({ source }) => source.kind === "remote")) remote.clear();
  }

  #warnOfChecksums(): void {
    const unused = this.#seesAllRows && this.#checksums?.unused();
    if (unused) this.#hooks.post({ kind: "warning", text: unused });
    const { unchecked } = this.#inserter;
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
    if (first) this.#hooks.firstHost(first);
    this.#inserter.insert(rows);
    return first;
  }
}
