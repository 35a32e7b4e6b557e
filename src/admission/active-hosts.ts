/**
 * Which hosts are in memory. There is a bounded number of places, and the hosts with the most time left get them first.
 * While others wait for a place, a host gives its own up if it cannot use it: it sleeps through a long cooldown, or is
 * parked behind the other hosts on its address.
 */

import { dueAt, type HostState, including, paceOf } from "../model/host.js";
import { Heap, Ranked } from "../runtime/heap.js";
import { delayOf, floorOf, type LiveRules, ruleFor } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";
import { type HostRecord, HostStatus, type HostStorage, type StateStorage } from "./storage.js";

export type AdmissionRules = Pick<
  Settings,
  "perIp" | "maxHosts" | "delay" | "minDelay" | "ipDelay" | "hosts" | "maxWait"
> & {
  /** How many hosts may be in memory. One without a delay counts twice, since fewer of those keep the lanes busy. */
  capacity: number;
};

/** Four places for each lane, within these bounds. */
export function capacityFor({ channels, perIp, lanes }: Pick<Settings, "channels" | "perIp" | "lanes">): number {
  return Math.min(Math.max(channels * perIp * lanes * 4, 4096), 65_536);
}

/** Hosts loaded in one turn, so that the first requests do not wait for thousands; and, in a crowd, how often. */
const BATCH = { hosts: 512, every: 50 };

/** Places for the hosts of one address: a share of all, or some for each worker while hosts wait for a place. */
const PER_ADDRESS = { share: 1 / 4, crowded: 4 };

/** A longer cooldown is slept through. The sleeper wakes early enough to be in its channel on time. */
export const LONG_COOLDOWN = 1500;
const WAKE_EARLY = 500;

/** What a request is taken to cost where hosts are ranked before any has answered. */
const ASSUMED_LATENCY = 100;

/** A host with this many of its rows waiting elsewhere, as hops do, starts no new one: signed targets expire. */
export const MOST_ELSEWHERE = 8;

/** While a list is read, a host without a delay that has run out of rows comes back only with so many, for one connection. */
const WORTH_A_RETURN = 32;

export const hasFreshWork = (host: HostRecord): boolean => host.last > host.cursor && host.elsewhere < MOST_ELSEWHERE;
export const rowsOf = ({ record, out }: ActiveHost): number => Math.max(record.pending + record.waiting, out);
export const hasWork = (host: HostRecord): boolean => host.waiting > 0 || hasFreshWork(host);

export interface ActiveHost {
  record: HostRecord;
  state: HostState;
  /** Its delay, and the least that it can earn. */
  delay: number;
  floor: number;
  /** The fetches that the producer has, about how many bytes they hold, and how many it may have. */
  out: number;
  bytes: number;
  window: number;
  /** Fetches that have come back in this turn. */
  back: number;
  /** The producer knows of it. */
  known: boolean;
  /** It gets no more fetches, and leaves when its own are back. */
  leaving: boolean;
}

export class ActiveHosts {
  readonly all = new Map<number, ActiveHost>();
  readonly byAddress = new Map<string, Set<ActiveHost>>();
  /** The rows that are parked on each address. */
  readonly parked = new Map<string, number>();
  /** Those whose record has changed. Whoever refills them empties it. */
  readonly changed = new Set<ActiveHost>();
  /** Some host is ready and has no place. */
  crowded = false;
  #isReading = false;
  readonly #rules: AdmissionRules;
  readonly #hosts: HostStorage;
  readonly #states: StateStorage;
  /** With `--max-hosts`, a place stays taken until its last host's cooldown ends. */
  readonly #cooling = new Heap<Ranked>();
  readonly #vacated = new Set<string>();
  #withoutDelay = 0;
  #mayBeReady = true;
  #nextWaking = Infinity;
  #admittedAt = -Infinity;

  constructor(rules: AdmissionRules, hosts: HostStorage, states: StateStorage) {
    this.#rules = rules;
    this.#hosts = hosts;
    this.#states = states;
  }

  /** When `admit` may have something to do, though nothing else happens. */
  get wakeAt(): number {
    if (this.#vacated.size > 0) return 0;
    return Math.min(this.#admitAt, this.#nextWaking, this.#cooling.first?.rank ?? Infinity);
  }

  /** To be called for each record that is changed. */
  update(record: HostRecord): void {
    const active = this.all.get(record.id);
    if (active) this.changed.add(active);
    if (record.status === HostStatus.idle || record.status === HostStatus.ready) {
      record.status = hasWork(record) && !this.#waitsForRows(record) ? HostStatus.ready : HostStatus.idle;
      this.#mayBeReady ||= record.status === HostStatus.ready;
    }
    if (record.status !== HostStatus.sleeping) record.rank = -(record.pending + record.waiting) * this.#costOf(record);
    this.#hosts.put(record);
  }

  /** Whether more rows will come soon. */
  setReading(isReading: boolean): void {
    if (this.#isReading && !isReading) {
      this.#hosts.makeIdleReady();
      this.#mayBeReady = true;
    }
    this.#isReading = isReading;
  }

  admit(now: number): void {
    while (this.#cooling.take(now));
    if (now >= this.#nextWaking) {
      const { hosts, next } = this.#hosts.sleeping(now);
      this.#nextWaking = next;
      for (const record of hosts) this.#makeReady(record);
    }
    this.#unpark();
    if (now < this.#admitAt) return;
    this.#admittedAt = now;
    const free = Math.max(this.#free, 0);
    const wanted = Math.min(free, BATCH.hosts);
    const found = this.#hosts.ready(wanted + 1);
    const ready = found.slice(0, wanted);
    this.#mayBeReady = found.length > wanted;
    this.crowded = this.#mayBeReady && (this.crowded || wanted === free);
    const states = this.#states.load(ready.map(({ id }) => id));
    for (const [index, record] of ready.entries()) {
      const state = states[index] as HostState;
      const host = {
        record,
        state,
        ...this.#delaysOf(record),
        out: 0,
        bytes: 0,
        window: 0,
        back: 0,
        known: false,
        leaving: false,
      };
      if (this.#putAside(host, now)) continue;
      record.status = HostStatus.active;
      this.all.set(record.id, host);
      if (host.delay === 0) this.#withoutDelay++;
      this.#index(host);
      this.update(record);
    }
  }

  /** The user has changed the settings for hosts. Sleepers wake, since their delay may be shorter now. */
  setRules(rules: LiveRules): void {
    Object.assign(this.#rules, rules);
    for (const host of this.all.values()) Object.assign(host, this.#delaysOf(host.record));
    this.#withoutDelay = [...this.all.values()].filter(({ delay }) => delay === 0).length;
    for (const record of this.#hosts.sleeping(Number.MAX_SAFE_INTEGER).hosts) this.#makeReady(record);
  }

  /** Takes what the producer has learned. */
  setState(host: ActiveHost, state: HostState): void {
    const address = state.pin?.addresses[0] ?? null;
    const wasAsked = state.requests > host.state.requests;
    state.delays = wasAsked ? including(host.state.delays, host.delay) : host.state.delays;
    const pace = paceOf(state, host.delay);
    state.pace = pace === host.delay ? undefined : pace;
    // A requested pause must outlast a kill.
    const isUrgent = state.pausedUntil > host.state.pausedUntil || state.slowdown > 0;
    if (isUrgent) this.#states.put(host.record.id, state);
    else this.#states.putSoon(host.record.id, state);
    state.crawlDelay = host.state.crawlDelay;
    host.state = state;
    if (address === host.record.address) return;
    this.#unindex(host);
    host.record.address = address;
    this.#index(host);
    this.#hosts.put(host.record);
  }

  /** The hosts that should make room. */
  surplus(now: number): ActiveHost[] {
    const staying = (hosts: Iterable<ActiveHost>): ActiveHost[] => [...hosts].filter(({ leaving }) => !leaving);
    const crowds = [...this.byAddress.values()].filter(({ size }) => size > this.#perAddress).map(staying);
    const behind = crowds.flatMap((crowd) =>
      crowd.sort((a, b) => b.record.pending - a.record.pending).slice(this.#perAddress),
    );
    return [...new Set([...behind, ...staying(this.all.values()).filter((host) => this.isSleepy(host, now))])];
  }

  isSleepy({ state, delay }: ActiveHost, now: number): boolean {
    // The rows of a host that is given up fail without a wait.
    const isGivenUp = state.givenUp !== undefined || state.pausedUntil > now + this.#rules.maxWait;
    return this.crowded && dueAt(state, delay) > now + LONG_COOLDOWN && !isGivenUp;
  }

  dismiss(host: ActiveHost, now: number): void {
    const { record, state, delay } = host;
    this.all.delete(record.id);
    if (delay === 0) this.#withoutDelay--;
    this.changed.delete(host);
    this.#unindex(host);
    this.#states.put(record.id, state);
    const cooledAt = state.writtenAt + paceOf(state, delay);
    if (this.#rules.maxHosts && cooledAt > now) this.#cooling.put(new Ranked(), cooledAt);
    if (!hasWork(record) || !this.#putAside(host, now)) this.#makeReady(record);
  }

  /** Loading hosts costs a query, so in a crowd it waits a little for more places to come free. */
  get #admitAt(): number {
    const free = this.#free;
    if (!this.#mayBeReady || (this.crowded && free <= 0)) return Infinity;
    return this.crowded && free < BATCH.hosts && !this.#rules.maxHosts ? this.#admittedAt + BATCH.every : 0;
  }

  get #free(): number {
    const { capacity, maxHosts = Infinity } = this.#rules;
    return Math.min(capacity - this.#withoutDelay, maxHosts - this.#cooling.size) - this.all.size;
  }

  get #perAddress(): number {
    const roomy = Math.ceil(this.#rules.capacity * PER_ADDRESS.share);
    return this.crowded ? Math.min(PER_ADDRESS.crowded * Math.max(this.#rules.perIp, 4), roomy) : roomy;
  }

  #delaysOf({ name }: HostRecord): Pick<ActiveHost, "delay" | "floor"> {
    const rule = ruleFor(name, this.#rules.hosts);
    return { delay: rule.delay ?? this.#rules.delay, floor: floorOf(rule, this.#rules) };
  }

  /** The time of one row, over that of a host with the usual delay: stored ranks keep their order when that changes. */
  #costOf({ name }: HostRecord): number {
    const least = ASSUMED_LATENCY / this.#rules.perIp;
    return Math.max(delayOf(name, this.#rules), least) / Math.max(this.#rules.delay, least);
  }

  #waitsForRows({ name, cursor, pending, waiting, address }: HostRecord): boolean {
    if (!this.#isReading || cursor === 0 || waiting > 0 || pending >= WORTH_A_RETURN) return false;
    return delayOf(name, this.#rules) === 0 && !this.parked.has(address ?? "");
  }

  #makeReady(record: HostRecord): void {
    record.status = HostStatus.ready;
    this.update(record);
  }

  #putAside(host: ActiveHost, now: number): boolean {
    const { record } = host;
    const { address } = record;
    if (this.isSleepy(host, now)) {
      record.status = HostStatus.sleeping;
      record.rank = dueAt(host.state, host.delay) - WAKE_EARLY;
      this.#nextWaking = Math.min(this.#nextWaking, record.rank);
      this.#vacate(address);
    } else if (address && (this.byAddress.get(address)?.size ?? 0) >= this.#perAddress) {
      record.status = HostStatus.parked;
      this.parked.set(address, (this.parked.get(address) ?? 0) + record.pending);
    } else return false;
    this.update(record);
    return true;
  }

  /** An address with parked hosts always has an active or a ready one, whose leaving brings in the next. */
  #unpark(): void {
    for (const address of this.#vacated) {
      const room = this.#perAddress - (this.byAddress.get(address)?.size ?? 0);
      if (room <= 0) continue;
      const records = this.#hosts.parked(address, room);
      const rows = records.reduce((left, { pending }) => left - pending, this.parked.get(address) ?? 0);
      for (const record of records) this.#makeReady(record);
      if (records.length < room) this.parked.delete(address);
      else this.parked.set(address, Math.max(rows, 0));
    }
    this.#vacated.clear();
  }

  #vacate(address: string | null): void {
    if (address && this.parked.has(address)) this.#vacated.add(address);
  }

  #index(host: ActiveHost): void {
    const { address } = host.record;
    if (address) this.byAddress.set(address, (this.byAddress.get(address) ?? new Set()).add(host));
  }

  #unindex(host: ActiveHost): void {
    const { address } = host.record;
    const neighbours = this.byAddress.get(address ?? "");
    if (neighbours?.delete(host) && neighbours.size === 0) this.byAddress.delete(address as string);
    this.#vacate(address);
  }
}
