/** How far a run is, how fast it goes, and what holds it back. */

import type { Forecast, Load } from "../admission/forecast.js";
import type { Counts, Totals } from "../model/result.js";
import { masked } from "../model/urls.js";
import type { ThreadStats } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import type { Settings } from "../settings/settings.js";

/** `name` is the host or address, for the first four. */
export interface Limit {
  kind: Load["cause"] | "lanes" | "dns" | "cpu" | "limit-rate" | "max-hosts" | "transfers" | "none";
  name: string | null;
}

export interface Progress {
  /** Of all rows in the folder. */
  counts: Counts;
  /** The lists are still being read, so more rows may come. */
  reading: boolean;
  seconds: number;
  /** Received in this run. */
  bytes: number;
  /** Over the last ten seconds. */
  rowsPerSecond: number;
  bytesPerSecond: number;
  /** Null until it can be told. */
  secondsLeft: number | null;
  limit: Limit;
  /** Requests under way in each channel. */
  channels: number[];
  /** The hosts and addresses with the most time left. `gap` is the time from one of their rows to the next, in seconds. */
  slowest: { kind: Load["kind"]; name: string; cause: Load["cause"]; rows: number; seconds: number; gap: number }[];
  /** Files that were there already, and wait to be hashed. */
  onDisk: { files: number; bytes: number };
  /** Large files on their way. `total` is null where the server did not say. */
  transfers: { url: string; bytes: number; total: number | null }[];
}

const RATE_WINDOW = 10_000;

/** A thread that has not spoken for this long is idle. */
const PULSE_LIFE = 2500;

/** A resource that is used to this share is what limits the run. */
const SATURATED = 0.9;

const done = ({ ok, failed, skipped, invalid }: Counts): number => ok + failed + skipped + invalid;

export class ProgressMeter {
  totals: Totals = { ok: 0, failed: 0, skipped: 0, invalid: 0, pending: 0, bytes: 0 };
  forecast: Forecast = {
    slowest: [],
    complete: false,
    fetches: 0,
    activeRows: 0,
    hosts: 0,
    onDisk: { files: 0, bytes: 0 },
  };
  settings: Settings | undefined;
  /** Lanes that each worker really has. */
  lanes = 0;
  /** Of the files that were finished in this run. */
  bytes = 0;
  readonly startedAt = now();
  readonly #requests: number[] = [];
  readonly #threadStats = new Map<string, ThreadStats & { at: number }>();
  #samples = [{ at: this.startedAt, results: 0, received: 0, usage: performance.eventLoopUtilization() }];
  #received = 0;
  results = 0;

  count(channel: number, by: number): void {
    this.#requests[channel] = (this.#requests[channel] ?? 0) + by;
  }

  stats(source: string, stats: ThreadStats): void {
    this.#received += stats.received;
    this.#threadStats.set(source, { ...stats, at: now() });
  }

  snapshot(census: { hosts: number; resolving: number }): Progress {
    const at = now();
    const { bytes: _, ...counts } = this.totals;
    const latest = {
      at,
      results: this.results,
      received: this.#received,
      usage: performance.eventLoopUtilization(),
    };
    while (this.#samples[1] && at - this.#samples[1].at > RATE_WINDOW) this.#samples.shift();
    const oldest = this.#samples[0] as typeof latest;
    if (at - (this.#samples.at(-1) as typeof latest).at > 500) this.#samples.push(latest);
    for (const [source, stats] of this.#threadStats) if (at - stats.at > PULSE_LIFE) this.#threadStats.delete(source);

    const span = Math.max(at - oldest.at, 1) / 1000;
    const rates = {
      rowsPerSecond: (latest.results - oldest.results) / span,
      bytesPerSecond: (latest.received - oldest.received) / span,
    };
    const threadStats = [...this.#threadStats.values()];
    const load = Math.max(
      performance.eventLoopUtilization(oldest.usage).utilization,
      ...threadStats.map((stats) => stats.load),
    );
    const channels = Array.from({ length: this.settings?.channels ?? 0 }, (_, channel) => this.#requests[channel] ?? 0);
    const transfers = threadStats
      .flatMap((stats) => stats.transfers)
      .map(({ url, bytes, total }) => ({ url: masked(url), bytes, total: total || null }));
    const slowest = this.forecast.slowest.map(({ time, pace, ...rest }) => ({
      ...rest,
      seconds: time / 1000,
      gap: pace / 1000,
    }));
    const progress = {
      counts,
      reading: !this.forecast.complete,
      seconds: (at - this.startedAt) / 1000,
      bytes: Math.max(this.#received, this.bytes),
      onDisk: this.forecast.onDisk,
      ...rates,
      channels,
      slowest,
      transfers,
    };
    return { ...progress, ...this.#forecast(progress, this.#saturated(progress, load, census)) };
  }

  #saturated(
    { channels, bytesPerSecond }: Pick<Progress, "channels" | "bytesPerSecond">,
    load: number,
    census: { hosts: number; resolving: number },
  ): Limit["kind"] | undefined {
    const { limitRate = Infinity, perIp = 1, maxHosts = Infinity } = this.settings ?? {};
    if (bytesPerSecond >= limitRate * 0.8) return "limit-rate";
    if (load >= SATURATED) return "cpu";
    if (census.resolving > census.hosts / 2) return "dns";
    if (channels.some((requests) => requests >= this.lanes * perIp * SATURATED)) return "lanes";
    return maxHosts < Infinity && this.forecast.fetches > this.forecast.activeRows ? "max-hosts" : undefined;
  }

  /** The slowest host or address sets the time, unless something is saturated and the present rate gives a longer one. */
  #forecast(
    progress: Omit<Progress, "limit" | "secondsLeft">,
    saturated: Limit["kind"] | undefined,
  ): Pick<Progress, "limit" | "secondsLeft"> {
    const { slowest, transfers, rowsPerSecond, bytesPerSecond, counts } = progress;
    const fetches = Math.max(this.forecast.fetches, counts.pending && 1);
    const bytesLeft = transfers.reduce((sum, { bytes, total }) => sum + Math.max((total ?? 0) - bytes, 0), 0);
    const meanSize = transfers.reduce((sum, { total }) => sum + (total ?? 0), 0) / (transfers.length || 1);
    // Until a large file is finished there is no rate of rows, and those that wait are taken to be like those under way.
    const unstarted = rowsPerSecond > 0 ? 0 : Math.max(fetches - transfers.length, 0) * meanSize;
    const waitsForPlaces = fetches > 2 * this.forecast.activeRows;
    const candidates: [seconds: number, Limit][] = [
      [slowest[0]?.seconds ?? 0, { kind: slowest[0]?.cause ?? "none", name: slowest[0]?.name ?? null }],
      [bytesPerSecond && (bytesLeft + unstarted) / bytesPerSecond, { kind: saturated ?? "transfers", name: null }],
      [
        (saturated || waitsForPlaces) && rowsPerSecond ? fetches / rowsPerSecond : 0,
        { kind: saturated ?? "none", name: null },
      ],
    ];
    const [seconds, limit] = candidates.reduce((longest, next) => (next[0] > longest[0] ? next : longest));
    if (seconds > 0) return { secondsLeft: seconds, limit };
    return {
      secondsLeft: counts.pending === 0 && done(counts) > 0 ? 0 : null,
      limit: { kind: saturated ?? "none", name: null },
    };
  }
}
