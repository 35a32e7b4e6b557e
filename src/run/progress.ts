/** How far a run is, how fast it goes, and what holds it back. */

import type { EventLoopUtilization } from "node:perf_hooks";
import type { Forecast, Load } from "../admission/forecast.js";
import type { Counts, Totals } from "../model/result.js";
import { masked } from "../model/urls.js";
import type { ThreadStats } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import type { Settings } from "../settings/settings.js";
import { type Estimate, estimate, type Limit, type Measurements } from "./estimate.js";

export type { Limit };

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
  /** With `upload`: the files or archives that are finished and not yet in the bucket. */
  uploads: { items: number; bytes: number } | null;
  /** Pending rows that joiners have fetched into archives that are not uploaded yet. */
  held: number;
  /** Large files on their way. `total` is null where the server did not say. */
  transfers: { url: string; bytes: number; total: number | null }[];
}

/** How far back the rates that are shown look, and the estimate; and the least time between two samples. */
const WINDOW = { rates: 10_000, estimate: 30_000, step: 250 };

/** A thread that has not spoken for this long is idle. */
const STATS_LIFE = 2500;

const UNSERVED: Estimate = { secondsLeft: null, limit: { kind: "joiners", name: null } };

interface Sample {
  at: number;
  results: number;
  received: number;
  usage: EventLoopUtilization;
  /** What the working threads last told, if any did. `load` is that of the busiest. */
  threads: { load: number; bytesPerSecond: number; own: number; served: number } | undefined;
  /** Requests under way in the fullest channel, and in all. */
  requests: number;
  allRequests: number;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const mean = (values: number[]): number => sum(values) / (values.length || 1);

/** Drops what is older than the estimate's window, but for the last such entry. */
function trim(history: { at: number }[], at: number): void {
  while (history[1] && at - history[1].at > WINDOW.estimate) history.shift();
}

const done = ({ ok, failed, skipped, invalid }: Counts): number => ok + failed + skipped + invalid;

export class ProgressMeter {
  totals: Totals = { ok: 0, failed: 0, skipped: 0, invalid: 0, pending: 0, bytes: 0 };
  #forecast: Forecast = {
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
  readonly #forecasts: Measurements["forecasts"] = [];
  #received = 0;
  results = 0;
  held = 0;
  /** Results and held samples. It does not fall when samples are lost, or are on their way from one count to the other. */
  #fetched = 0;
  readonly #samples = [this.#measure()];

  set forecast(forecast: Forecast) {
    this.#forecast = forecast;
    this.held = forecast.held ?? 0;
    const { at } = this.#sample();
    // The time that the threads take to start is no part of any pace.
    if (this.#fetched === 0 && forecast.onDisk.files === 0) this.#forecasts.length = 0;
    this.#forecasts.push({ ...forecast, at });
    trim(this.#forecasts, at);
  }

  count(channel: number, by: number): void {
    this.#requests[channel] = (this.#requests[channel] ?? 0) + by;
  }

  stats(source: string, stats: ThreadStats): void {
    this.#received += stats.received;
    this.#threadStats.set(source, { ...stats, at: now() });
    this.#sample();
  }

  snapshot(counted: { hosts: number; resolving: number }, isUnserved = false): Progress {
    const latest = this.#sample();
    const { bytes: _, ...counts } = this.totals;
    const oldest = this.#samples.findLast(({ at }) => latest.at - at > WINDOW.rates) ?? (this.#samples[0] as Sample);
    const span = Math.max(latest.at - oldest.at, 1) / 1000;
    const transfers = [...this.#threadStats.values()]
      .flatMap((stats) => stats.transfers)
      .map(({ url, bytes, total }) => ({ url: masked(url), bytes, total: total || null }));
    const { uploads } = this.#forecast;
    const { secondsLeft, limit } =
      isUnserved && counts.pending > 0 ? UNSERVED : estimate({ ...this.#measurements(latest, counted), transfers });
    return {
      counts,
      reading: !this.#forecast.complete,
      seconds: (latest.at - this.startedAt) / 1000,
      bytes: Math.max(this.#received, this.bytes),
      onDisk: this.#forecast.onDisk,
      uploads: uploads ? { items: uploads.items, bytes: uploads.bytes } : null,
      held: this.held,
      rowsPerSecond: (latest.results - oldest.results) / span,
      bytesPerSecond: (latest.received - oldest.received) / span,
      channels: Array.from({ length: this.settings?.channels ?? 0 }, (_, channel) => this.#requests[channel] ?? 0),
      slowest: this.#forecast.slowest.map(({ time, pace, ...rest }) => ({
        ...rest,
        seconds: time / 1000,
        gap: pace / 1000,
      })),
      transfers,
      secondsLeft: secondsLeft ?? (counts.pending === 0 && done(counts) > 0 && !uploads?.items ? 0 : null),
      limit,
    };
  }

  #measure(): Sample {
    const at = now();
    for (const [source, stats] of this.#threadStats) if (at - stats.at > STATS_LIFE) this.#threadStats.delete(source);
    const all = [...this.#threadStats.values()];
    const threads = {
      load: Math.max(...all.map(({ load }) => load)),
      bytesPerSecond: sum(all.map(({ received, span }) => (received / span) * 1000)),
      own: sum(all.map(({ own }) => own)),
      served: sum(all.map(({ served }) => served)),
    };
    this.#fetched = Math.max(this.#fetched, this.results + this.held);
    return {
      at,
      results: this.#fetched,
      received: this.#received,
      usage: performance.eventLoopUtilization(),
      threads: all.length > 0 ? threads : undefined,
      requests: Math.max(0, ...Object.values(this.#requests)),
      allRequests: sum(Object.values(this.#requests)),
    };
  }

  #sample(): Sample {
    const latest = this.#measure();
    if (latest.at - (this.#samples.at(-1) as Sample).at > WINDOW.step) this.#samples.push(latest);
    trim(this.#samples, latest.at);
    return latest;
  }

  #measurements(latest: Sample, counted: { hosts: number; resolving: number }): Omit<Measurements, "transfers"> {
    const { limitRate = Infinity, perIp = 1, maxHosts = Infinity } = this.settings ?? {};
    const { fetches, activeRows } = this.#forecast;
    const first =
      this.#samples.find(({ results }) => results > 0 && results < latest.results) ?? (this.#samples[0] as Sample);
    const recent = [...this.#samples.filter(({ at }) => at >= first.at && latest.at - at <= WINDOW.rates), latest];
    const threads = recent.flatMap((sample) => sample.threads ?? []);
    const bytesPerSecond = mean(threads.map((told) => told.bytesPerSecond));
    const rowsPerSecond = ((latest.results - first.results) / Math.max(latest.at - first.at, 1)) * 1000;
    const own = sum(threads.map((told) => told.own));
    return {
      now: latest.at,
      forecasts: this.#forecasts,
      pending: this.totals.pending,
      rowsPerSecond,
      requestTime: rowsPerSecond && (1000 * mean(recent.map(({ allRequests }) => allRequests))) / rowsPerSecond,
      bytesPerSecond,
      use: {
        upload: mean(this.#forecasts.slice(-10).map(({ uploads }) => Number(uploads?.holds ?? 0))),
        "limit-rate": bytesPerSecond / limitRate,
        cpu: Math.max(
          performance.eventLoopUtilization(latest.usage, recent[0]?.usage).utilization || 0,
          mean(threads.map(({ load }) => load)),
        ),
        dns: counted.resolving / (counted.hosts + 1),
        lanes: mean(recent.map(({ requests }) => requests)) / (this.lanes * perIp),
        "max-hosts": Number(maxHosts < Infinity && fetches > activeRows),
      },
      ownShare: own && own / (own + sum(threads.map(({ served }) => served))),
      perIp,
    };
  }
}
