/** The real channels under a fake clock. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { Channel } from "../../channel/channel.js";
import { dueAt, type HostState, newHostState } from "../../model/host.js";
import type { Outcome } from "../../model/outcome.js";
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
const FETCHED: Outcome = { kind: "stored", bytes: 0, details: "", status: 200 };

class Event extends Ranked {
  constructor(readonly happen: () => void) {
    super();
  }
}

interface SimulatedHost {
  demand: Demand;
  channel: number;
  state: HostState;
  unsent: number;
  unended: number;
}

/** Returns the milliseconds that the run takes. Each file has the link to itself for `transfer`, one after the other. */
export async function simulate(
  demands: Demand[],
  settings: Settings,
  transfer: number,
  signal?: AbortSignal,
): Promise<number> {
  const { perIp: workers, lanes, ipDelay, retryWait, maxWait, maxHosts } = settings;
  const channels = Array.from(
    { length: settings.channels },
    (_, channel) => new Channel({ channel, workers, lanes, ipDelay, retryWait, maxWait }),
  );
  const alarms = channels.map((_, index) => new Event(() => stirred.add(index)));
  const events = new Heap<Event>();
  const stirred = new Set<number>();
  const hosts = new Map<number, SimulatedHost>();
  const waiting = demands.toSorted((a, b) => b.requests * b.delay - a.requests * a.delay).entries();
  let [now, end, linkFreeAt, ids] = [START, START, START, 0];

  const give = (id: number, host: SimulatedHost, most: number): void => {
    const { name, address, delay, cap } = host.demand;
    const requests = Array.from({ length: Math.min(most, host.unsent) }, () =>
      newRequest(++ids, { kind: "file", id }, ""),
    );
    host.unsent -= requests.length;
    channels[host.channel]?.obey(
      { kind: "work", host: name, address, state: host.state, delay, cap, requests, left: host.unsent },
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
  const finish = ({ id: request, fetch: id }: Request, writtenAt: number): void => {
    const host = hosts.get(id) as SimulatedHost;
    const channel = channels[host.channel] as Channel;
    end = now;
    channel.ended(request, writtenAt, FETCHED, now);
    stirred.add(host.channel);
    if (host.unsent > 0) give(id, host, 1);
    if (--host.unended > 0) return;
    channel.obey({ kind: "drop", host: host.demand.name }, now);
    hosts.delete(id);
    events.put(new Event(admit), maxHosts ? Math.max(dueAt(host.state, host.demand.delay), now) : now);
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
    if (!events.first) return end - START;
    now = events.first.rank;
    for (let event = events.take(now); event; event = events.take(now)) event.happen();
    if (step % STEPS_BETWEEN_TURNS === 0) await nextTurn().then(() => signal?.throwIfAborted());
  }
}
