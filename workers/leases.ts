import type { Lease } from "../src/pool/messages.js";
import { now } from "../src/runtime/clock.js";

/** On one machine a worker may always act. In a cluster its channel may have passed to another machine. */
export class WorkerLeases {
  readonly #leases: Map<number, Lease> | undefined;

  constructor(leased: boolean) {
    this.#leases = leased ? new Map() : undefined;
  }

  renew(leases: Lease[]): void {
    for (const lease of leases) this.#leases?.set(lease[0], lease);
  }

  numberOf(worker: number): number {
    return this.#leases?.get(worker)?.[1] ?? 0;
  }

  holds(worker: number, number: number): boolean {
    if (!this.#leases) return true;
    const [, current, until = 0] = this.#leases.get(worker) ?? [];
    return current === number && now() < until;
  }
}
