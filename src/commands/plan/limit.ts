/** The polite limit: no downloader that keeps the delay and the cap can finish sooner. Times are in milliseconds. */

export interface Demand {
  name: string;
  address: string;
  requests: number;
  delay: number;
  /** The most requests at once to its address. */
  cap: number;
  latency: number;
  /** How long a request holds its connection after that, at a connection's own speed. */
  sending?: number;
}

export interface Bound {
  time: number;
  /** A host or an address. */
  name: string;
  cause: "delay" | "cap" | "ip-delay";
  requests: number;
}

/** The least time of each host and address, the longest first, as many as `count`. */
export function bounds(demands: Demand[], ipDelay: number, count = 1): Bound[] {
  let longest: Bound[] = [];
  const consider = (bound: Bound): void => {
    if (longest.length < count || bound.time > (longest.at(-1) as Bound).time) {
      longest = [...longest, bound].sort((a, b) => b.time - a.time).slice(0, count);
    }
  };
  const addresses = new Map<string, { requests: number; cap: number; latency: number }>();
  for (const { name, address, requests, delay, cap, latency: wait, sending = 0 } of demands) {
    const latency = wait + sending;
    const known = addresses.get(address) ?? { requests: 0, cap, latency };
    addresses.set(address, {
      requests: known.requests + requests,
      cap: Math.min(known.cap, cap),
      latency: Math.min(known.latency, latency),
    });
    consider({ name, requests, cause: "delay", time: (requests - 1) * delay + latency });
  }
  for (const [name, { requests, cap, latency }] of addresses) {
    const byCap = Math.ceil(requests / cap) * latency;
    const byDelay = (requests - 1) * ipDelay + latency;
    consider({ name, requests, cause: byDelay > byCap ? "ip-delay" : "cap", time: Math.max(byCap, byDelay) });
  }
  return longest;
}
