/**
 * The scheduler of one channel. It has no I/O and no clock: it is told `now` and what happened, and `advance` answers
 * with what to start and when to ask again.
 *
 * What always holds:
 * - An address has a lane on each of the K workers, and a lane makes one request at a time. That is the cap.
 * - A host with a pace has at most one request not yet written, and its cooldown runs from the writing.
 * - A host that could start stands in its address's `due`, and an address that could start in `ready`.
 *   One that only waits for a moment to come stands in `timers`. `#schedule` restores this after every change.
 */

import { dueAt } from "../model/host.js";
import { again, type Outcome } from "../model/outcome.js";
import { mayRepeat } from "../model/repeats.js";
import type { Request, Share } from "../model/request.js";
import { Heap } from "../runtime/heap.js";
import { Address, Host } from "./address.js";
import { type Decisions, type LaneName, type Limits, NO_LIMITS } from "./decisions.js";
import { mayRefuse, refusalOf } from "./host-rules.js";
import { LaneCounts } from "./lanes.js";
import { type ChannelCommand, type HostWork, type Report, type Revision, revised } from "./link.js";
import { endProbing, probed, probeForBlock } from "./probes.js";
import { ReadyAddresses } from "./ready.js";
import { type Rules, Running } from "./running.js";
import { Splits } from "./splits.js";
import { CRITICAL, type WorkLeft, WorkMeter } from "./work-left.js";

/** Ranks a hop before any amount of time left, since signed targets expire. */
const URGENT = Number.MAX_SAFE_INTEGER;

/** A host with no pace and a `streak` of quick answers may have `depth` requests on each worker, to save the round trips. */
const AHEAD = { streak: 8, depth: 8 };

export class Channel {
  readonly #rules: Rules;
  readonly #lanes: LaneCounts;
  readonly #running: Running;
  readonly #hosts = new Map<string, Host>();
  readonly #addresses = new Map<string, Address>();
  readonly #timers = new Heap<Host | Address>();
  readonly #ready: ReadyAddresses;
  /** Hosts whose workers may have room for requests ahead of time. */
  readonly #quick = new Set<Host>();
  readonly #splits: Splits;
  readonly #meter = new WorkMeter();
  readonly #starts: Request[] = [];
  readonly #reports: Report[] = [];
  readonly #unneeded: LaneName[] = [];

  constructor(rules: Rules) {
    this.#rules = rules;
    this.#splits = new Splits(rules.channel);
    this.#lanes = new LaneCounts(rules);
    this.#ready = new ReadyAddresses(this.#lanes, rules.workers);
    this.#running = new Running(rules, this.#lanes);
  }

  /** Whether it remembers no host and no address. */
  get empty(): boolean {
    return this.#hosts.size + this.#addresses.size + this.#timers.size === 0;
  }

  get workLeft(): WorkLeft {
    return this.#meter.read(this.#running.latency);
  }

  obey(command: ChannelCommand, now: number): void {
    const host = this.#hosts.get(command.host);
    if (command.kind === "work") this.#accept(host ?? this.#admit(command), command, now);
    else if (host && command.kind === "recall") this.#recall(host, now);
    else if (host) this.#drop(host, now);
  }

  written(id: number, at: number, now: number): void {
    const started = this.#running.get(id);
    if (!started) return;
    this.#running.written(started, at);
    this.#schedule(started.host, now);
  }

  ended(id: number, writtenAt: number, outcome: Outcome, now: number): void {
    const started = this.#running.get(id);
    if (!started) return;
    const { host, request } = started;
    this.#running.end(started, writtenAt, outcome, now);
    const settled = this.#splits.ended(request, outcome);
    if (settled) this.#settle(host, ...settled);
    if (host.streak >= AHEAD.streak) this.#quick.add(host);
    this.#refuse(host, now);
    this.#schedule(host, now);
  }

  /** The request's file is large, and its worker would share it. */
  offered(id: number, share: Share, now: number): void {
    const started = this.#running.get(id);
    if (!started) return;
    this.#splits.offer(started.host, started.request, share);
    this.#schedule(started.host, now);
  }

  /** The request has closed its connection, and goes on without its lane. */
  freed(id: number, now: number): void {
    const started = this.#running.get(id);
    if (!started) return;
    this.#running.free(started);
    this.#schedule(started.host, now);
  }

  advance(now: number, limits = NO_LIMITS): Decisions {
    for (let due = this.#timers.take(now); due; due = this.#timers.take(now)) {
      if (due instanceof Host) this.#schedule(due, now);
      else this.#scheduleAddress(due, now);
    }
    const { lowPriority, held } = this.#startDue(now, limits);
    const wakeAt = this.#timers.first?.rank ?? Infinity;
    const [starts, reports, unneeded] = [this.#starts.splice(0), this.#reports.splice(0), this.#unneeded.splice(0)];
    return { starts, reports, unneeded, wakeAt, lowPriority, held };
  }

  #startDue(now: number, limits: Limits): Pick<Decisions, "lowPriority" | "held"> {
    // An address is passed over when its idle workers have all their lanes in use.
    const passed: Address[] = [];
    let [lowPriority, held] = [0, false];
    const critical = Math.max(limits.critical, CRITICAL * this.#meter.timeOfAll);
    for (let address = this.#ready.next(critical); address; address = this.#ready.next(critical)) {
      const hasTime = -address.rank < limits.critical;
      held = this.#starts.length >= limits.most || (hasTime && lowPriority >= limits.lowPriority);
      if (held) break;
      address.leave();
      const first = address.due.first as Host;
      const host = -first.rank >= critical ? first : (address.dueHostOn(this.#lanes.connectedWorker(address)) ?? first);
      host.keepOrigins();
      const worker = this.#lanes.choose(host);
      if (worker < 0) passed.push(address);
      else this.#start(host, worker, now).critical = limits.critical > 0 && !hasTime;
      if (worker >= 0 && hasTime) lowPriority++;
    }
    for (const address of passed) this.#scheduleAddress(address, now);
    const mayHandAhead = this.#ready.isEmpty && limits.most > 0 && limits.lowPriority > lowPriority;
    if (mayHandAhead) for (const host of this.#quick) this.#handAhead(host, now);
    this.#quick.clear();
    return { lowPriority, held };
  }

  #start(host: Host, worker: number, now: number): Request {
    const request = this.#running.start(host, worker, now);
    this.#starts.push(request);
    this.#meter.started(now);
    if (request.kind !== "probe" && request.kind !== "piece")
      this.#reports.push({ kind: "started", id: request.id, worker: request.worker });
    this.#schedule(host, now);
    return request;
  }

  /** The last requests are kept back, so that none waits behind a large file while a worker is idle. */
  #handAhead(host: Host, now: number): void {
    const { address } = host;
    if (host.pace > 0 || this.#rules.ipDelay > 0 || host.streak < AHEAD.streak || address.timedOut) return;
    address.lanes.forEach((lane, worker) => {
      if (lane.requests === 0 || worker >= address.cap) return;
      while (lane.requests < AHEAD.depth && host.requests.length > address.cap && address.due.first === host) {
        if (address.busy > address.cap || lane.origin !== host.nextOrigin) return;
        this.#start(host, worker, now);
      }
    });
  }

  #admit({ host: name, address: where, state }: HostWork): Host {
    const address =
      this.#addresses.get(where) ?? new Address(where, this.#rules.workers, this.#running.latency, this.#meter);
    const host = new Host(name, address, state);
    if (address.hosts.size === 0) address.timedOut ||= state.silent;
    address.hosts.add(host);
    this.#addresses.set(where, address);
    this.#hosts.set(name, host);
    return host;
  }

  #accept(host: Host, work: HostWork, now: number): void {
    host.state.crawlDelay = work.state.crawlDelay;
    host.delay = work.delay;
    this.#meter.expected = work.channelLeft ?? 0;
    this.#running.pacer.setRange(host, work.range);
    host.skip = work.skip === true;
    host.setCap(work.cap);
    if (work.revisions) this.#revise(host, work.revisions);
    host.enqueue(work.requests.slice(work.repeated));
    if (work.repeated) host.putFirst(work.requests.slice(0, work.repeated));
    host.setRows(work.left + host.requests.length);
    if (host.skip) return this.#recall(host, now);
    this.#refuse(host, now);
    this.#schedule(host, now);
  }

  /** A request under way is revised too, since its pieces are made from it. */
  #revise(host: Host, revisions: Revision[]): void {
    const byId = new Map(revisions);
    const running = revisions.flatMap(([id]) => this.#running.get(id)?.request ?? []);
    for (const request of [...running, ...host.requests]) {
      const revision = byId.get(this.#splits.firstOf(request).id);
      // A probe of another origin has no headers, and gets none.
      if (revision && (request.kind !== "probe" || request.options.headers))
        request.options = revised(request.options, revision);
    }
  }

  #recall(host: Host, now: number): void {
    this.#withdraw(host, () => again("unsent"));
    this.#schedule(host, now);
  }

  #drop(host: Host, now: number): void {
    const { address } = host;
    const firstWorker = this.#rules.channel * this.#rules.workers;
    for (const worker of address.forgetLanesOf(host))
      if (host.rows === 0) this.#unneeded.push([firstWorker + worker, address.name]);
    host.requests = [];
    host.leave();
    host.setRows(0);
    this.#hosts.delete(host.name);
    address.hosts.delete(host);
    host.setCap(Infinity);
    this.#scheduleAddress(address, now);
  }

  #settle(host: Host, request: Request, outcome: Outcome): void {
    if (request.kind === "probe") {
      const repeats = outcome.kind === "again" && !host.skip && mayRepeat(host.probing ?? {}, outcome.reason);
      if (repeats) host.requests.unshift(request);
      else probed(host, this.#reports);
    } else if (outcome.status === 403 && !host.skip && probeForBlock(host, request, this.#reports))
      host.probing = { request, outcome };
    else this.#end(host, request, request.worker, outcome);
  }

  #end(host: Host, request: Request, worker: number, outcome: Outcome): void {
    this.#reports.push({ kind: "ended", id: request.id, worker, outcome, state: host.state });
  }

  /** Fails the requests of a host that is given up. */
  #refuse(host: Host, now: number): void {
    const latest = now + this.#rules.maxWait;
    if (!mayRefuse(host.state, latest)) return;
    this.#withdraw(host, ({ url }) => {
      const refusal = refusalOf(host.state, url, latest);
      return refusal && { kind: "failed", ...refusal };
    });
  }

  /** Ends, unstarted, each request for which there is an outcome. */
  #withdraw(host: Host, outcomeOf: (request: Request) => Outcome | undefined): void {
    this.#splits.withdraw(host);
    const before = host.requests.length;
    host.requests = host.requests.filter((request) => {
      const outcome = outcomeOf(request);
      if (outcome && request.kind === "probe") endProbing(host, this.#reports);
      else if (outcome) this.#end(host, request, -1, outcome);
      return !outcome;
    });
    host.setRows(Math.max(host.rows - (before - host.requests.length), 0));
  }

  #schedule(host: Host, now: number): void {
    const sharing = this.#splits.queuePiece(host.address);
    if (sharing && sharing !== host) this.#schedule(sharing, now);
    const next = host.requests[0];
    const at = Math.max(dueAt(host.state, host.delay), host.quota.usedUpUntil(host.running, now));
    this.#meter.compare(host);
    // A probe waits for the requests under way, so that every 403 before it is counted.
    const held = host.probing && (next?.kind !== "probe" || host.running > 0);
    if (!next || held || host.unwritten > 0) host.leave();
    else if (at > now) this.#timers.put(host, at);
    else host.address.due.put(host, -(next.options.urgent ? URGENT : host.timeLeft));
    this.#scheduleAddress(host.address, now);
  }

  #scheduleAddress(address: Address, now: number): void {
    const { ipDelay } = this.#rules;
    const host = address.due.first;
    const at = ipDelay > 0 ? address.writtenAt + ipDelay : 0;
    const unused = address.hosts.size === 0 && address.busy === 0;
    const full = address.busy >= (address.timedOut ? 1 : address.cap) || (ipDelay > 0 && address.unwritten > 0);
    if (!unused && (!host || full)) address.leave();
    else if (at > now) this.#timers.put(address, at);
    else if (host && !unused) this.#ready.put(address, Math.max(-host.rank, address.timeLeft(ipDelay)));
    else {
      address.leave();
      this.#addresses.delete(address.name);
    }
  }
}
