/** The frontier's side of a folder of files: those that a worker could not put in place, and those that a kill left. */

import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDiskFault, isSystemError, messageOf } from "../model/errors.js";
import type { Previous } from "../model/fetch.js";
import { storedType } from "../model/images.js";
import { failure, type Stored, type Unplaced } from "../model/outcome.js";
import { DETAIL, type Details, type NewResult, newResult } from "../model/result.js";
import type { RowOptions } from "../model/row.js";
import { givenPath, marked, renamed, shortHash } from "../naming/names.js";
import { plural } from "../runtime/units.js";
import type { Settings } from "../settings/settings.js";
import { plainFileAt } from "../store/files/existing.js";
import { type JournalEntry, readJournals, removeJournal } from "../store/files/journal.js";
import { holdsFile, Publisher } from "../store/files/publish.js";
import { temporaryPath } from "../store/recovery.js";
import type { Placer, PlacerHooks } from "../store/store.js";
import { fetchIdentity } from "./import/identity.js";
import { type Slot, wantedPath } from "./tables/paths.js";
import type { RowTables } from "./tables/row-tables.js";
import type { StoredRow } from "./tables/rows.js";

/** Files that are not placed this long after a stop are fetched again by the next run. */
const STOPPING_TIME = 500;

/** A template's name is the whole path, and a server's only the end of it. */
const pathFor = (row: StoredRow, name: string): string =>
  (JSON.parse(row.options ?? "{}") as RowOptions).blanks ? givenPath(name) : renamed(row.path as string, name);

export class FilePlacer implements Placer {
  waiting = 0;
  readonly #output: string;
  readonly #images: Settings["images"];
  readonly #tables: RowTables;
  readonly #hooks: PlacerHooks;
  readonly #publisher: Publisher;
  readonly #unplaced: NewResult[] = [];
  /** The segments of journals that the next commit makes needless. */
  readonly #spentJournals: string[] = [];
  /** Rows that got another name because a file of the user's has theirs. */
  #displaced = 0;
  #placing: Promise<void> | undefined;
  readonly #stopping = new AbortController();

  constructor({ output, images }: Settings, tables: RowTables, hooks: PlacerHooks) {
    this.#images = images;
    this.#output = output;
    this.#tables = tables;
    this.#hooks = hooks;
    this.#publisher = new Publisher(output);
  }

  /** Gives their results to the files that got their names just before a kill. */
  recover(): void {
    const { rows, results, hosts, queue, requeue } = this.#tables;
    const byHost = new Map<number, Map<number, JournalEntry>>();
    for (const [name, entries] of readJournals(this.#output)) {
      const pending = new Set(results.pending(entries.map(([id]) => id)));
      for (const entry of entries) {
        const [id, path, bytes, details] = entry;
        const isOpen = pending.has(id) || rows.previous(id)?.whole;
        if (!isOpen || !holdsFile(join(this.#output, path), bytes, details[DETAIL.sha256])) continue;
        results.forget([id]);
        const row = rows.get(id);
        rows.update({ ...row, path: this.#claim(row, path) });
        byHost.set(row.host as number, (byHost.get(row.host as number) ?? new Map()).set(id, entry));
      }
      this.#spentJournals.push(name);
    }
    for (const [sourceHost, entries] of byHost) {
      const host = hosts.get(sourceHost);
      const tickets = queue.find(host, [...entries.keys()]);
      for (const [id, , bytes, details] of entries.values()) {
        const outcome: Stored = { kind: "stored", bytes, details: JSON.stringify(details) };
        const ticket = tickets.get(id);
        const result = newResult(
          { kind: "file", id, sourceHost, ticket: ticket ?? 0, url: "" },
          sourceHost,
          -1,
          outcome,
          outcome.details,
        );
        rows.setPrevious(id, undefined);
        if (ticket !== undefined) this.#hooks.record(result);
        else if (requeue.release(id)) results.add([[result]]);
      }
    }
  }

  add(result: NewResult): void {
    const { kind, spentJournal, holder } = result.outcome as Stored | Unplaced;
    if (holder) return this.#haveDelivered(holder, result);
    if (spentJournal) this.#spentJournals.push(spentJournal);
    if (kind === "stored") return this.#hooks.record(result);
    this.#unplaced.push(result);
    this.waiting++;
    this.#placing ??= this.#placeAll().catch((error: unknown) => {
      if (!this.#stopping.signal.aborted) this.#hooks.fail(error);
    });
  }

  committed(): void {
    for (const name of this.#spentJournals.splice(0)) removeJournal(this.#output, name);
  }

  async finish(): Promise<void> {
    this.#hooks.commit();
    removeJournal(this.#output, "");
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#stopping.abort(), STOPPING_TIME);
    await this.#placing;
    clearTimeout(timer);
    this.#publisher.close();
    if (this.#displaced === 0) return;
    this.#hooks.warn(
      `${plural(this.#displaced, "row")} got another name, since a different file was there and stays. ` +
        "With --existing check, such a file is continued or replaced",
    );
  }

  async #placeAll(): Promise<void> {
    await undefined;
    for (let result = this.#unplaced.shift(); result; result = this.#unplaced.shift()) {
      this.#stopping.signal.throwIfAborted();
      this.#hooks.record(await this.#place(result));
      this.waiting--;
    }
    this.#placing = undefined;
    this.#hooks.changed();
  }

  async #place(result: NewResult): Promise<NewResult> {
    const { rows } = this.#tables;
    const outcome = result.outcome as Unplaced;
    const temporary = temporaryPath(this.#output, outcome.temporary);
    const row = rows.get(result.id);
    const previous = this.#withdrawResult(row.id);
    const { signal } = this.#stopping;
    let path = this.#pathOf(row, outcome);
    try {
      for (;;) {
        const replacing = { previous: path === row.path ? previous : undefined, signal };
        const blocked = await this.#publisher.publish(temporary, row.id, path, outcome, replacing);
        if (blocked === undefined) break;
        path = this.#otherPath(row, path, blocked);
      }
    } catch (error) {
      if (signal.aborted || isDiskFault(error) || !isSystemError(error)) throw error;
      rmSync(temporary, { force: true });
      const details = JSON.stringify((JSON.parse(result.details) as Details).with(DETAIL.sha256, null));
      return { ...result, details, outcome: failure("write_failed", `cannot write the file: ${messageOf(error)}`) };
    }
    if (outcome.spentJournal) this.#spentJournals.push(outcome.spentJournal);
    rows.update({ ...row, path });
    return result;
  }

  #haveDelivered(holder: string, result: NewResult): void {
    const { rows } = this.#tables;
    const [outcome, row] = [result.outcome as Unplaced, rows.get(result.id)];
    const details = JSON.parse(result.details) as Details;
    this.#withdrawResult(row.id);
    let path = this.#pathOf(row, outcome);
    while (plainFileAt(this.#output, path)) path = this.#otherPath(row, path, path.split("/").length - 1);
    const contentType = storedType(details[DETAIL.contentType] ?? undefined, this.#images);
    this.#hooks.deliver(holder, { kind: "file", fetch: row.id, path, contentType }, outcome.bytes, (receipt) => {
      if (!receipt) return this.#hooks.refetch(result);
      if (path !== row.path) rows.update({ ...rows.get(row.id), path });
      details[DETAIL.isDelivered] = true;
      this.#hooks.record({ ...result, details: JSON.stringify(details) });
    });
  }

  /** At no moment may a stored result describe another file than the one at its path. Gives what the row may replace. */
  #withdrawResult(row: number): Previous | undefined {
    const { rows, results } = this.#tables;
    const previous = rows.previous(row);
    if (previous?.whole) {
      results.forget([row]);
      rows.setPrevious(row, { sha256: previous.sha256 });
      this.#hooks.commit();
    }
    return previous;
  }

  #pathOf(row: StoredRow, { name }: Unplaced): string {
    return name ? this.#claim(row, pathFor(row, name)) : (row.path as string);
  }

  /** Something else has the segment `blocked` of the path. Every file of a blocked folder moves to the same other folder. */
  #otherPath(row: StoredRow, path: string, blocked: number): string {
    if (path === row.path && plainFileAt(this.#output, path)) this.#displaced++;
    return this.#claim(row, marked(path, blocked, shortHash(path.split("/", blocked + 1).join("/"))));
  }

  #claim(row: StoredRow, wanted: string): string {
    const { paths, claims, rows } = this.#tables;
    if (wanted === row.path) return wanted;
    const slots = paths.slots(wantedPath(wanted), () => fetchIdentity(row));
    const { path, hash } = slots.find(({ owner }) => owner === row.id || rows.isFree(owner)) as Slot;
    claims.add(hash, row.id);
    claims.settle();
    rows.endBatch();
    return path;
  }
}
