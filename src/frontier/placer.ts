/** Finished files that a worker could not put in their place itself. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { isDiskFault, messageOf } from "../model/errors.js";
import { PARTIAL, TEMPORARY } from "../model/places.js";
import { masked } from "../model/urls.js";
import { marked, renamed, shortHash } from "../naming/names.js";
import type { Fetched } from "../pool/messages.js";
import { PUBLISHED, Publisher } from "../store/files/publish.js";
import { fetchIdentity } from "./import/insert-rows.js";
import { wishFor } from "./tables/paths.js";
import type { Finding } from "./tables/results.js";
import type { StoredRow } from "./tables/rows.js";
import type { Tables } from "./tables.js";

export interface Shelf {
  /** Takes the finding's file from where the worker left it, and calls `record` once it is in its place. */
  store(finding: Finding, row: StoredRow, record: (finding: Finding) => void): Promise<void>;
  /** What `record` was called for must be safe from a kill after this, since it is about to be committed. */
  save(): void;
  /** Every row has its result. */
  finish(): Promise<void>;
  close(): void;
}

/** The absolute path of a worker's temporary file. On a cluster its name has come over a network. */
export function temporaryPath(output: string, { temporary = "" }: Fetched): string {
  const isOurs = [TEMPORARY, PARTIAL].some(
    (folder) => temporary.startsWith(folder) && /^(\/[\w-]+)+$/.test(temporary.slice(folder.length)),
  );
  if (!isOurs) throw new Error(`a worker names a file outside its folder: ${temporary}`);
  return join(output, temporary);
}

/** Gives a new path to a file whose own is taken, or for which the server has a name, and replaces changed files. */
export class Placer implements Shelf {
  readonly #output: string;
  readonly #tables: Tables;
  readonly #publisher: Publisher;
  readonly #commit: () => void;

  constructor(output: string, tables: Tables, commit: () => void) {
    this.#commit = commit;
    this.#output = output;
    this.#tables = tables;
    this.#publisher = new Publisher(output);
  }

  async store(finding: Finding, row: StoredRow, record: (finding: Finding) => void): Promise<void> {
    const { rows, paths, claims, results } = this.#tables;
    const { id, worker, ip, finalUrl } = finding;
    const outcome = finding.outcome as Fetched;
    const { name } = outcome;
    const previous = rows.previous(id);
    const replacing = {
      isOurs: previous && ((found: string) => found === previous.sha256),
      // At no moment may a stored result describe another file than the one at its path.
      mayGoOn: (): boolean => {
        if (!previous?.whole) return true;
        results.forget([id]);
        rows.setPrevious(id, { sha256: previous.sha256 });
        this.#commit();
        return true;
      },
    };
    const temporary = temporaryPath(this.#output, finding.outcome as Fetched);
    const identity = fetchIdentity(row);
    const claim = (wanted: string): string => {
      const { path } = paths.claim(wishFor(wanted), row.id, identity, (owner) => owner === row.id);
      claims.settle();
      return path;
    };
    let path = name ? claim(renamed(row.path as string, name)) : (row.path as string);
    try {
      for (;;) {
        const entry = { id, path, worker, ip, finalUrl: finalUrl && masked(finalUrl), outcome };
        const blocked = await this.#publisher.publish(temporary, entry, replacing);
        if (blocked === PUBLISHED) break;
        // Every file of a blocked folder moves to the same other folder.
        path = claim(marked(path, blocked, shortHash(path.split("/", blocked + 1).join("/"))));
      }
    } catch (error) {
      if (isDiskFault(error) || !(error instanceof Error && "syscall" in error)) throw error;
      rmSync(temporary, { force: true });
      const message = `cannot write the file: ${messageOf(error)}`;
      return record({ ...finding, outcome: { kind: "failed", error: "write_failed", message } });
    }
    rows.update({ ...row, path });
    record(finding);
  }

  save(): void {}

  async finish(): Promise<void> {}

  close(): void {
    this.#publisher.close();
  }
}
