/** Turns conclusions into results. A fetch leaves the queue in the transaction that stores its result. */
import type { Fetch } from "./messages.js";
import type { Shelf } from "./placer.js";
import type { Finding } from "./tables/results.js";
import type { StoredRow } from "./tables/rows.js";
import type { Tables } from "./tables.js";

const ROWS_AT_ONCE = 256;

export class Recorder {
  /** Refreshes that failed, whose old files stay. */
  staleFiles = 0;
  /** The segments of journals that the next commit makes needless. */
  readonly spentJournals: string[] = [];
  readonly #tables: Tables;
  readonly #shelf: Shelf;
  /** Called when the shelf has stored something, or failed to. */
  readonly #stored: (error?: unknown) => void;
  /** The fetches under way that have a previous file, and whether that is whole. */
  readonly #previous = new Map<number, boolean>();
  #findings: Finding[] = [];
  #unshelved: Finding[] = [];
  #shelving: Promise<void> | undefined;
  /** Files that wait for the shelf. */
  behind = 0;

  constructor(tables: Tables, shelf: Shelf, stored: (error?: unknown) => void) {
    this.#tables = tables;
    this.#shelf = shelf;
    this.#stored = stored;
  }

  taken({ id, previous }: Fetch): void {
    if (previous) this.#previous.set(id, previous.whole === true);
  }

  add(finding: Finding): void {
    if (finding.outcome.kind !== "file" || !finding.outcome.temporary) return void this.#findings.push(finding);
    this.#unshelved.push(finding);
    this.behind++;
    this.#shelving ??= this.#shelve();
  }

  write(): void {
    const { results, queue, hosts, tally, rows } = this.#tables;
    const findings = this.#findings;
    if (findings.length === 0) return;
    this.#findings = [];
    const changed = findings.filter((finding) => {
      const { id, home, outcome } = finding;
      const isWhole = this.#previous.get(id) && results.pending([id]).length === 0;
      if (outcome.kind === "file" && outcome.spentJournal) this.spentJournals.push(outcome.spentJournal);
      hosts.change(hosts.get(home)).pending--;
      tally.count(finding);
      if (this.#previous.delete(id) && (isWhole || outcome.kind === "file")) rows.setPrevious(id, undefined);
      if (!isWhole || outcome.kind === "file") return true;
      if (outcome.kind === "failed") this.staleFiles++;
      results.keep(finding);
      return false;
    });
    results.add(changed);
    queue.remove(findings);
  }

  /** Waits for the file that is being shelved. The others are fetched again by the next run. */
  async stop(): Promise<void> {
    const timer = setTimeout(() => this.#unshelved.splice(0), 500);
    await this.#shelving;
    clearTimeout(timer);
  }

  async #shelve(): Promise<void> {
    try {
      await undefined;
      let rows = new Map<number, StoredRow>();
      for (let finding = this.#unshelved.shift(); finding; finding = this.#unshelved.shift()) {
        if (!rows.has(finding.id)) {
          const next = [finding, ...this.#unshelved.slice(0, ROWS_AT_ONCE)].map(({ id }) => id);
          rows = new Map(this.#tables.rows.find(next).map((row) => [row.id, row]));
        }
        await this.#shelf.store(finding, rows.get(finding.id) as StoredRow, (stored) => this.#findings.push(stored));
        this.behind--;
      }
      this.#shelving = undefined;
      this.#stored();
    } catch (error) {
      this.#stored(error);
    }
  }
}
