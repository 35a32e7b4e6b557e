/**
 * The scheduler of one channel. It has no I/O and no clock: it is told `now` and what happened, and `advance` answers
 * with what to start and when to ask again.
 *
 * What always holds:
 * - An address has a slot on each of the K workers, and a slot makes one request at a time. That is the cap.
 * - A host with a pace has at most one request not yet written, and its cooldown runs from the writing.
 * - A host that could start stands in its address's `due`, and an address that could start in `ready` or `suspects`.
 *   One that only waits for a moment to come stands in `timers`. `#file` restores this after every change.
 */

import { originOf } from "../model/urls.js";
import type { Order, Outcome, Request, RequeueReason } from "../pool/messages.js";
import { Heap } from "../runtime/heap.js";
import { Address, Host } from "./address.js";
import { Flights, type Rules } from "./flights.js";
import { dueAt, mayRefuse, REFUSALS_BEFORE_PROBE, verdictOn } from "./host-rules.js";
import { Lanes } from "./lanes.js";
import type { ChannelCommand, HostWork, Report } from "./link.js";

export interface Decisions {
  orders: Order[];
  reports: Report[];
  /** When to call `advance` again, if nothing happens before. */
  wakeAt: number;
}

/** Ranks a hop before any amount of time left, since signed targets expire. */
const URGENT = Number.MAX_SAFE_INTEGER;

/** A host with no pace and a `streak` of quick answers may have `depth` orders on each worker, to save the round trips. */
const AHEAD = { streak: 8, depth: 8 };

const UNSENT: Outcome = { kind: "again", reason: "unsent" };

/** After these the same task is simply made again, in its turn. */
const SETTLED_HERE: RequeueReason[] = ["unsent", "stale", "sloppy", "afresh"];

export class Channel {
  readonly #rules: Rules;
  readonly #lanes: Lanes;
  readonly #flights: Flights;
  readonly #hosts = new Map<string, Host>();
  readonly #addresses = new Map<string, Address>();
  readonly #timers = new Heap<Host | Address>();
  readonly #ready = new Heap<Address>();
  readonly #suspects = new Heap<Address>();
  /** Hosts whose workers may have room for orders ahead of time. */
  readonly #quick = new Set<Host>();
  #orders: Order[] = [];
  #reports: Report[] = [];

  constructor(rules: Rules) {
    this.#rules = rules;
    this.#lanes = new Lanes(rules);
    this.#flights = new Flights(rules, this.#lanes);
  }

  /** Whether it remembers no host and no address. */
  get empty(): boolean {
    return this.#hosts.size + this.#addresses.size + this.#timers.size === 0;
  }

  obey(command: ChannelCommand, now: number): void {
    const host = this.#hosts.get(command.host);
    if (command.kind === "work") this.#accept(host ?? this.#admit(command), command, now);
    else if (host && command.kind === "recall") this.#recall(host, now);
    else if (host) this.#drop(host, now);
  }

  written(ticket: number, at: number, now: number): void {
    const flight = this.#flights.get(ticket);
    if (!flight) return;
    this.#flights.written(flight, at);
    this.#file(flight.host, now);
  }

  ended(ticket: number, writtenAt: number, outcome: Outcome, now: number): void {
    const flight = this.#flights.get(ticket);
    if (!flight) return;
    const { host, order } = flight;
    this.#flights.end(flight, writtenAt, outcome, now);
    if (order.task.purpose === "probe") this.#probed(host, order.task, outcome);
    else if (outcome.kind === "again" && SETTLED_HERE.includes(outcome.reason)) this.#requeue(host, order);
    else if (outcome.status === 403 && this.#suspectBlock(host, order.task)) host.probing = { order, outcome };
    else this.#end(host, order.task, order.worker, outcome);
    if (host.streak >= AHEAD.streak) this.#quick.add(host);
    this.#refuse(host, now);
    this.#file(host, now);
  }

  /** It starts at most `most` requests that need a lane. */
  advance(now: number, most = Infinity): Decisions {
    for (let due = this.#timers.take(now); due; due = this.#timers.take(now)) {
      if (due instanceof Host) this.#file(due, now);
      else this.#fileAddress(due, now);
    }
    if (most > 0) this.#startDue(now, most);
    const decisions = { orders: this.#orders, reports: this.#reports, wakeAt: this.#timers.first?.rank ?? Infinity };
    this.#orders = [];
    this.#reports = [];
    return decisions;
  }

  #startDue(now: number, most: number): void {
    // An address is passed over when its free slots are all on workers without a free lane.
    const passed: Address[] = [];
    while (this.#orders.length < most) {
      const address = this.#next();
      if (!address) break;
      const host = address.due.first as Host;
      const worker = this.#lanes.choose(host);
      if (worker < 0) passed.push(address);
      else this.#start(host, worker, now);
    }
    for (const address of passed) this.#fileAddress(address, now);
    if (this.#ready.size === 0) for (const host of this.#quick) this.#handAhead(host, now);
    this.#quick.clear();
  }

  #next(): Address | undefined {
    if (!this.#lanes.free) return undefined;
    const suspect = this.#lanes.freeForSuspects ? this.#suspects.first : undefined;
    return (suspect && suspect.rank < (this.#ready.first?.rank ?? Infinity) ? this.#suspects : this.#ready).take();
  }

  #start(host: Host, worker: number, now: number): void {
    const order = this.#flights.start(host, worker, now);
    this.#orders.push(order);
    if (order.task.purpose !== "probe")
      this.#reports.push({ kind: "started", id: order.task.id, worker: order.worker });
    this.#file(host, now);
  }

  /** The last tasks are kept back, so that none waits behind a large file while a worker is idle. */
  #handAhead(host: Host, now: number): void {
    const { address } = host;
    if (host.pace > 0 || this.#rules.ipDelay > 0 || host.streak < AHEAD.streak || address.suspect) return;
    address.slots.forEach((slot, worker) => {
      if (slot.orders === 0 || worker >= address.cap) return;
      while (slot.orders < AHEAD.depth && host.tasks.length > address.cap && address.due.first === host) {
        if (address.busy > address.cap || slot.origin !== host.nextOrigin) return;
        this.#start(host, worker, now);
      }
    });
  }

  #admit({ host: name, address: where, state }: HostWork): Host {
    const address = this.#addresses.get(where) ?? new Address(where, this.#rules.workers, this.#flights.latency);
    const host = new Host(name, address, state);
    if (address.hosts.size === 0) address.suspect ||= state.silent;
    address.hosts.add(host);
    this.#addresses.set(where, address);
    this.#hosts.set(name, host);
    return host;
  }

  #accept(host: Host, { tasks, left, delay, cap }: HostWork, now: number): void {
    host.delay = delay;
    host.cap = cap;
    host.address.cap = Math.min(host.address.cap, cap);
    host.enqueue(tasks);
    host.setRows(left + host.tasks.length);
    this.#refuse(host, now);
    this.#file(host, now);
  }

  #recall(host: Host, now: number): void {
    this.#withdraw(host, () => UNSENT);
    this.#file(host, now);
  }

  #drop(host: Host, now: number): void {
    const { address } = host;
    host.tasks = [];
    host.leave();
    host.setRows(0);
    this.#hosts.delete(host.name);
    address.hosts.delete(host);
    if (host.cap < this.#rules.workers) {
      address.cap = Math.min(this.#rules.workers, ...[...address.hosts].map(({ cap }) => cap));
    }
    this.#fileAddress(address, now);
  }

  #requeue(host: Host, { task, worker }: Order): void {
    host.tasks.splice(host.tasks[0]?.purpose === "probe" ? 1 : 0, 0, task);
    host.setRows(host.rows + 1);
    this.#reports.push({ kind: "requeued", id: task.id, worker });
  }

  #end(host: Host, task: Request, worker: number, outcome: Outcome): void {
    this.#reports.push({ kind: "ended", id: task.id, worker, outcome, state: host.state });
  }

  /** Fails the tasks of a host that is given up. */
  #refuse(host: Host, now: number): void {
    if (!mayRefuse(host.state, now)) return;
    this.#withdraw(host, ({ url }) => {
      const verdict = verdictOn(host.state, url, now);
      return verdict && { kind: "failed", ...verdict };
    });
  }

  /** Ends, unstarted, each task for which there is an outcome. */
  #withdraw(host: Host, outcomeOf: (task: Request) => Outcome | undefined): void {
    const before = host.tasks.length;
    host.tasks = host.tasks.filter((task) => {
      const outcome = outcomeOf(task);
      if (outcome && task.purpose === "probe") this.#endProbing(host);
      else if (outcome) this.#end(host, task, -1, outcome);
      return !outcome;
    });
    host.setRows(Math.max(host.rows - (before - host.tasks.length), 0));
  }

  /** Missing files can be 403s too. Only a URL that the host has served tells them from a block: it queues one. */
  #suspectBlock(host: Host, refused: Request): boolean {
    const { served, verdict, refused: fetches = [] } = host.state;
    if (fetches.length < REFUSALS_BEFORE_PROBE || host.probing || verdict) return false;
    if (!served) {
      if (fetches.length === REFUSALS_BEFORE_PROBE) this.#reports.push({ kind: "refusing", host: host.name });
      return false;
    }
    // The refused task's headers are for its own origin only.
    const { headers: _, elapsed: __, ...bare } = refused;
    const like = originOf(served) === originOf(refused.url) ? { ...refused, elapsed: 0 } : bare;
    host.tasks.unshift({ ...like, url: served, purpose: "probe", urgent: true });
    host.setRows(host.rows + 1);
    return true;
  }

  #probed(host: Host, probe: Request, outcome: Outcome): void {
    const { verdict, refused = [] } = host.state;
    if (outcome.kind === "again") return void host.tasks.unshift(probe);
    host.state.refused = undefined;
    this.#endProbing(host);
    if (verdict?.error === "host_blocked") this.#reports.push({ kind: "blocked", fetches: refused, problem: verdict });
  }

  #endProbing(host: Host): void {
    if (host.probing) this.#end(host, host.probing.order.task, host.probing.order.worker, host.probing.outcome);
    host.probing = undefined;
  }

  #file(host: Host, now: number): void {
    const next = host.tasks[0];
    const at = dueAt(host.state, host.delay);
    // A probe waits for the requests under way, so that every 403 before it is counted.
    const held = host.probing && (next?.purpose !== "probe" || host.flying > 0);
    if (!next || held || host.unwritten > 0) host.leave();
    else if (at > now) this.#timers.put(host, at);
    else host.address.due.put(host, -(next.urgent ? URGENT : host.timeLeft));
    this.#fileAddress(host.address, now);
  }

  #fileAddress(address: Address, now: number): void {
    const { ipDelay } = this.#rules;
    const host = address.due.first;
    const at = ipDelay > 0 ? address.writtenAt + ipDelay : 0;
    const unused = address.hosts.size === 0 && address.busy === 0;
    const full = address.busy >= (address.suspect ? 1 : address.cap) || (ipDelay > 0 && address.unwritten > 0);
    if (!unused && (!host || full)) address.leave();
    else if (at > now) this.#timers.put(address, at);
    else if (host && !unused) {
      (address.suspect ? this.#suspects : this.#ready).put(address, Math.min(host.rank, -address.timeLeft(ipDelay)));
    } else {
      address.leave();
      this.#addresses.delete(address.name);
    }
  }
}
