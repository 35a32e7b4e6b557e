// Drives a channel under a fake clock, as a producer and workers would, and judges it by what servers would see.
import assert from "node:assert/strict";
import { Channel } from "../../dist/src/channel/channel.js";
import { dueAt, newHostState } from "../../dist/src/model/host.js";
import { newRequest } from "../../dist/src/model/request.js";

export const START = 1e9;

export const OUTCOMES = {
  ok: { kind: "stored", status: 200, bytes: 1, details: "" },
  redirect: { kind: "redirect", status: 302, location: "/", cookies: [] },
  missing: { kind: "failed", error: "http_status", status: 404, message: "" },
  forbidden: { kind: "failed", error: "http_status", status: 403, message: "" },
  broken: { kind: "failed", error: "http_status", status: 500, message: "" },
  busy: { kind: "failed", error: "http_status", status: 429, message: "" },
  rest: { kind: "failed", error: "http_status", status: 503, retryAfter: 2000, message: "" },
  longRest: { kind: "failed", error: "http_status", status: 503, retryAfter: 3_600_000, message: "" },
  silent: { kind: "failed", error: "timeout", unreached: "silent", message: "no answer" },
  refused: { kind: "failed", error: "connect_failed", unreached: "connect", message: "refused" },
  stale: { kind: "again", reason: "stale" },
};

/**
 * Each host is `{ address, rows, delay, cap }`. `answer(host, each, now)` gives `{ outcome, connect, latency, to }`,
 * where `to` is the index of the host that a redirect leads to. A large file has `offers` and perhaps `freedAfter`, the
 * times after its writing at which its worker offers to share it and gives its lane back. Returns the requests and the ends of the open.
 */
export function play(rules, hostList, answer) {
  const { workers = 4, lanes = 64, ipDelay = 0, retryWait = 100, maxWait = 600_000 } = rules;
  const channel = new Channel({ channel: 0, workers, lanes, ipDelay, retryWait, maxWait });
  const hosts = hostList.map((host, index) => ({
    delay: 0,
    cap: workers,
    ...host,
    name: `h${index}`,
    state: newHostState(),
    unsent: host.rows,
    open: 0,
    queued: 0,
    unwritten: 0,
    index,
  }));
  const [requests, ends, notices, events] = [[], [], [], []];
  const [open, slots] = [new Map(), new Map()];
  let now = START;
  let ids = 0;
  const hostOf = (each) => hosts[Number(/h(\d+)/.exec(each.url)[1])];

  function give(host, count, urgent) {
    const given = Array.from({ length: count }, () =>
      newRequest(++ids, { kind: "file", id: ids }, `http://${host.name}/${ids}`, { urgent }),
    );
    for (const each of given) open.set(each.id, each);
    host.open += count;
    host.queued += count;
    const { name, address, state, delay, cap } = host;
    channel.obey(
      { kind: "work", host: name, address: String(address), state, delay, cap, requests: given, left: host.unsent },
      now,
    );
  }

  function refill(host) {
    const count = Math.min(host.unsent, 24 - host.open);
    host.unsent -= Math.max(count, 0);
    if (count > 0) give(host, count);
    if (host.open === 0) channel.obey({ kind: "drop", host: host.name }, now);
  }

  function begin(slot) {
    const [sent] = slot;
    const host = hostOf(sent);
    const { outcome = "ok", connect = 0, latency = 10, to, offers = [], freedAfter, quota } = answer(host, sent, now);
    const request = {
      host: host.index,
      address: host.address,
      worker: sent.worker,
      sent,
      began: now,
      outcome,
      to,
    };
    requests.push(request);
    const written = () => {
      request.at = now;
      if (sent.paced) channel.written(sent.id, now, now);
      if (sent.paced) host.unwritten--;
    };
    const ended = () => {
      request.end ??= now;
      if (freedAfter) return channel.ended(sent.id, request.at, OUTCOMES[outcome], now);
      if (outcome === "refused" && sent.paced) host.unwritten--;
      channel.ended(slot.shift().id, request.at ?? 0, { ...OUTCOMES[outcome], quota: quota?.(now) }, now);
      if (outcome !== "ok")
        for (const { id } of slot.splice(0)) channel.ended(id, 0, { kind: "again", reason: "unsent" }, now);
      if (slot.length > 0) begin(slot);
    };
    const freed = () => {
      request.end = now;
      channel.freed(slot.shift().id, now);
      if (slot.length > 0) begin(slot);
    };
    if (freedAfter) events.push({ at: now + connect + freedAfter, happen: freed });
    for (const after of offers)
      events.push({ at: now + connect + after, happen: () => channel.offered(sent.id, {}, now) });
    if (outcome !== "refused") events.push({ at: now + connect, happen: written });
    events.push({ at: now + connect + latency, happen: ended });
  }

  function hear(report) {
    if (!("id" in report)) return notices.push(report);
    const host = hostOf(open.get(report.id) ?? assert.fail(`each ${report.id} ended twice`));
    if (report.kind === "started" || report.worker < 0) host.queued--;
    if (report.kind !== "ended") return;
    ends.push({ ...report, host: host.index, at: now });
    open.delete(report.id);
    host.open--;
    const { to } = requests.findLast(({ sent }) => sent.id === report.id) ?? {};
    if (report.outcome.kind === "again") give(host, 1);
    if (report.outcome.kind === "redirect") give(hosts[to % hosts.length], 1, true);
    refill(host);
  }

  /** A host that is due, on an address in good state, must be waiting for a slot or a lane. */
  function checkNobodyIdles() {
    const busy = [...slots].filter(([, slot]) => slot.length > 0).map(([key]) => key.split(" ").map(Number));
    for (let worker = 0; worker < workers; worker++)
      assert.ok(busy.filter(([w]) => w === worker).length <= lanes, "too many lanes");
    for (const host of hosts.filter(({ queued, unwritten }) => queued > 0 && unwritten === 0)) {
      const mine = requests.filter(({ address }) => address === host.address);
      const neighbours = hosts.filter(({ address }) => address === host.address);
      const isSpecial = host.hasQuota || mine.some(({ outcome }) => outcome === "silent" || outcome === "forbidden");
      const addressDue = ipDelay && Math.max(...mine.map(({ at, end }) => at ?? end ?? Infinity)) + ipDelay;
      if (isSpecial || dueAt(host.state, host.delay) > now || addressDue > now) continue;
      const cap = Math.min(...neighbours.map((neighbour) => neighbour.cap), workers);
      if (busy.filter(([, address]) => address === host.address).length >= cap) continue;
      for (let worker = 0; worker < cap; worker++) {
        const own = busy.filter(([w]) => w === worker);
        assert.ok(
          own.length === lanes || own.some(([, address]) => address === host.address),
          `${host.name} waits while a lane is free`,
        );
      }
    }
  }

  for (const host of hosts) refill(host);
  for (let step = 0; ; step++) {
    assert.ok(step < 200_000, "it ends");
    const { starts, reports, wakeAt } = channel.advance(now);
    for (const sent of starts) {
      const key = `${sent.worker} ${sent.address}`;
      const slot = slots.get(key) ?? slots.set(key, []).get(key);
      if (sent.paced) hostOf(sent).unwritten++;
      if (slot.push(sent) === 1) begin(slot);
    }
    reports.forEach(hear);
    if (reports.length > 0) continue;
    checkNobodyIdles();
    events.sort((a, b) => a.at - b.at);
    now = Math.min(events[0]?.at ?? Infinity, wakeAt);
    if (now === Infinity) break;
    if (events[0]?.at === now) events.shift().happen();
  }
  assert.equal(open.size + hosts.reduce((sum, { unsent }) => sum + unsent, 0), 0, "nothing is lost");
  assert.ok(channel.empty, "all state is gone");
  return { requests, ends, notices, hosts };
}

export function gapsOf(requests) {
  const times = requests.flatMap(({ at }) => at ?? []).sort((a, b) => a - b);
  return times.slice(1).map((time, index) => time - times[index]);
}

export function peakOf(requests) {
  return Math.max(
    ...requests.map(({ began }) => requests.filter((other) => other.began <= began && other.end > began).length),
  );
}
