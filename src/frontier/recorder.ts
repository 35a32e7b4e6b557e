/** Turns conclusions into results. A fetch leaves the queue in the transaction that stores its result. */
import type { Job } from "./messages.js";
import type { Finding } from "./results.js";
import { type Shelf, temporaryPath } from "./shelf.js";
import type { Tables } from "./tables.js";

export class Recorder {
  /** Refreshes that failed, whose old files stay. */
  staleFiles = 0;
  readonly #output: string;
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

  constructor(output: string, tables: Tables, shelf: Shelf, stored: (error?: unknown) => void) {
    this.#output = output;
    this.#tables = tables;
    this.#shelf = shelf;
    this.#stored = stored;
  }

  taken({ id, previous }: Job): void {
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
      const isWhole = this.#previous.get(id);
      hosts.change(hosts.get(home)).pending--;
      tally.count(finding);
      if (this.#previous.delete(id) && (isWhole || outcome.kind === "file")) rows.forgetPrevious(id);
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
      for (let finding = this.#unshelved.shift(); finding; finding = this.#unshelved.shift()) {
        const temporary = temporaryPath(this.#output, (finding.outcome as { temporary: string }).temporary);
        await this.#shelf.store(finding, temporary, (stored) => this.#findings.push(stored));
        this.behind--;
      }
      this.#shelving = undefined;
      this.#stored();
    } catch (error) {
      this.#stored(error);
    }
  }
}
