/** What `bench` takes, and what it gives. */
import type { PlanOptions } from "../plan/options.js";
import type { Parallelism, Setting, SweepOptions } from "./sweep.js";

export interface BenchOptions
  extends Omit<PlanOptions, keyof Parallelism | "lists" | "connectionSpeed" | "cores">,
    SweepOptions {
  /** The web is shaped like these. */
  lists?: string[] | undefined;
  /** Look their hosts up, to learn which share an address. */
  resolve?: boolean | undefined;
  /** The least trials of each setting; close calls get more. The median counts. */
  repeat?: number | undefined;
  /** Before each trial. `all` grows when a close call is found. */
  onTrial?: ((done: number, all: number) => void) | undefined;
  /** After each trial. */
  onProgress?: ((progress: BenchProgress) => void) | undefined;
}

export interface BenchProgress {
  /** The trial that has just ended, by itself. */
  trial: Measurement;
  /** What the result would be if this trial were the last. */
  soFar: Benchmark;
  secondsLeft: number;
}

export interface Measurement {
  group: Setting["group"];
  channels: number;
  per_ip: number;
  threads: number;
  lanes: number;
  /** From the first request until the last file is stored. */
  seconds: number;
  urls_per_second: number;
  mb_per_second: number;
  /** `seconds` over the polite limit for this K. */
  over_limit: number;
  /** The rows of the fullest channel over the mean. */
  balance: number;
  peak_mb: number;
  /** Requests that came too soon, and addresses that had too many at once, as the servers counted them. */
  broken: number;
  /** The CPU time of the busiest thread: no number of cores makes the run shorter. Null except on Linux. */
  busiest_thread_seconds: number | null;
  trials: number;
  /** The slowest trial's `seconds` less the fastest's. */
  spread_seconds: number;
}

export interface Benchmark {
  web: {
    urls: number;
    hosts: number;
    addresses: number;
    slow: number;
    dead: number;
    delay_seconds: number;
    file_bytes?: number;
    /** The files are JPEGs, for `resize`. */
    pictures?: boolean;
  };
  results: Measurement[];
  /** Null if every setting broke a promise. */
  recommended: Measurement | null;
  command: string | null;
  /** What the others had to beat: the default, or the first setting of a sweep that leaves the default out. */
  baseline: Measurement | null;
  /** Settings that there was no time for. */
  untried: number;
  machine: {
    cores: number;
    /** Worker threads that one run can keep busy with no delay, given the cores. Null if it was not measured. */
    threads_fed: number | null;
    /** The lesser of the two. */
    usable_threads: number | null;
  };
}
