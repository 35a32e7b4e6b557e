/** What admission needs of storage, which holds all that does not fit in memory. The frontier's tables provide it. */
import type { Fetch } from "../model/fetch.js";
import type { HostState } from "../model/host.js";

/** The numbers are in the schema's indexes. */
export const HostStatus = { idle: 0, ready: 1, active: 2, sleeping: 3, parked: 4 } as const;

/** A host's place in the queues. A record is good until the next commit, unless its host is active. */
export interface HostRecord {
  id: number;
  name: string;
  rows: number;
  /** Its fetches in the queue. */
  pending: number;
  /** Its last ticket, and the last that was handed out in this run. */
  last: number;
  cursor: number;
  /** Deferred fetches for this host that could go now. */
  waiting: number;
  /** Its own rows that wait for a redirect's target or a robots.txt. The table calls this `away`. */
  elsewhere: number;
  status: number;
  /** When a sleeping host wakes; for others, the negative of their time left. */
  rank: number;
  address: string | null;
}

export interface HostStorage {
  get(id: number): HostRecord;
  named(name: string): HostRecord;
  /** To be called for each record that is changed. */
  put(host: HostRecord): void;
  /** Each idle host that has fetches in its queue. */
  makeIdleReady(): void;
  /** These three give the lowest ranks first. */
  ready(limit: number): HostRecord[];
  parked(address: string, limit: number): HostRecord[];
  sleeping(until: number): { hosts: HostRecord[]; next: number };
}

export interface StateStorage {
  load(hosts: number[]): HostState[];
  put(host: number, state: HostState): void;
  /** For a host that stays in memory: it is saved with one of the next commits, so that its figures outlast a kill. */
  putSoon(host: number, state: HostState): void;
}

export interface QueueStorage {
  /** The fetches after the host's cursor, which it moves. It may give fewer than there are. */
  take(host: HostRecord, limit: number): Fetch[];
}

/** A deferred fetch waits for a robots.txt, until a time, or only for its turn, in which a hop goes first. */
export type Wait = "robots" | "hop" | "turn" | { until: number };

export interface DeferredStorage {
  put(fetch: Fetch, host: number, wait: Wait): void;
  /** Those that wait only for their turn. It may give fewer than there are. */
  take(host: number, limit: number): Fetch[];
  /** Lets those go whose time has come. Gives the host of each, and the next such time. */
  releaseDue(now: number): { hosts: number[]; next: number };
  /** Lets the host's go that waited for a robots.txt, and counts them. */
  releaseBlocked(host: number): number;
}

export interface Storage {
  hosts: HostStorage;
  states: StateStorage;
  queue: QueueStorage;
  deferred: DeferredStorage;
}
