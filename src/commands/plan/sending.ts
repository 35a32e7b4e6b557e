/** How long files hold their connections, where each connection has a speed of its own. Times are in milliseconds. */

import type { Demand } from "./limit.js";

/**
 * Sets each demand's `sending`. `fileTime` is one file's time on one connection. An address sends `cap` files at a time,
 * and those of its last round share the workers that are left over, if they `canSplit`. What that saves is spread
 * over all rounds.
 */
export function addSending(
  demands: Demand[],
  fileTime: number,
  ipDelay: number,
  of: { files(demand: Demand): number; canSplit(demand: Demand): boolean },
): void {
  const addresses = new Map<string, { files: number; requests: number; cap: number }>();
  for (const demand of demands) {
    const { files, requests, cap } = addresses.get(demand.address) ?? { files: 0, requests: 0, cap: Infinity };
    addresses.set(demand.address, {
      files: files + of.files(demand),
      requests: requests + demand.requests,
      cap: Math.min(cap, demand.cap),
    });
  }
  for (const demand of demands) {
    const { files, requests, cap } = addresses.get(demand.address) as { files: number; requests: number; cap: number };
    const workers = of.canSplit(demand) ? cap / (files % cap || cap) : 1;
    const last = shared(fileTime, workers, Math.max(demand.delay, ipDelay));
    demand.sending = ((Math.ceil(files / cap) - 1) * fileTime + last) / Math.ceil(requests / cap);
  }
}

/** Each worker starts a `delay` after the one before, all end together, and one that would come too late stays out. */
function shared(fileTime: number, workers: number, delay: number): number {
  const useful = delay > 0 ? Math.min(workers, Math.max(1, Math.round(Math.sqrt((2 * fileTime) / delay)))) : workers;
  return fileTime / useful + ((useful - 1) * delay) / 2;
}
