// Drives admission under a fake clock, with storage in memory and a producer that keeps each host's delay.
import assert from "node:assert/strict";
import { Admission } from "../../dist/src/admission/admission.js";
import { HostStatus } from "../../dist/src/admission/storage.js";
import { dueAt, newHostState } from "../../dist/src/model/host.js";

export const START = 1e9;

function memoryStorage(hostList) {
  const records = hostList.map(({ rows }, id) => ({
    ...{ id, name: `h${id}`, rows, pending: rows, last: rows, cursor: 0, waiting: 0, elsewhere: 0 },
    ...{ status: HostStatus.idle, rank: 0, address: null },
  }));
  const states = new Map();
  let deferred = [];
  const ranked = (status, test = () => true) =>
    records.filter((record) => record.status === status && test(record)).sort((a, b) => a.rank - b.rank);
  const release = (test) => deferred.filter(test).map((entry) => Object.assign(entry, { wait: "turn" }).host);
  return {
    records,
    isEmpty: () => deferred.length === 0,
    hosts: {
      get: (id) => records[id],
      named: (name) => records[Number(name.slice(1))],
      put() {},
      ready: (limit) => ranked(HostStatus.ready).slice(0, limit),
      parked: (address, limit) => ranked(HostStatus.parked, (record) => record.address === address).slice(0, limit),
      sleeping: (until) => ({
        hosts: ranked(HostStatus.sleeping, ({ rank }) => rank <= until),
        next: ranked(HostStatus.sleeping, ({ rank }) => rank > until)[0]?.rank ?? Infinity,
      }),
    },
    states: {
      load: (ids) => ids.map((id) => structuredClone(states.get(id) ?? newHostState())),
      putSoon: () => {},
      put: (id, state) => states.set(id, structuredClone(state)),
    },
    queue: {
      take: (record, limit) =>
        Array.from({ length: Math.min(limit, record.last - record.cursor) }, () => {
          const ticket = ++record.cursor;
          const { id: sourceHost, name } = record;
          return {
            kind: "file",
            id: sourceHost * 1e6 + ticket,
            sourceHost,
            ticket,
            url: `http://${name}/${ticket}`,
            meta: hostList[sourceHost].meta,
          };
        }),
    },
    deferred: {
      put: (fetch, host, wait) => deferred.push({ fetch, host, wait }),
      take(host, limit) {
        const taken = ["hop", "turn"].flatMap((wait) =>
          deferred.filter((entry) => entry.host === host && entry.wait === wait),
        );
        deferred = deferred.filter((entry) => !taken.slice(0, limit).includes(entry));
        return taken.slice(0, limit).map(({ fetch }) => fetch);
      },
      releaseDue: (now) => ({
        hosts: release(({ wait }) => wait.until <= now),
        next: Math.min(...deferred.map(({ wait }) => wait.until ?? Infinity)),
      }),
      releaseBlocked: (host) => release((entry) => entry.host === host && entry.wait === "robots").length,
    },
  };
}

/**
 * Each host is `{ address, rows, delay, meta }`. `answer(fetch)` gives `{ latency }`, and `to` (a host's index) for a
 * redirect or `retry` (a wait) for a temporary error. Returns what was requested, and the most that was in memory.
 */
export function play({ capacity, maxHosts }, hostList, answer = () => ({})) {
  const hosts = new Map(hostList.map(({ delay = 0 }, id) => [`h${id}`, { delay }]));
  const storage = memoryStorage(hostList);
  const admission = new Admission(
    { capacity, maxHosts, perIp: 2, delay: 0, ipDelay: 0, maxWait: 600_000, hosts },
    storage,
  );
  const known = new Map();
  const seen = { requests: [], results: [], statuses: new Set(), mostHosts: 0, mostBytes: 0 };
  let now = START;
  const tell = (id, news) => {
    const states = [[id, structuredClone(known.get(id).state)]];
    admission.hear({ states, results: [], returns: [], arrivals: [], blocks: [], ...news });
  };

  function obey({ drops, refills, recalls }) {
    for (const id of drops) {
      assert.deepEqual([known.get(id).fetches, known.get(id).running], [[], undefined], "a dropped host is idle");
      known.delete(id);
    }
    for (const { host: id, fetches, first } of refills) {
      assert.equal(known.has(id), !first);
      const pin = { addresses: [String(hostList[id].address)], expires: Infinity };
      if (first) known.set(id, { state: { ...first.state, pin }, delay: hostList[id].delay ?? 0, fetches: [] });
      known.get(id).fetches.push(...fetches);
      if (first) tell(id);
    }
    for (const id of recalls) {
      tell(id, {
        returns: known
          .get(id)
          .fetches.splice(0)
          .map((fetch) => ({ host: id, fetch, due: 0 })),
      });
    }
  }

  function start(id, host) {
    const fetch = host.fetches.shift();
    const outcome = answer(fetch);
    host.state.writtenAt = now;
    host.running = { fetch, ...outcome, end: now + (outcome.latency ?? 10) };
    seen.requests.push({ host: id, at: now, fetch: fetch.id });
    if (fetch.holdsSourceBack) tell(id, { arrivals: [fetch.sourceHost] });
    fetch.holdsSourceBack = false;
  }

  function end(id, host) {
    const { fetch, to, retry } = host.running;
    host.running = undefined;
    fetch.hop = to === undefined ? undefined : `http://h${to % hostList.length}/`;
    if (fetch.hop || retry) return tell(id, { returns: [{ host: id, fetch, due: fetch.hop ? 0 : now + retry }] });
    seen.results.push(fetch.id);
    storage.records[fetch.sourceHost].pending--;
    tell(id, { results: [{ host: id }] });
  }

  for (const record of storage.records) admission.queued(record);
  for (let step = 0; now < Infinity; step++) {
    assert.ok(step < 100_000, "it ends");
    obey(admission.supply(now).supply);
    const bytes = [...known.values()]
      .flatMap(({ fetches }) => fetches)
      .reduce((sum, { meta = "" }) => sum + meta.length, 0);
    seen.mostBytes = Math.max(seen.mostBytes, bytes);
    seen.mostHosts = Math.max(seen.mostHosts, known.size);
    for (const { status } of storage.records) seen.statuses.add(Object.keys(HostStatus)[status]);
    const nextAt = ({ running, fetches, state, delay }) =>
      running?.end ?? (fetches.length > 0 ? dueAt(state, delay) : Infinity);
    for (const [id, host] of known) if (nextAt(host) <= now) (host.running ? end : start)(id, host);
    now = Math.max(now, Math.min(admission.wakeAt, ...[...known.values()].map(nextAt)));
  }
  const rows = hostList.reduce((sum, host) => sum + host.rows, 0);
  assert.deepEqual([seen.results.length, new Set(seen.results).size], [rows, rows], "each fetch has one result");
  assert.ok(admission.empty && storage.isEmpty() && known.size === 0, "all state is gone");
  for (const { status, waiting, elsewhere } of storage.records)
    assert.deepEqual([status, waiting, elsewhere], [HostStatus.idle, 0, 0]);
  return seen;
}
