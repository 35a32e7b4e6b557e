/** The real channels under a fake clock. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Channel } from "../../channel/channel.js";
import { dueAt, type HostState, newHostState } from "../../channel/host-rules.js";
import type { Order, Outcome } from "../../pool/messages.js";
import { channelOf } from "../../producer/route.js";
import { Heap, Ranked } from "../../runtime/heap.js";
import type { Settings } from "../../settings/settings.js";
import type { Demand } from "./limit.js";

/** A moment of 0 means never, so the clock starts later. */
const START = 1e9;

/** Hosts in the channels at once. A run holds fewer, but lets those that only wait sleep on disk. */
const MOST_HOSTS = 100_000;

const STEPS_BETWEEN_TURNS = 100_000;
const FETCHED: Outcome = { kind: "file", bytes: 0, sha256: "", status: 200 };

class Event extends Ranked {
  constructor(readonly happen: () => void) {
    super();
  }
}

interface Stay {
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
  const { perIp: workers, lanes, ipDelay, retryWait, maxHosts } = settings;
  const channels = Array.from(
    { length: settings.channels },
    (_, channel) => new Channel({ channel, workers, lanes, ipDelay, retryWait }),
  );
  const alarms = channels.map((_, index) => new Event(() => stirred.add(index)));
  const events = new Heap<Event>();
  const stirred = new Set<number>();
  const stays = new Map<number, Stay>();
  const waiting = demands.toSorted((a, b) => b.requests * b.delay - a.requests * a.delay).entries();
  let [now, end, linkFreeAt] = [START, START, START];

  const give = (id: number, stay: Stay, most: number): void => {
    const { name: host, address, delay, cap } = stay.demand;
    const tasks = Array.from({ length: Math.min(most, stay.unsent) }, () => ({ id, url: "" }));
    stay.unsent -= tasks.length;
    channels[stay.channel]?.obey(
      { kind: "work", host, address, state: stay.state, delay, cap, tasks, left: stay.unsent },
      now,
    );
    stirred.add(stay.channel);
  };
  const admit = (): void => {
    const [id, demand] = waiting.next().value ?? [];
    if (id === undefined || !demand) return;
    const { address, requests } = demand;
    const stay = {
      demand,
      channel: channelOf(address, channels.length),
      state: newHostState(),
      unsent: requests,
      unended: requests,
    };
    stays.set(id, stay);
    give(id, stay, workers + 1);
  };
  const finish = ({ ticket, task: { id } }: Order, writtenAt: number): void => {
    const stay = stays.get(id) as Stay;
    const channel = channels[stay.channel] as Channel;
    end = now;
    channel.ended(ticket, writtenAt, FETCHED, now);
    stirred.add(stay.channel);
    if (stay.unsent > 0) give(id, stay, 1);
    if (--stay.unended > 0) return;
    channel.obey({ kind: "drop", host: stay.demand.name }, now);
    stays.delete(id);
    events.put(new Event(admit), maxHosts ? Math.max(dueAt(stay.state, stay.demand.delay), now) : now);
  };
  const start = (order: Order): void => {
    const { channel, demand } = stays.get(order.task.id) as Stay;
    const writtenAt = now;
    linkFreeAt = Math.max(linkFreeAt, now + demand.latency) + transfer;
    events.put(new Event(() => finish(order, writtenAt)), transfer > 0 ? linkFreeAt : now + demand.latency);
    channels[channel]?.written(order.ticket, now, now);
    stirred.add(channel);
  };

  for (let place = Math.min(maxHosts ?? MOST_HOSTS, demands.length); place > 0; place--) admit();
  for (let step = 1; ; step++) {
    for (const index of stirred) {
      stirred.delete(index);
      const { orders, wakeAt } = (channels[index] as Channel).advance(now);
      if (wakeAt < Infinity) events.put(alarms[index] as Event, wakeAt);
      for (const order of orders) start(order);
    }
    if (!events.first) return end - START;
    now = events.first.rank;
    for (let event = events.take(now); event; event = events.take(now)) event.happen();
    if (step % STEPS_BETWEEN_TURNS === 0) await nextTurn().then(() => signal?.throwIfAborted());
  }
}
