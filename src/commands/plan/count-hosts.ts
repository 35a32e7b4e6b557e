/** Counts a list's rows by host, and finds the hosts' addresses. Nothing is fetched, and nothing is left on disk. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openToChange } from "../../frontier/db/folder.js";
import { Batcher } from "../../frontier/import/batcher.js";
import { RowInserter } from "../../frontier/import/insert-rows.js";
import { prepareRow } from "../../frontier/import/prepare.js";
import { queuedHosts } from "../../frontier/queries/status.js";
import { readingOptions } from "../../frontier/tables/lists.js";
import { openRowTables } from "../../frontier/tables/open.js";
import { readTotals } from "../../frontier/tables/results.js";
import { Checksums } from "../../lists/checksums.js";
import { checkSources, findSources, readList } from "../../lists/index.js";
import { HaltError } from "../../model/errors.js";
import { Dns } from "../../producer/dns/dns.js";
import { Proxies } from "../../producer/proxies.js";
import type { Settings } from "../../settings/settings.js";

export interface CountedHost {
  name: string;
  fetches: number;
  /** The start of its URLs, which decides on a proxy. */
  url: string;
  /** Undefined where it does not resolve. */
  address?: string | undefined;
}

export interface HostCounts {
  rows: number;
  invalid: number;
  /** The one with the most fetches first. */
  hosts: CountedHost[];
  notes: string[];
}

const LOOK_UPS_AT_ONCE = 2048;

/** The rows go through a real frontier, so repeats count as they will in the run, and memory stays flat. */
export async function countRows(
  lists: string[],
  settings: Settings,
  signal: AbortSignal | undefined,
): Promise<HostCounts> {
  const sources = findSources(lists);
  const checksums = settings.checksums ? await Checksums.load(settings.checksums) : undefined;
  await checkSources(sources, readingOptions(settings));
  const folder = mkdtempSync(join(tmpdir(), "politeget-"));
  const notes = new Map<string, string>();
  const { db, close } = openToChange(folder);
  try {
    const tables = openRowTables(db, false);
    const inserter = new RowInserter(tables);
    const save = (): void => {
      for (const host of tables.queue.save()) tables.hosts.put(host);
      tables.hosts.save();
      db.commit();
      tables.hosts.trimCache();
    };
    let batches = 0;
    let failure: unknown;
    const batcher = new Batcher((rows) => {
      try {
        inserter.insert(rows.map((row) => prepareRow(row, settings)));
        if (++batches % 32 === 0) save();
      } catch (error) {
        failure ??= error;
      }
    });
    const listener = {
      detected: (label: string, description: string) =>
        notes.has(description) || notes.set(description, `${label}: ${description}`),
      warn: (text: string) => notes.set(text, text),
    };
    try {
      for (const source of sources) {
        for await (const rows of readList(source, readingOptions(settings), listener, () => process.stdin)) {
          signal?.throwIfAborted();
          if (checksums) for (const row of rows) checksums.attach(row);
          batcher.push(rows);
          if (failure) throw failure;
        }
      }
    } finally {
      batcher.flush();
    }
    if (failure) throw failure;
    save();
    const unused = checksums?.unused();
    if (unused) listener.warn(unused);
    const hosts = [...queuedHosts(db)].sort((a, b) => b.fetches - a.fetches);
    return { rows: tables.rows.count, invalid: readTotals(db).invalid, hosts, notes: [...notes.values()] };
  } finally {
    close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Sets each host's address. Without a resolver, each name stands in for an address of its own. */
export async function resolveHosts(
  { hosts, notes }: HostCounts,
  settings: Settings,
  signal: AbortSignal | undefined,
): Promise<void> {
  const dns = new Dns({ ...settings, retries: Math.min(settings.retries, 1) });
  const proxies = new Proxies(process.env);
  const close = (): void => dns.close();
  const queue = hosts.values();
  let gone = false;
  const work = async (): Promise<void> => {
    for (const host of queue) {
      host.address = host.name;
      if (gone || proxies.for(host.url, host.name)) continue;
      try {
        const answer = dns.known(host.name) ?? (await dns.resolve(host.name));
        host.address = "error" in answer ? undefined : answer.addresses[0];
      } catch (error) {
        if (!(error instanceof HaltError)) throw error;
        gone = true;
      }
    }
  };
  signal?.addEventListener("abort", close);
  try {
    await Promise.all(Array.from({ length: Math.min(LOOK_UPS_AT_ONCE, hosts.length) }, work));
  } finally {
    close();
    signal?.removeEventListener("abort", close);
    signal?.throwIfAborted();
  }
  if (gone) notes.push("the resolver does not answer, so each host is taken to have an address of its own");
}
