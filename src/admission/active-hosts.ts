/**
 * Which hosts are in memory. There is a bounded number of places, and the hosts with the most time left get them first.
 * While others wait for a place, a host gives its own up if it cannot use it: it sleeps through a long cooldown, or is
 * parked behind the other hosts on its address.
 */
import { dueAt, LONGEST_PAUSE } from "../channel/host-rules.js";
import type { HostStates, Memory } from "../frontier/tables/host-states.js";
import { type HostRecord, type Hosts, hasWork, State } from "../frontier/tables/hosts.js";
import { Heap, Ranked } from "../runtime/heap.js";
import { delayOf } from "../settings/hosts.js";
import type { Settings } from "../settings/settings.js";

/** Four for each lane, within these bounds. */
const PLACES = { perLane: 4, least: 4096, most: 65_536 };

/** Hosts loaded in one turn, so that the first requests do not wait for thousands. */
const AT_ONCE = 512;
const GATHERING = 800;

/** Places for the hosts of one address: while nobody waits for a place, and, for each worker, while somebody does. */
const PER_ADDRESS = { roomy: 1024, crowded: 4 };

/** A longer cooldown is slept through. The sleeper wakes early enough to be in its channel on time. */
export const LONG_COOLDOWN = 1500;
const WAKE_EARLY = 500;

export interface Resident extends Memory {
  host: HostRecord;
  delay: number;
  /** Jobs that the producer has, and how many it may have. */
  out: number;
  window: number;
  /** Jobs that have come back in this turn. */
  back: number;
  /** The producer knows of it. */
  opened: boolean;
  /** It gets no more jobs, and leaves when its own are back. */
  leaving: boolean;
}

export class Residents {
  readonly all = new Map<number, Resident>();
  readonly byAddress = new Map<string, Set<Resident>>();
  /** The rows that are parked on each address. */
  readonly parked = new Map<string, number>();
  /** Some host is ready and has no place. */
  crowded = false;
  readonly #settings: Settings;
  readonly #places: number;
  readonly #hosts: Hosts;
  readonly #standings: HostStates;
  /** With `--max-hosts`, a place stays taken until its last host's cooldown ends. */
  readonly #cooling = new Heap<Ranked>();
  readonly #vacated = new Set<string>();
  #nextWaking = Infinity;
  #admittedAt = 0;

  constructor(settings: Settings, hosts: Hosts, standings: HostStates) {
    const lanes = settings.channels * settings.perIp * settings.lanes;
    this.#places = Math.min(Math.max(lanes * PLACES.perLane, PLACES.least), PLACES.most);
    this.#settings = settings;
    this.#hosts = hosts;
    this.#standings = standings;
  }

  /** When `admit` may have something to do, though nothing else happens. */
  get wakeAt(): number {
    return Math.min(this.#admitAt, this.#nextWaking, this.#cooling.first?.rank ?? Infinity);
  }

  /** Each admission costs a commit, so in a crowd it waits a little for more places to come free. */
  get #admitAt(): number {
    const free = this.#free;
    if (!this.#hosts.mayBeReady || (this.crowded && free <= 0)) return Infinity;
    return this.crowded && free < AT_ONCE && !this.#settings.maxHosts ? this.#admittedAt + GATHERING : 0;
  }

  get #free(): number {
    return Math.min(
      this.#places - this.all.size,
      (this.#settings.maxHosts ?? Infinity) - this.all.size - this.#cooling.size,
    );
  }

  get #perAddress(): number {
    return this.crowded ? PER_ADDRESS.crowded * Math.max(this.#settings.perIp, 4) : PER_ADDRESS.roomy;
  }

  admit(now: number): Resident[] {
    while (this.#cooling.take(now));
    if (now >= this.#nextWaking) this.#nextWaking = this.#hosts.wake(now);
    this.#unpark();
    if (now < this.#admitAt) return [];
    this.#admittedAt = now;
    const free = this.#free;
    const wanted = Math.min(free, AT_ONCE);
    const found = this.#hosts.ready(wanted + 1);
    const more = found.length > wanted;
    const ready = found.slice(0, wanted);
    this.crowded = more && (this.crowded || wanted === free);
    const memories = this.#standings.load(ready.map(({ id }) => id));
    const admitted = ready.flatMap((host, index) => {
      const counts = { out: 0, window: 0, back: 0, opened: false, leaving: false };
      const { state, pin, crawlDelay } = memories[index] as Memory;
      const resident = { state, pin, crawlDelay, host, delay: delayOf(host.name, this.#settings), ...counts };
      if (this.#turnAway(resident, now)) return [];
      host.state = State.resident;
      this.all.set(host.id, resident);
      this.#index(resident);
      this.#hosts.change(host);
      return resident;
    });
    this.#hosts.mayBeReady = more || this.#vacated.size > 0;
    return admitted;
  }

  /** Notes the address that the producer has pinned. */
  locate(resident: Resident, address: string | null): void {
    if (address === resident.host.address) return;
    this.#unindex(resident);
    this.#hosts.change(resident.host).address = address;
    this.#index(resident);
  }

  /** The residents that should make room. */
  surplus(now: number): Resident[] {
    const staying = (residents: Iterable<Resident>): Resident[] => [...residents].filter(({ leaving }) => !leaving);
    const crowds = [...this.byAddress.values()].filter(({ size }) => size > this.#perAddress).map(staying);
    const behind = crowds.flatMap((crowd) =>
      crowd.sort((a, b) => b.host.pending - a.host.pending).slice(this.#perAddress),
    );
    return [...new Set([...behind, ...staying(this.all.values()).filter((resident) => this.isSleepy(resident, now))])];
  }

  isSleepy(resident: Resident, now: number): boolean {
    // The rows of a host that is given up fail without a wait.
    const { verdict, pausedUntil } = resident.state;
    return this.crowded && dueOf(resident) > now + LONG_COOLDOWN && !verdict && pausedUntil <= now + LONGEST_PAUSE;
  }

  dismiss(resident: Resident, now: number): void {
    const { host } = resident;
    this.all.delete(host.id);
    this.#unindex(resident);
    this.#standings.put(host.id, resident);
    const cooledAt = dueOf({ ...resident, state: { ...resident.state, pausedUntil: 0 } });
    if (this.#settings.maxHosts && cooledAt > now) this.#cooling.put(new Ranked(), cooledAt);
    host.state = State.ready;
    this.#hosts.change(host);
    if (hasWork(host)) this.#turnAway(resident, now);
  }

  #turnAway(resident: Resident, now: number): boolean {
    const { host } = resident;
    const { address } = host;
    if (this.isSleepy(resident, now)) {
      Object.assign(host, { state: State.sleeping, rank: dueOf(resident) - WAKE_EARLY });
      this.#nextWaking = Math.min(this.#nextWaking, host.rank);
      this.#vacate(address);
    } else if (address && (this.byAddress.get(address)?.size ?? 0) >= this.#perAddress) {
      host.state = State.parked;
      this.parked.set(address, (this.parked.get(address) ?? 0) + host.pending);
    } else return false;
    this.#hosts.change(host);
    return true;
  }

  /** An address with parked hosts always has a resident or a ready one, whose leaving brings in the next. */
  #unpark(): void {
    for (const address of this.#vacated) {
      const room = this.#perAddress - (this.byAddress.get(address)?.size ?? 0);
      if (room <= 0) continue;
      const hosts = this.#hosts.unpark(address, room);
      const rows = hosts.reduce((left, { pending }) => left - pending, this.parked.get(address) ?? 0);
      if (hosts.length < room) this.parked.delete(address);
      else this.parked.set(address, Math.max(rows, 0));
    }
    this.#vacated.clear();
  }

  #vacate(address: string | null): void {
    if (address && this.parked.has(address)) this.#vacated.add(address);
  }

  #index(resident: Resident): void {
    const { address } = resident.host;
    if (address) this.byAddress.set(address, (this.byAddress.get(address) ?? new Set()).add(resident));
  }

  #unindex(resident: Resident): void {
    const { address } = resident.host;
    const neighbours = this.byAddress.get(address ?? "");
    if (neighbours?.delete(resident) && neighbours.size === 0) this.byAddress.delete(address as string);
    this.#vacate(address);
  }
}

function dueOf({ state, delay, crawlDelay }: Resident): number {
  return dueAt(state, Math.max(delay, crawlDelay));
}
