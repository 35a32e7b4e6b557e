/** Takes the rows of one list after the other in, and records how far each is read. */

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { Source } from "../../lists/sources.js";
import type { List, Lists } from "../tables/lists.js";
import type { ImportHooks } from "./hooks.js";
import type { NewRow } from "./prepare.js";
import type { ListReader } from "./reader.js";

/** A range has no end that a disk could hold, so it waits while this many fetches do, and looks again this often. */
const RANGE = { mostQueued: 2_000_000, every: 1000 };

export interface RowSink {
  /** Returns the first host among the rows. */
  insert(rows: NewRow[]): string | null;
  hasRoom(): Promise<void>;
  queued(): number;
}

export class ListImport {
  /** Rows of the lists so far, for `--first`. */
  #taken = 0;
  #detected = "";

  constructor(
    readonly reader: ListReader,
    readonly records: Lists,
    readonly sink: RowSink,
    readonly hooks: ImportHooks,
  ) {}

  /** Rows that an earlier run has taken in count against `--first` too. */
  countKnown(rows: number): void {
    this.#taken += rows;
  }

  /** Whether the list may give no more rows. */
  isFull({ options }: List): boolean {
    return this.hooks.over || this.#taken >= (options.first ?? Infinity);
  }

  end(list: List): void {
    if (list.unreadSitemaps) this.hooks.change(() => this.records.abandonPass(list));
    else if (!list.ended) this.hooks.change(() => this.records.save(Object.assign(list, { ended: true })));
  }

  /** Gives the sitemaps that it names, if it is an index. */
  async read(list: List, source: Exclude<Source, { kind: "remote" }>): Promise<string[] | undefined> {
    const { hooks, records, sink } = this;
    if (list.firstHost) hooks.firstHost(list.firstHost);
    this.countKnown(list.rows);
    if (list.ended || this.isFull(list)) return undefined;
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
      if (this.isFull(list)) break;
    }
    return undefined;
  }
}
