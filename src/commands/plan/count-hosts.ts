/** Counts a list's rows by host, and finds the hosts' addresses. Only lists are fetched, and nothing is left on disk. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { requireRun } from "../../frontier/db/folder.js";
import { queuedHosts } from "../../frontier/queries/status.js";
import { HaltError } from "../../model/errors.js";
import { proxyResolves } from "../../model/proxy.js";
import type { Options } from "../../options.js";
import { Dns } from "../../producer/dns/dns.js";
import { Proxies } from "../../producer/proxies.js";
import { Run } from "../../run/run.js";
import { inParallel } from "../../runtime/parallel.js";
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
  options: Options,
  signal: AbortSignal | undefined,
): Promise<HostCounts> {
  const output = mkdtempSync(join(tmpdir(), "politeget-"));
  const notes: string[] = [];
  try {
    const run = new Run({ ...options, output, lists, signal }, true);
    run.on("note", (text) => notes.push(text)).on("warning", (text) => notes.push(text));
    const { counts } = await run.finished;
    const db = requireRun(output);
    const hosts = [...queuedHosts(db)].sort((a, b) => b.fetches - a.fetches);
    db.close();
    return { rows: Object.values(counts).reduce((sum, count) => sum + count), invalid: counts.invalid, hosts, notes };
  } finally {
    rmSync(output, { recursive: true, force: true });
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
  let gone = false;
  const locate = async (host: CountedHost): Promise<void> => {
    host.address = host.name;
    if (gone || proxyResolves(proxies.for(host.url, host.name))) return;
    try {
      const answer = dns.known(host.name) ?? (await dns.resolve(host.name));
      host.address = "error" in answer ? undefined : answer.addresses[0];
    } catch (error) {
      if (!(error instanceof HaltError)) throw error;
      gone = true;
    }
  };
  signal?.addEventListener("abort", close);
  try {
    await inParallel(hosts.values(), LOOK_UPS_AT_ONCE, locate, close);
  } finally {
    close();
    signal?.removeEventListener("abort", close);
    signal?.throwIfAborted();
  }
  if (gone) notes.push("the resolver does not answer, so each host is taken to have an address of its own");
}
