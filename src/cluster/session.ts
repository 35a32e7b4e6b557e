/** A joiner's part in one session: local channels that come and go with their leases. */

import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../channel/link.js";
import { HaltError, toPlain } from "../model/errors.js";
import type { Outcome } from "../model/outcome.js";
import { LocalChannels, type MachineSettings } from "../pool/local-channels.js";
import type { Lease } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import { Leases } from "./leases.js";
import { arriving, departing, type JoinerReport, type JoinerWork, type namesOf } from "./messages.js";
import type { RedisLink } from "./redis.js";
import { checkArchive, checkCommand } from "./validate.js";

/** A channel that moves to even the shares out waits this long for its requests to end. */
const DRAINING = { most: 3000, check: 20 };

/** News is sent at once after a quiet time, and otherwise this often. */
const NEWS_EVERY = 3;

export interface SessionListener {
  request(event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void;
  warn(text: string): void;
  halt(error: Error): void;
}

interface Held {
  lease: number;
  reports: Report[];
  /** Of the requests that it has. */
  urls: Map<number, string>;
  running: number;
}

export class Session {
  readonly id = randomBytes(6).toString("hex");
  readonly settings: MachineSettings;
  readonly #redis: RedisLink;
  readonly #names: ReturnType<typeof namesOf>;
  readonly #listener: SessionListener;
  readonly #channels: LocalChannels;
  readonly #leases: Leases;
  /** This machine's own `--limit-rate`, and each channel's share of the run's. */
  readonly #rates: { own: number; perChannel: number };
  readonly #held = new Map<number, Held>();
  #threadStats: JoinerReport["threadStats"] = [];
  #telling: NodeJS.Timeout | undefined;
  #ready = false;

  constructor(
    readonly session: string,
    settings: MachineSettings,
    ownRate: number | undefined,
    link: { redis: RedisLink; names: ReturnType<typeof namesOf> },
    listener: SessionListener,
  ) {
    this.settings = settings;
    this.#redis = link.redis;
    this.#names = link.names;
    this.#listener = listener;
    this.#rates = { own: ownRate ?? Infinity, perChannel: (settings.limitRate ?? Infinity) / settings.channels };
    this.#channels = new LocalChannels(
      { ...settings, limitRate: settings.limitRate ?? ownRate },
      {
        report: (report, channel) => this.#report(channel as number, report),
        stats: (thread, stats) => void this.#threadStats.push([thread, stats]),
        writer: (event) => event.kind === "needs" && this.#tell({ needs: { ...event, writer: this.id } }),
        warn: listener.warn,
        // A full disk or a refused proxy login is the whole run's, and anything else this machine's.
        halt: (error) =>
          error instanceof HaltError && this.#ready ? this.#tell({ halt: toPlain(error) }) : listener.halt(error),
      },
      true,
    );
    this.#leases = new Leases(link.redis.connect({ maxRetriesPerRequest: null }), link.names.prefix, session, {
      leased: (channel, lease, until) => this.#lease(channel, lease, until),
      drain: (channel) => this.#drain(channel),
      revoke: (channel) => this.#revoke(channel),
    });
    Promise.all([this.#channels.pool.ready, link.redis.subscribe(link.names.joiner(this.id))]).then(
      () => (this.#ready = true),
      () => {},
    );
  }

  /** `get` has spoken. */
  beat(shares: Record<string, number>): void {
    this.#tell();
    if (this.#ready) this.#leases.tend(shares[this.id]);
  }

  obey({ channels, archive }: JoinerWork): void {
    if (archive) {
      checkArchive(archive);
      this.#channels.assign(this.id, archive);
    }
    for (const [channel, lease, commands] of channels) {
      const held = this.#held.get(channel);
      if (held?.lease !== lease) continue;
      for (const command of arriving(commands)) {
        checkCommand(command);
        if (command.kind === "work") for (const { id, url } of command.requests) held.urls.set(id, url);
        this.#channels.send(channel, command);
      }
    }
  }

  async close(inGoodOrder: boolean): Promise<void> {
    await this.#channels.close();
    this.#tell({ stopped: true });
    await this.#leases.close(inGoodOrder);
    clearTimeout(this.#telling);
    this.#redis.unsubscribe(this.#names.joiner(this.id));
  }

  #lease(channel: number, lease: number, until: number): void {
    this.#channels.pool.renew(this.#leasesOf(channel, lease, until));
    if (this.#held.has(channel)) return;
    this.#held.set(channel, { lease, reports: [], urls: new Map(), running: 0 });
    this.#setRate();
    this.#tell();
  }

  async #drain(channel: number): Promise<void> {
    this.#channels.pause(channel);
    for (const end = now() + DRAINING.most; this.#held.get(channel)?.running && now() < end; )
      await sleep(DRAINING.check);
  }

  async #revoke(channel: number): Promise<void> {
    this.#tell();
    this.#held.delete(channel);
    this.#channels.forget(channel);
    this.#setRate();
    await this.#channels.pool.revoke(this.#leasesOf(channel, 0, 0));
  }

  #leasesOf(channel: number, lease: number, until: number): Lease[] {
    const { perIp } = this.settings;
    return Array.from({ length: perIp }, (_, worker) => [channel * perIp + worker, lease, until]);
  }

  #setRate(): void {
    this.#channels.pool.rateLimit.rate = Math.min(
      this.#rates.own,
      this.#rates.perChannel * Math.max(this.#held.size, 1),
    );
  }

  #report(channel: number, report: Report): void {
    const held = this.#held.get(channel);
    if (!held) return;
    held.reports.push(report);
    this.#telling ??= setTimeout(() => this.#tell(), NEWS_EVERY);
    if (!("id" in report)) return;
    const url = held.urls.get(report.id) ?? "";
    if (report.kind === "ended") held.urls.delete(report.id);
    if (report.worker < 0) return;
    held.running += report.kind === "started" ? 1 : -1;
    this.#listener.request(
      report.kind === "started" ? "getting" : "done",
      report.worker,
      url,
      report.kind === "ended" ? report.outcome : undefined,
    );
  }

  #tell(more: Pick<JoinerReport, "needs" | "halt" | "stopped"> = {}): void {
    clearTimeout(this.#telling);
    this.#telling = undefined;
    const channels = [...this.#held].map(([channel, held]): JoinerReport["channels"][number] => [
      channel,
      held.lease,
      departing(held.reports.splice(0)),
    ]);
    const message = {
      session: this.session,
      joiner: this.id,
      channels,
      threadStats: this.#threadStats,
      ...more,
    };
    this.#threadStats = [];
    this.#redis.publish(this.#names.coordinator, message satisfies JoinerReport);
  }
}
