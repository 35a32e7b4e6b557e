/** The real channels under a fake clock. With `--min-delay`, every server has room for all that its hosts need. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { FinishLine } from "../../admission/finish-line.js";
import { Channel } from "../../channel/channel.js";
import { rangeOf } from "../../channel/pace/earned-delay.js";
import { dueAt, type HostState, newHostState } from "../../model/host.js";
import type { TimedOutcome } from "../../model/outcome.js";
import { newRequest, type Request } from "../../model/request.js";
import { channelOf } from "../../producer/route.js";
import { Heap, Ranked } from "../../runtime/heap.js";
import type { Settings } from "../../settings/settings.js";
import type { Demand } from "./limit.js";

/** A moment of 0 means never, so the clock starts later. */
const START = 1e9;

/** Hosts in the channels at once. A run holds fewer, but lets those that only wait sleep on disk. */
const MOST_HOSTS = 100_000;

const STEPS_BETWEEN_TURNS = 100_000;

/** An answer that takes none of the server's own time is the best case for earning a pace. */
const FETCHED: TimedOutcome = { kind: "stored", bytes: 0, details: "", status: 200, timing: { took: 0, ownDelay: 0 } };

/** Its `delay` is the least that it can earn. */
export interface SimulatedDemand extends Demand {
  firstDelay: number;
  /** Its requests without that for robots.txt. */
  rows: number;
  /** How long each row keeps the machine's cores busy. */
  onCores: number;
}

/** The milliseconds until 90%, 99% and all of the rows are done. */
export interface Tail {
  p90: number;
  p99: number;
  all: number;
}

class Event extends Ranked {
  constructor(readonly happen: () => void) {
    super();
  }
}

interface SimulatedHost {
  demand: SimulatedDemand;
  channel: number;
  state: HostState;
  unsent: number;
  unended: number;
}

/**
 * Each file has the link to itself for `transfer`, one after the other, and likewise the cores. No request waits for the
 * cores, since a run that is short of them serves first the hosts that set its time. `least` is the polite limit.
 */
export async function simulate(
  demands: SimulatedDemand[],
  settings: Settings,
  { transfer, least }: { transfer: number; least: number },
  signal?: AbortSignal,
): Promise<Tail> {
  const { perIp: workers, lanes, ipDelay, retryWait, maxWait, maxHosts } = settings;
  const channels = Array.from(
    { length: settings.channels },
    (_, channel) => new Channel({ channel, workers, lanes, ipDelay, retryWait, maxWait }),
  );
  const alarms = channels.map((_, index) => new Event(() => stirred.add(index)));
  const events = new Heap<Event>();
  const stirred = new Set<number>();
  const hosts = new Map<number, SimulatedHost>();
  const waiting = demands.toSorted((a, b) => b.requests * b.firstDelay - a.requests * a.firstDelay).entries();
  const rows = demands.reduce((sum, demand) => sum + demand.rows, 0);
  const tail = { p90: 0, p99: 0, all: 0 };
  const finishLine = new FinishLine();
  finishLine.reset(least, START);
  let [now, linkFreeAt, coresFreeAt, ids, done] = [START, START, START, 0, 0];

  const give = (id: number, host: SimulatedHost, most: number): void => {
    const { name, address, firstDelay: delay, delay: floor, cap } = host.demand;
    const { state, unended } = host;
    const needed = floor < delay ? finishLine.neededBy({ state, delay, floor }, unended, now) : delay;
    const range = rangeOf(delay, needed, floor, state);
    const requests = Array.from({ length: Math.min(most, host.unsent) }, () =>
      newRequest(++ids, { kind: "file", id }, ""),
    );
    host.unsent -= requests.length;
    channels[host.channel]?.obey(
      { kind: "work", host: name, address, state, delay, range, cap, requests, left: host.unsent },
      now,
    );
    stirred.add(host.channel);
  };
  const admit = (): void => {
    const [id, demand] = waiting.next().value ?? [];
    if (id === undefined || !demand) return;
    const { address, requests } = demand;
    const host = {
      demand,
      channel: channelOf(address, channels.length),
      state: newHostState(),
      unsent: requests,
      unended: requests,
    };
    hosts.set(id, host);
    give(id, host, workers + 1);
  };
  const count = ({ onCores }: SimulatedDemand, writtenAt: number): void => {
    coresFreeAt = Math.max(coresFreeAt, writtenAt) + onCores;
    tail.all = Math.max(now, coresFreeAt) - START;
    if (done < 0.9 * rows) tail.p90 = tail.all;
    if (done < 0.99 * rows) tail.p99 = tail.all;
    done++;
  };
  const finish = ({ id: request, fetch: id }: Request, writtenAt: number): void => {
    const host = hosts.get(id) as SimulatedHost;
    const channel = channels[host.channel] as Channel;
    if (host.unended <= host.demand.rows) count(host.demand, writtenAt);
    channel.ended(request, writtenAt, FETCHED, now);
    stirred.add(host.channel);
    if (host.unsent > 0) give(id, host, 1);
    if (--host.unended > 0) return;
    channel.obey({ kind: "drop", host: host.demand.name }, now);
    hosts.delete(id);
    events.put(new Event(admit), maxHosts ? Math.max(dueAt(host.state, host.demand.firstDelay), now) : now);
  };
  const start = (request: Request): void => {
    const { channel, demand } = hosts.get(request.fetch) as SimulatedHost;
    const writtenAt = now;
    linkFreeAt = Math.max(linkFreeAt, now + demand.latency) + transfer;
    const sentAt = now + demand.latency + (demand.sending ?? 0);
    events.put(new Event(() => finish(request, writtenAt)), transfer > 0 ? Math.max(linkFreeAt, sentAt) : sentAt);
    channels[channel]?.written(request.id, now, now);
    stirred.add(channel);
  };

  for (let place = Math.min(maxHosts ?? MOST_HOSTS, demands.length); place > 0; place--) admit();
  for (let step = 1; ; step++) {
    for (const index of stirred) {
      stirred.delete(index);
      const { starts, wakeAt } = (channels[index] as Channel).advance(now);
      if (wakeAt < Infinity) events.put(alarms[index] as Event, wakeAt);
      for (const request of starts) start(request);
    }
    if (!events.first) return tail;
    now = events.first.rank;
    for (let event = events.take(now); event; event = events.take(now)) event.happen();
    if (step % STEPS_BETWEEN_TURNS === 0) await nextTurn().then(() => signal?.throwIfAborted());
  }
}
