/** A joiner's part in one session: local channels that come and go with their leases. */

import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Report } from "../channel/link.js";
import { HaltError, haltForDisk, toPlain } from "../model/errors.js";
import { hasFile, type Outcome } from "../model/outcome.js";
import type { Request } from "../model/request.js";
import { LocalChannels, type MachineSettings } from "../pool/local-channels.js";
import type { Lease } from "../pool/messages.js";
import { now } from "../runtime/clock.js";
import { Condition } from "../runtime/condition.js";
import { PUBLISHING_LEASE, type Receipt, type WriterEvent } from "../store/writers.js";
import { Holdings } from "./holdings.js";
import { Leases } from "./leases.js";
import type { Broadcast, JoinerReport, JoinerWork, namesOf, Presence } from "./messages.js";
import { OwnFolder } from "./own-folder.js";
import { briefly, type RedisLink } from "./redis.js";
import { checkCommand, checkOrder } from "./validate.js";
import { packReports, unpackCommands } from "./wire.js";

/** A channel that moves to even the shares out waits this long for its requests to end. */
const DRAINING = { most: 3000, check: 20 };

/** Reports wait this long for more, since each message costs `get` as much as several reports. */
const NEWS_EVERY = 10;

export interface SessionListener {
  request(event: "getting" | "done", worker: number, url: string, outcome?: Outcome): void;
  warn(text: string): void;
  halt(error: Error): void;
}

interface LeasedChannel {
  lease: number;
  reports: Report[];
  requests: Map<number, Request>;
  running: number;
}

export interface Machine {
  /** Its own `--limit-rate`. */
  rate: number | undefined;
  /** Its `-o` is not the run's DIR. */
  isHolder: boolean;
  redis: RedisLink;
  names: ReturnType<typeof namesOf>;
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
  readonly #leased = new Map<number, LeasedChannel>();
  readonly #folder: OwnFolder | undefined;
  readonly #holdings: Holdings | undefined;
  readonly #receipts: Receipt[] = [];
  readonly #lastOrder = new Condition();
  #threadStats: JoinerReport["threadStats"] = [];
  #telling: NodeJS.Timeout | undefined;
  #stopping: Promise<void> | undefined;
  #ready = false;

  constructor(
    readonly session: string,
    given: MachineSettings,
    { rate, isHolder, redis, names }: Machine,
    listener: SessionListener,
  ) {
    this.#folder = isHolder ? new OwnFolder(given.output) : undefined;
    const settings = { ...given, output: this.#folder?.path ?? given.output };
    this.settings = settings;
    this.#redis = redis;
    this.#names = names;
    this.#listener = listener;
    this.#rates = { own: rate ?? Infinity, perChannel: (settings.limitRate ?? Infinity) / settings.channels };
    this.#channels = new LocalChannels(
      { ...settings, limitRate: settings.limitRate ?? rate },
      {
        report: (report, channel) => this.#report(channel as number, report),
        stats: (thread, stats) => void this.#threadStats.push([thread, stats]),
        writer: (event) => this.#needsArchive(event),
        warn: listener.warn,
        halt: (error) => this.#fail(error),
      },
      isHolder ? "holder" : "joiner",
    );
    this.#holdings = isHolder
      ? new Holdings(settings, {
          delivered: (receipt) => this.#receipts.push(receipt) && this.#tellSoon(),
          changed: () => this.#channels.hold(!!this.#holdings?.isFull),
          fail: (error) => this.#fail(error),
        })
      : undefined;
    this.#leases = new Leases(redis.connect({ maxRetriesPerRequest: null }), names.prefix, session, {
      leased: (channel, lease, until) => this.#lease(channel, lease, until),
      drain: (channel) => this.#drain(channel),
      revoke: (channel) => this.#revoke(channel),
    });
    const probed = this.#holdings?.probe();
    probed?.catch((error: Error) => this.#stopping || listener.halt(error));
    Promise.all([this.#channels.pool.ready, redis.subscribe(names.joiner(this.id)), probed]).then(
      () => (this.#ready = true),
      () => {},
    );
  }

  /** `get` has spoken. */
  beat({ shares, heard }: Broadcast & { kind: "running" }): void {
    this.#tell({ presence: this.#presence });
    if (this.#holdings) this.#holdings.lease[0] = (heard[this.id] ?? 0) + PUBLISHING_LEASE;
    if (this.#ready) this.#leases.tend(shares[this.id]);
  }

  obey({ channels, orders }: JoinerWork): void {
    for (const order of orders) {
      checkOrder(order);
      if (order.kind === "last") this.#lastOrder.notify();
      else if (order.kind === "fill") this.#channels.order(this.id, order);
      else this.#holdings?.deliver(order);
    }
    for (const [channel, lease, commands] of channels) {
      const leased = this.#leased.get(channel);
      if (leased?.lease !== lease) continue;
      for (const command of unpackCommands(commands)) {
        checkCommand(command);
        if (command.kind === "work") for (const request of command.requests) leased.requests.set(request.id, request);
        this.#channels.send(channel, command);
      }
    }
  }

  /** Stops fetching, and settles once all that it holds is in the bucket. It must go on hearing `get` meanwhile. */
  async finish(): Promise<void> {
    const ordered = this.#ready && this.#holdings && this.#lastOrder.wait();
    await this.#stop(true, "stopped");
    await ordered;
    await this.#holdings?.idle();
  }

  /** With `inGoodOrder`, others can take its channels at once. */
  async close(inGoodOrder: boolean): Promise<void> {
    await Promise.all([this.#stop(inGoodOrder), this.#holdings?.close()]);
    this.#lastOrder.notify();
    await briefly(this.#tell({ ending: "left" }));
    this.#redis.unsubscribe(this.#names.joiner(this.id));
    this.#folder?.remove();
  }

  get #presence(): Presence {
    return {
      name: `${hostname()}:${process.pid}`,
      sentAt: now(),
      isHolder: !!this.#holdings,
      notUploaded: this.#holdings?.left,
    };
  }

  #stop(inGoodOrder: boolean, ending?: "stopped"): Promise<void> {
    this.#stopping ??= this.#channels.close().then(() => {
      this.#tell({ presence: this.#presence, ending });
      return this.#leases.close(inGoodOrder);
    });
    return this.#stopping;
  }

  /** A full DIR or a refused proxy login halts the whole run. Any other fault ends this machine, as does any of a holder's. */
  #fail(cause: unknown): void {
    const error = haltForDisk(this.settings.output, cause) as Error;
    const isForRun = error instanceof HaltError && this.#ready;
    if (isForRun) this.#tell({ halt: toPlain(error) });
    if (!isForRun || this.#holdings) this.#listener.halt(error);
  }

  #needsArchive(event: WriterEvent): void {
    if (event.kind !== "needs") return;
    try {
      if (this.#holdings) this.#channels.pool.fill(this.#holdings.newSpool());
      else this.#tell({ needs: { ...event, writer: this.id } });
    } catch (error) {
      this.#fail(error);
    }
  }

  #lease(channel: number, lease: number, until: number): void {
    this.#channels.pool.renew(this.#leasesOf(channel, lease, until));
    if (this.#leased.has(channel)) return;
    this.#leased.set(channel, { lease, reports: [], requests: new Map(), running: 0 });
    this.#setRate();
    this.#tell();
  }

  async #drain(channel: number): Promise<void> {
    this.#channels.pause(channel);
    for (const end = now() + DRAINING.most; this.#leased.get(channel)?.running && now() < end; )
      await sleep(DRAINING.check);
  }

  async #revoke(channel: number): Promise<void> {
    this.#tell();
    this.#leased.delete(channel);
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
      this.#rates.perChannel * Math.max(this.#leased.size, 1),
    );
  }

  #report(channel: number, report: Report): void {
    const leased = this.#leased.get(channel);
    if (!leased) return;
    leased.reports.push(report);
    this.#tellSoon();
    if (!("id" in report)) return;
    const request = leased.requests.get(report.id);
    if (report.kind === "ended") leased.requests.delete(report.id);
    if (request && report.kind === "ended" && hasFile(report.outcome))
      this.#holdings?.keep({ request, outcome: report.outcome });
    if (report.worker < 0) return;
    leased.running += report.kind === "started" ? 1 : -1;
    this.#listener.request(
      report.kind === "started" ? "getting" : "done",
      report.worker,
      request?.url ?? "",
      report.kind === "ended" ? report.outcome : undefined,
    );
  }

  #tellSoon(): void {
    this.#telling ??= setTimeout(() => this.#tell(), NEWS_EVERY);
  }

  #tell(more: Pick<JoinerReport, "presence" | "needs" | "halt" | "ending"> = {}): Promise<unknown> {
    clearTimeout(this.#telling);
    this.#telling = undefined;
    const channels = [...this.#leased].map(([channel, leased]): JoinerReport["channels"][number] => [
      channel,
      leased.lease,
      packReports(leased.reports.splice(0)),
    ]);
    const message = {
      session: this.session,
      joiner: this.id,
      channels,
      threadStats: this.#threadStats,
      receipts: this.#receipts.splice(0),
      ...more,
    };
    this.#threadStats = [];
    return this.#redis.publish(this.#names.coordinator, message satisfies JoinerReport);
  }
}
