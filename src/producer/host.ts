import type { HostState } from "../channel/host-rules.js";
import type { Fetch } from "../frontier/messages.js";
import type { HostRule } from "../settings/hosts.js";
import type { Scope } from "./addresses.js";
import type { PinnedAddress } from "./dns/pinned-address.js";

/** Where a host's requests go. Behind a proxy its name stands in for its address. */
export interface Place {
  address: string;
  channel: number;
  proxied: boolean;
  /** Undefined for a name, of which only the proxy knows the address. */
  scope: Scope | undefined;
}

/** A host's stay with the producer, from its first delivery until the frontier drops it. */
export interface Visit {
  id: number;
  name: string;
  rule: HostRule;
  location: PinnedAddress;
  state: HostState;
  crawlDelay: number;
  left: number;
  /** Jobs that wait for an address, or for the host to leave its old channel. */
  held: Fetch[];
  /** How many of its jobs the producer has, and how many of those are in its channel. */
  jobs: number;
  given: number;
  /** How many it had after the last delivery. */
  stock: number;
  place: Place | undefined;
  /** The frontier wants its jobs back. */
  recalled: boolean;
  /** When the frontier last heard its state. */
  toldAt: number;
}
