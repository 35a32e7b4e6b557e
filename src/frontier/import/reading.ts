/** Goes through a run's lists in order, and records how far each is read. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { expand } from "../../lists/expand.js";
import type { Source } from "../../lists/sources.js";
import { isS3 } from "../../lists/sources.js";
import { UsageError } from "../../model/errors.js";
import { hostOf } from "../../model/urls.js";
import type { List, Lists } from "../tables/lists.js";
import type { ImportHooks } from "./importer.js";
import type { NewRow } from "./prepare.js";
import type { ListReader } from "./reader.js";
import type { RemoteLists } from "./remote.js";
import { labelOf } from "./remote.js";

/** The protocol allows no index inside an index, but sites have them. */
const SITEMAPS = { deepest: 4, most: 200_000 };

/** A range has no end that a disk could hold, so it waits while this many fetches do, and looks again this often. */
const RANGE = { mostQueued: 2_000_000, every: 1000 };

export interface RowSink {
  /** Returns the first host among the rows. */
  insert(rows: NewRow[]): string | null;
  hasRoom(): Promise<void>;
  queued(): number;
}

interface Pass {
  /** It stays the same from a kill to the next run. */
  number: number;
  sitemaps: Set<string>;
}

export class Reading {
  /** Rows of the lists so far, for `--first`. */
  #taken = 0;
  #detected = "";

  constructor(
    readonly reader: ListReader,
    readonly remote: RemoteLists,
    readonly records: Lists,
    readonly sink: RowSink,
    readonly hooks: ImportHooks,
  ) {}

  async readAll(lists: List[], goingOn: boolean): Promise<void> {
    if (goingOn && lists[0]) this.#taken = this.records.rowsOfEnded(lists[0].options.firstOf);
    for (const list of lists) {
      const { source, options } = list;
      if (source.kind === "remote") {
        const urls = options.expand ? expand(source.url) : await this.remote.listsAt(source.url);
        await this.#readRemote(urls, list, this.#beginPass(list), 0);
        this.#end(list);
      } else {
        // A list's record does not say whether it was a part of a folder.
        const sitemaps = await this.#read(list, goingOn ? ({ ...source, folder: "" } as typeof source) : source);
        if (sitemaps) await this.#readRemote(sitemaps, list, this.#beginPass(list), 1);
        this.#end(list);
      }
    }
    if (!this.hooks.over && lists.some(({ source }) => source.kind === "remote")) this.remote.clear();
  }

  #beginPass(list: List): Pass {
    const pass = { number: 0, sitemaps: new Set<string>() };
    this.hooks.change(() => {
      pass.number = this.records.beginPass(list);
    });
    return pass;
  }

  #end(list: List): void {
    if (!list.ended) this.hooks.change(() => this.records.save(Object.assign(list, { ended: true })));
  }

  #isFull({ options }: List): boolean {
    return this.hooks.over || this.#taken >= (options.first ?? Infinity);
  }

  /** The next list is fetched while one is read, except below an index, so that at most two wait on disk. */
  async #readRemote(urls: Iterable<string>, parent: List, pass: Pass, depth: number): Promise<void> {
    const iterator = urls[Symbol.iterator]();
    const fetchNext = () => {
      const url = this.#isFull(parent) ? undefined : (iterator.next().value as string | undefined);
      if (url === undefined) return undefined;
      if (URL.canParse(url) && !isS3(url)) this.hooks.firstHost(hostOf(new URL(url)));
      pass.sitemaps.add(url);
      const list = this.records.remote(url, parent.options);
      const fetching = this.remote.fetch(list, url, pass.number);
      // Its failure counts when its turn comes.
      fetching.catch(() => {});
      return { url, list, fetching };
    };
    const looksAhead = depth === 0 && parent.options.first === undefined;
    for (let next = fetchNext(); next; ) {
      const { url, list, fetching } = next;
      const file = await fetching;
      const ahead = looksAhead ? fetchNext() : undefined;
      const isPart = depth > 0 || (parent.source.kind === "remote" && url !== parent.source.url);
      const reading = file && this.#read(list, isPart ? { ...file, folder: "" } : file);
      const sitemaps = await reading?.catch((error: unknown) => {
        // The next run asks for it again.
        this.remote.remove(list);
        throw error;
      });
      if (!file) this.#taken += list.rows;
      if (this.hooks.over) return;
      this.remote.remove(list);
      // An index never counts as read, since its sitemaps can change while it does not.
      if (sitemaps) await this.#readRemote(unseen(sitemaps, url, pass, depth), parent, pass, depth + 1);
      else this.#end(list);
      if (depth === 0 && !sitemaps) pass.sitemaps.delete(url);
      next = ahead ?? fetchNext();
      await nextTurn();
    }
  }

  /** Gives the sitemaps that it names, if it is an index. */
  async #read(list: List, source: Exclude<Source, { kind: "remote" }>): Promise<string[] | undefined> {
    const { hooks, records, sink } = this;
    if (list.firstHost) hooks.firstHost(list.firstHost);
    this.#taken += list.rows;
    if (list.ended || this.#isFull(list)) return undefined;
    for await (const event of this.reader.read(source, list.options, list.rows)) {
      if (event.kind === "index") return event.sitemaps;
      if (event.kind === "warning") hooks.post(event);
      else if (event.kind === "detected") {
        // A folder's thousand parts need one line.
        if (event.description !== this.#detected)
          hooks.post({ kind: "note", text: `${event.label}: ${event.description}` });
        this.#detected = event.description;
      } else {
        const rows = event.rows.slice(0, (list.options.first ?? Infinity) - this.#taken);
        this.#taken += rows.length;
        hooks.change(() => {
          const first = sink.insert(rows);
          records.save(Object.assign(list, { rows: list.rows + rows.length, firstHost: list.firstHost ?? first }));
        });
        // Results and refills go before further reading.
        await nextTurn();
        await sink.hasRoom();
        while (source.kind === "url" && sink.queued() > RANGE.mostQueued && !hooks.over)
          await sleep(RANGE.every, 0, { ref: false });
      }
      if (this.#isFull(list)) break;
    }
    return undefined;
  }
}

function* unseen(sitemaps: string[], index: string, { sitemaps: seen }: Pass, depth: number): Generator<string> {
  for (const url of sitemaps) {
    // A server's index may not spend the user's credentials for buckets.
    if (seen.has(url) || isS3(url)) continue;
    if (depth >= SITEMAPS.deepest || seen.size >= SITEMAPS.most)
      throw new UsageError(`${labelOf(index)} leads over ${SITEMAPS.deepest} indexes deep, or to too many sitemaps`);
    yield url;
  }
}
