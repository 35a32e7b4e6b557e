/** What a channel has left to do. */
import type { Host } from "./address.js";

export interface WorkLeft {
  rows: number;
  /** The longest time that a host's pace still needs, and that pace. */
  time: number;
  pace: number;
  /** The mean time that a request takes. */
  latency: number;
}

/** A host with less than this share of the run's time left has time to spare. */
export const CRITICAL = 0.8;

/** The mean gap between starts is over about so many, and a longer gap is a pause. */
const GAP = { starts: 1024, longest: 1000 };

export class WorkMeter {
  /** Of its hosts, and an estimate with those of the hosts still to come. */
  rows = 0;
  expected = 0;
  #starts = 0;
  #startedAt: number | undefined;
  #meanGap = 0;
  #slowest: Host | undefined;

  /** The time that all its rows need at the rate of the last starts. */
  get timeOfAll(): number {
    return Math.max(this.rows, this.expected) * this.#meanGap;
  }

  started(now: number): void {
    const gap = Math.min(now - (this.#startedAt ?? now), GAP.longest);
    this.#starts = Math.min(this.#starts + 1, GAP.starts);
    this.#meanGap += (gap - this.#meanGap) / this.#starts;
    this.#startedAt = now;
    this.expected--;
  }

  read(latency: number): WorkLeft {
    return { rows: this.rows, time: timeOf(this.#slowest), pace: this.#slowest?.pace ?? 0, latency };
  }

  /** Each host with work comes by at least once in its pace, so the slowest is soon found again when it changes. */
  compare(host: Host): void {
    if (timeOf(host) > timeOf(this.#slowest)) this.#slowest = host;
  }
}

const timeOf = (host: Host | undefined): number => (host ? host.rows * host.pace : 0);
