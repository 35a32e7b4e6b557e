/** Gives their results to the files that got their names just before a kill. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { JOURNAL } from "../model/places.js";
import { readJournals } from "../store/files/journal.js";
import { holdsFile } from "../store/files/publish.js";
import { fetchIdentity } from "./import/insert-rows.js";
import { wishFor } from "./tables/paths.js";
import type { Finding } from "./tables/results.js";
import type { Tables } from "./tables.js";

export function adoptNamedFiles(output: string, { rows, results, queue, backlog, hosts, paths, claims }: Tables): void {
  const findings = new Map<number, Finding>();
  for (const entries of readJournals(output)) {
    const pending = new Set(results.pending(entries.map(({ id }) => id)));
    for (const { id, path, worker, ip, finalUrl, outcome } of entries) {
      if (!pending.has(id) || findings.has(id) || !holdsFile(join(output, path), outcome)) continue;
      const row = rows.get(id);
      if (path !== row.path) {
        paths.claim(wishFor(path), id, fetchIdentity(row), (owner) => owner === id);
        claims.settle();
        rows.update({ ...row, path });
      }
      rows.setPrevious(id, undefined);
      const home = row.host as number;
      const finding = { id, home, host: home, ticket: 0, attempts: 1, worker, ip, outcome, at: Date.now() };
      findings.set(id, finalUrl ? { ...finding, finalUrl } : finding);
    }
  }
  results.add([...findings.values()]);
  const queued = queue.find([...findings.keys()].filter((id) => !backlog.release(id)));
  for (const { home } of queued) hosts.change(hosts.get(home)).pending--;
  queue.remove(queued);
}

/** Their entries must be committed. */
export function removeJournals(output: string, names: string[] | "all"): void {
  const paths = names === "all" ? [""] : names.filter((name) => /^[\w-]+$/.test(name));
  for (const path of paths) rmSync(join(output, JOURNAL, path), { recursive: true, force: true, maxRetries: 3 });
}
