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

export class WorkMeter {
  rows = 0;
  #slowest: Host | undefined;

  read(latency: number): WorkLeft {
    return { rows: this.rows, time: timeOf(this.#slowest), pace: this.#slowest?.pace ?? 0, latency };
  }

  /** Each host with work comes by at least once in its pace, so the slowest is soon found again when it changes. */
  compare(host: Host): void {
    if (timeOf(host) > timeOf(this.#slowest)) this.#slowest = host;
  }
}

const timeOf = (host: Host | undefined): number => (host ? host.rows * host.pace : 0);
