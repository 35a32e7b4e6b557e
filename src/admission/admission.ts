/** Keeps each resident host's channel in work: a window of jobs that is refilled as they come back. */
import { paceOf } from "../channel/host-rules.js";
import { type Delivery, type Fetch, type News, nextUrlOf, type Supply } from "../frontier/messages.js";
import { Due } from "../frontier/tables/deferred.js";
import { hasWork, MOST_AWAY } from "../frontier/tables/hosts.js";
import type { Tables } from "../frontier/tables.js";
import { hostOf } from "../model/urls.js";
import type { Failed } from "../pool/messages.js";
import type { Robots } from "../robots/policy.js";
import type { Settings } from "../settings/settings.js";
import { LONG_COOLDOWN, type Resident, Residents } from "./active-hosts.js";

/** A window doubles when a quarter of it comes back in one turn, as long as all windows together are not too large. */
const WINDOW = { least: 8, most: 512, together: 12_288 };

/** How often residents are looked over while hosts wait for a place. */
const SWEEP_EVERY = 200;

export interface SupplierHooks {
  /** Sees each job that leaves its queue. */
  taken(job: Fetch): void;
  /** Ends a job that robots.txt does not let go. */
  refused(job: Fetch, outcome: Failed): void;
}

export class Supplier {
  readonly residents: Residents;
  readonly #tables: Tables;
  readonly #robots: Robots | undefined;
  readonly #hooks: SupplierHooks;
  readonly #base: number;
  #out = 0;
  #sweptAt = 0;

  constructor(settings: Settings, tables: Tables, robots: Robots | undefined, hooks: SupplierHooks) {
    this.#tables = tables;
    this.#robots = robots;
    this.#hooks = hooks;
    this.#base = Math.max(WINDOW.least, 2 * settings.perIp);
    this.residents = new Residents(settings, tables.hosts, tables.standings);
  }

  get wakeAt(): number {
    const { hosts, aside } = this.#tables;
    if (hosts.stirred.size > 0) return 0;
    return Math.min(
      aside.nextDue,
      this.residents.wakeAt,
      this.residents.crowded ? this.#sweptAt + SWEEP_EVERY : Infinity,
    );
  }

  hear(news: News): void {
    const { hosts, aside, standings } = this.#tables;
    for (const { host, state, pin } of news.hosts) {
      const resident = this.residents.all.get(host);
      if (!resident) continue;
      // A requested pause must outlast a kill.
      if (state.pausedUntil > resident.state.pausedUntil || state.slowdown > 0) standings.put(host, resident);
      Object.assign(resident, { state, pin });
      this.residents.locate(resident, pin?.addresses[0] ?? null);
    }
    for (const home of news.arrivals) hosts.change(hosts.get(home)).away--;
    for (const { host } of news.conclusions) this.#cameBack(host).back++;
    for (const { host, job, due } of news.returns) {
      const resident = this.#cameBack(host);
      if (job.hop && !job.away) Object.assign(resident, { window: this.#base, back: -Infinity });
      aside.put(job, hosts.named(hostOf(new URL(nextUrlOf(job)))), due || (job.hop ? Due.hop : Due.turn));
    }
  }

  /** `admitted` says that hosts have become resident, which must be on disk before their jobs go. */
  supply(now: number): { supply: Supply; admitted: boolean } {
    const supply: Supply = { drops: [], deliveries: [], recalls: [] };
    const { residents } = this;
    this.#tables.aside.ripen(now);
    if (residents.crowded && now >= this.#sweptAt + SWEEP_EVERY) {
      this.#sweptAt = now;
      for (const resident of residents.surplus(now)) {
        resident.leaving = true;
        if (resident.out > 0) supply.recalls.push(resident.host.id);
      }
    }
    this.#serve(supply, now);
    const admitted = residents.admit(now).length > 0;
    this.#serve(supply, now);
    return { supply, admitted };
  }

  /** Saves what is known of the residents, for the next run. */
  close(): void {
    const residents = [...this.residents.all.values()];
    for (const resident of residents) this.residents.dismiss(resident, Infinity);
    this.#tables.standings.interrupt(residents.filter(({ out }) => out > 0).map(({ host }) => host.id));
  }

  #cameBack(host: number): Resident {
    const resident = this.residents.all.get(host) as Resident;
    resident.out--;
    this.#out--;
    this.#tables.hosts.stirred.add(resident.host);
    return resident;
  }

  #serve(supply: Supply, now: number): void {
    const { hosts } = this.#tables;
    const stirred = [...hosts.stirred];
    hosts.stirred.clear();
    for (const host of stirred) {
      const resident = this.residents.all.get(host.id);
      if (!resident) continue;
      const wantsJobs = hasWork(host) && !resident.leaving && !this.residents.isSleepy(resident, now);
      if (wantsJobs) this.#fill(resident, supply.deliveries);
      resident.back = 0;
      if (resident.out > 0 || (wantsJobs && hasWork(host))) continue;
      if (resident.opened) supply.drops.push(host.id);
      this.residents.dismiss(resident, now);
    }
  }

  #fill(resident: Resident, deliveries: Delivery[]): void {
    const { hosts, queue, aside } = this.#tables;
    const { host, out } = resident;
    const window = this.#windowOf(resident);
    // Jobs that were set aside have room of their own, so that the queue cannot keep a hop out.
    const waited = host.waiting > 0 && out < 2 * window ? aside.take(host, 2 * window - out) : [];
    const room = window - out - waited.length - host.away;
    const mayTake =
      host.last > host.cursor && host.away < MOST_AWAY && (room >= window / 3 || out + waited.length === 0);
    const fresh = mayTake ? queue.take(host, Math.max(room, 1)) : [];
    if (waited.length === 0 && !mayTake) return;
    for (const job of fresh) this.#hooks.taken(job);
    hosts.change(host);
    const jobs = [...waited, ...fresh].filter((job) => this.#isAllowed(job, resident));
    if (jobs.length === 0) return;
    hosts.stirred.delete(host);
    if (jobs.length < waited.length + fresh.length) hosts.stirred.add(host);
    resident.out += jobs.length;
    this.#out += jobs.length;
    const left = host.waiting + (host.last > host.cursor ? Math.max(host.pending - resident.out, 1) : 0);
    const delivery: Delivery = { host: host.id, jobs, left, crawlDelay: resident.crawlDelay };
    if (!resident.opened) delivery.opening = { name: host.name, state: resident.state, pin: resident.pin };
    resident.opened = true;
    deliveries.push(delivery);
  }

  #windowOf(resident: Resident): number {
    const pace = paceOf(resident.state, Math.max(resident.delay, resident.crawlDelay));
    // It will sleep after this job.
    if (this.residents.crowded && pace > LONG_COOLDOWN && !resident.state.verdict) return 1;
    const grows = resident.back > 2 && resident.back >= resident.window / 4 && this.#out < WINDOW.together;
    resident.window = Math.max(this.#base, grows ? Math.min(resident.window * 2, WINDOW.most) : resident.window);
    return this.#out > 4 * WINDOW.together ? this.#base : resident.window;
  }

  #isAllowed(job: Fetch, resident: Resident): boolean {
    if (!this.#robots) return true;
    const answer = this.#robots.check(job, resident.host);
    if (typeof answer === "number") resident.crawlDelay = Math.max(resident.crawlDelay, answer);
    else if (answer) {
      if (job.away) this.#tables.hosts.change(this.#tables.hosts.get(job.home)).away--;
      this.#hooks.refused(job, answer);
    }
    return typeof answer === "number";
  }
}
