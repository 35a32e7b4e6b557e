/**
 * Keeps the producer in work: each active host has a window of fetches, which is refilled as they come back. Like a
 * channel it has no I/O and no clock. It is told `now` and what happened, and `supply` answers with what to hand out.
 *
 * What always holds:
 * - A fetch without a result is in its host's queue beyond the cursor, deferred, or `out` with the producer.
 * - A host with such a fetch is active, ready, asleep until a time, or parked behind an active host.
 */

import { type Fetch, nextUrlOf } from "../model/fetch.js";
import { paceOf } from "../model/host.js";
import { detailsOf, type NewResult, newResult } from "../model/result.js";
import { hostOf } from "../model/urls.js";
import type { Permission } from "../robots/policy.js";
import type { LiveRules } from "../settings/hosts.js";
import {
  type ActiveHost,
  ActiveHosts,
  type AdmissionRules,
  hasFreshWork,
  hasWork,
  LONG_COOLDOWN,
  rowsOf,
} from "./active-hosts.js";
import { bestTime, FinishLine } from "./finish-line.js";
import { type Forecast, loadsOf } from "./forecast.js";
import type { News, Refill, Supply } from "./messages.js";
import type { HostRecord, Storage, Wait } from "./storage.js";

/** A window doubles when a quarter of it comes back in one turn, as long as all windows together are not too large. */
const WINDOW = { least: 8, most: 512, together: 12_288 };

/** The other columns of a row can be large, so nothing more is handed out beyond this. */
const MOST_BYTES = 64 << 20;

/** How often the active hosts are looked over while others wait for a place. */
const SWEEP_EVERY = 200;

/** Sees each fetch before it is handed out, and may hold it back. */
export type Gate = (fetch: Fetch, host: number, now: number) => Permission;

const bytesOf = ({ url, meta, options }: Fetch): number =>
  url.length + (meta?.length ?? 0) + (options?.caption?.length ?? 0);

export class Admission {
  readonly #rules: AdmissionRules;
  readonly #storage: Storage;
  readonly #gate: Gate | undefined;
  readonly #active: ActiveHosts;
  readonly #leastWindow: number;
  readonly #finishLine = new FinishLine();
  /** Since the last forecast. */
  #counted = { results: 0, since: 0 };
  #refused: NewResult[] = [];
  #out = 0;
  #bytes = 0;
  #nextRetry = Infinity;
  #sweptAt = 0;

  constructor(rules: AdmissionRules, storage: Storage, gate?: Gate) {
    this.#rules = rules;
    this.#storage = storage;
    this.#gate = gate;
    this.#active = new ActiveHosts(rules, storage.hosts, storage.states);
    this.#leastWindow = Math.max(WINDOW.least, 2 * rules.perIp);
  }

  /** When to call `supply` again, if nothing happens before. */
  get wakeAt(): number {
    const active = this.#active;
    if (active.changed.size > 0 && this.#bytes < MOST_BYTES) return 0;
    return Math.min(this.#nextRetry, active.wakeAt, active.crowded ? this.#sweptAt + SWEEP_EVERY : Infinity);
  }

  /** Whether it remembers no host and no address. */
  get empty(): boolean {
    const { all, byAddress, parked } = this.#active;
    return all.size + byAddress.size + parked.size + this.#out === 0;
  }

  /** The host's queue has grown. */
  queued(record: HostRecord): void {
    this.#active.update(record);
  }

  hear({ states, arrivals, results, returns }: News): void {
    for (const [id, state] of states) {
      const host = this.#active.all.get(id);
      if (host) this.#active.setState(host, state);
    }
    for (const sourceHost of arrivals) this.#count(sourceHost, "elsewhere", -1);
    for (const { host } of results) this.#cameBack(host).back++;
    this.#counted.results += results.length;
    for (const { host: id, fetch, due } of returns) {
      const host = this.#cameBack(id);
      // Its rows are redirected, and few of them may wait elsewhere.
      if (fetch.hop && !fetch.holdsSourceBack) Object.assign(host, { window: this.#leastWindow, back: -Infinity });
      this.defer(fetch, due ? { until: due } : fetch.hop ? "hop" : "turn");
    }
  }

  /** Has the fetch wait in storage, for the host of its next URL. */
  defer(fetch: Fetch, wait: Wait): void {
    const { hosts, deferred } = this.#storage;
    const { id } = hosts.named(hostOf(new URL(nextUrlOf(fetch))));
    if ((wait === "hop" || wait === "robots") && !fetch.holdsSourceBack && fetch.kind === "file") {
      fetch.holdsSourceBack = true;
      this.#count(fetch.sourceHost, "elsewhere", 1);
    }
    deferred.put(fetch, id, wait);
    if (typeof wait === "object") this.#nextRetry = Math.min(this.#nextRetry, wait.until);
    else if (wait !== "robots") this.#count(id, "waiting", 1);
  }

  setReading(isReading: boolean): void {
    this.#active.setReading(isReading);
  }

  setRules(rules: LiveRules): void {
    this.#active.setRules(rules);
  }

  /** A robots.txt of the host is known now. */
  unblock(host: number): void {
    this.#count(host, "waiting", this.#storage.deferred.releaseBlocked(host));
  }

  /** `refused` has the results of the fetches that the gate does not let go. */
  supply(now: number): { supply: Supply; refused: NewResult[] } {
    const supply: Supply = { drops: [], refills: [], recalls: [] };
    if (now >= this.#nextRetry) {
      const { hosts, next } = this.#storage.deferred.releaseDue(now);
      this.#nextRetry = next;
      for (const host of hosts) this.#count(host, "waiting", 1);
    }
    if (this.#active.crowded && now >= this.#sweptAt + SWEEP_EVERY) {
      this.#sweptAt = now;
      for (const host of this.#active.surplus(now)) {
        host.leaving = true;
        if (host.out > 0) supply.recalls.push(host.record.id);
      }
    }
    this.#serveChanged(supply, now);
    this.#active.admit(now);
    this.#serveChanged(supply, now);
    return { supply, refused: this.#refused.splice(0) };
  }

  /** Asks for all fetches back that have not started. The next `supply` hands them out again. */
  recallAll(): Supply {
    const hosts = [...this.#active.all.values()].filter(({ out }) => out > 0);
    return { drops: [], refills: [], recalls: hosts.map(({ record }) => record.id) };
  }

  /** `fetches` is how many the run has left. */
  forecast(now: number, fetches: number): Pick<Forecast, "slowest" | "activeRows"> {
    const { slowest, activeRows } = loadsOf(this.#active, this.#rules, now);
    const { results, since } = this.#counted;
    // The hosts that wait for a place go at the speed of the whole run.
    let timeLeft = this.#active.crowded && results > 0 ? ((fetches - activeRows) * (now - since)) / results : 0;
    for (const { kind, time } of slowest) if (kind === "address") timeLeft = Math.max(timeLeft, time);
    for (const host of this.#active.all.values()) timeLeft = Math.max(timeLeft, bestTime(host, rowsOf(host)));
    this.#finishLine.reset(timeLeft, now);
    this.#counted = { results: 0, since: now };
    return { slowest, activeRows };
  }

  /** Saves the active hosts for the next run. One with fetches out may have been asked until `now`. */
  close(now: number): void {
    for (const host of [...this.#active.all.values()]) {
      if (host.out > 0) host.state.writtenAt = now;
      this.#active.dismiss(host, Infinity);
    }
  }

  #count(id: number, field: "elsewhere" | "waiting", by: number): void {
    const record = this.#storage.hosts.get(id);
    record[field] += by;
    this.#active.update(record);
  }

  #cameBack(id: number): ActiveHost {
    const host = this.#active.all.get(id) as ActiveHost;
    const bytes = Math.floor(host.bytes / host.out--);
    host.bytes -= bytes;
    this.#bytes -= bytes;
    this.#out--;
    this.#active.changed.add(host);
    return host;
  }

  #serveChanged(supply: Supply, now: number): void {
    const active = this.#active;
    for (const host of [...active.changed]) {
      if (this.#bytes >= MOST_BYTES) return;
      active.changed.delete(host);
      const wantsFetches = hasWork(host.record) && !host.leaving && !active.isSleepy(host, now);
      if (wantsFetches) this.#refill(host, supply.refills, now);
      host.back = 0;
      if (host.out > 0 || (wantsFetches && hasWork(host.record))) continue;
      if (host.known) supply.drops.push(host.record.id);
      active.dismiss(host, now);
    }
  }

  #refill(host: ActiveHost, refills: Refill[], now: number): void {
    const { queue, deferred } = this.#storage;
    const { record, out } = host;
    const window = this.#windowOf(host);
    // Deferred fetches have room of their own, so that the queue cannot keep a hop out.
    const waited = record.waiting > 0 && out < 2 * window ? deferred.take(record.id, 2 * window - out) : [];
    const room = window - out - waited.length - record.elsewhere;
    const mayTake = hasFreshWork(record) && (room >= window / 3 || out + waited.length === 0);
    if (waited.length === 0 && !mayTake) return;
    const taken = mayTake ? [...waited, ...queue.take(record, Math.max(room, 1))] : waited;
    record.waiting -= waited.length;
    this.#active.update(record);
    const fetches = this.#gate ? taken.filter((fetch) => this.#passes(fetch, host, now)) : taken;
    if (fetches.length === 0) return;
    if (fetches.length === taken.length) this.#active.changed.delete(host);

    const bytes = fetches.reduce((sum, fetch) => sum + bytesOf(fetch), 0);
    host.out += fetches.length;
    host.bytes += bytes;
    this.#out += fetches.length;
    this.#bytes += bytes;
    const left = record.waiting + (record.last > record.cursor ? Math.max(record.pending - host.out, 1) : 0);
    const refill: Refill = { host: record.id, fetches, left, crawlDelay: host.state.crawlDelay };
    if (host.floor < host.delay) refill.needed = this.#finishLine.neededBy(host, rowsOf(host), now);
    if (!host.known) refill.first = { name: record.name, state: host.state };
    host.known = true;
    refills.push(refill);
  }

  #windowOf(host: ActiveHost): number {
    // It will sleep after this fetch.
    if (this.#active.crowded && paceOf(host.state, host.delay) > LONG_COOLDOWN && !host.state.givenUp) return 1;
    const grows = host.back > 2 && host.back >= host.window / 4 && this.#out < WINDOW.together;
    host.window = Math.max(this.#leastWindow, grows ? Math.min(host.window * 2, WINDOW.most) : host.window);
    return this.#out > 4 * WINDOW.together ? this.#leastWindow : host.window;
  }

  #passes(fetch: Fetch, { record, state }: ActiveHost, now: number): boolean {
    const permission = (this.#gate as Gate)(fetch, record.id, now);
    if (permission.kind === "allowed") state.crawlDelay = Math.max(state.crawlDelay, permission.crawlDelay);
    else if (permission.kind === "unknown") this.defer(fetch, "robots");
    else {
      if (fetch.holdsSourceBack) this.#count(fetch.sourceHost, "elsewhere", -1);
      const details = detailsOf({}, { finalUrl: fetch.hop, answered: false, attempts: fetch.attempts ?? 0 });
      this.#refused.push(newResult(fetch, record.id, -1, permission, JSON.stringify(details)));
    }
    return permission.kind === "allowed";
  }
}
