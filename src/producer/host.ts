/** The producer's record of a host. */

import type { Fetch } from "../model/fetch.js";
import { type HostState, paceOf } from "../model/host.js";
import type { HostRule } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import type { Scope } from "./addresses.js";
import type { PinnedAddress } from "./dns/pinned-address.js";

/** Where a host's requests go. Behind a proxy that resolves, its name stands in for its address. */
export interface Route {
  address: string;
  channel: number;
  /** Through a proxy that resolves. */
  proxied: boolean;
  /** Undefined for a name, of which only the proxy knows the address. */
  scope: Scope | undefined;
}

/** What the producer keeps of a host, from its first refill until admission drops it. */
export class RoutedHost {
  route: Route | undefined;
  /** Its rows that are still in the frontier. */
  left = 0;
  /** The delay that would let it end with the rest of the run. */
  needed = Infinity;
  /** Fetches that wait for an address, or for the host to leave its old channel. */
  held: Fetch[] = [];
  /** Those in its channel, by the id of their request. */
  readonly inChannel = new Map<number, Fetch>();
  /** How many of its fetches the producer has, and how many it had after the last refill. */
  fetches = 0;
  afterRefill = 0;
  /** Where the certificate is that its server leaves out. */
  issuerUrl: string | undefined;
  /** Admission wants its fetches back. */
  recalled = false;
  /** When the frontier last heard its state. */
  toldAt = 0;

  constructor(
    readonly id: number,
    readonly name: string,
    public state: HostState,
    public rule: HostRule,
    readonly pinned: PinnedAddress,
  ) {}

  /** The gap that is kept between two of its requests. */
  pace({ delay, ipDelay }: Settings): number {
    return Math.max(paceOf(this.state, this.rule.delay ?? delay), ipDelay);
  }

  /** It needs a refill once half of what it was last given is gone. */
  get isLow(): boolean {
    return this.fetches <= (this.left > 0 ? this.afterRefill / 2 : 0);
  }
}
