/** Shares the process's file descriptors out between threads, lanes and idle connections. */
import { readFileSync } from "node:fs";

/** Where the limit cannot be read. It is what Node gets on macOS. */
const ASSUMED_LIMIT = 10_240;

/** For the database, lists, DNS and each thread's event loop. */
const RESERVED = { base: 48, perThread: 8 };

/** Threads may take this much of the limit. While one loads its modules, it has many files open. */
const THREADS_SHARE = 0.5;

/** A socket and a file. */
const PER_LANE = 2;

/** As many as there can be hosts in memory. Only hosts that are begun and not finished have one. */
const MOST_IDLE = { least: 4096, perLane: 4 };

function descriptorLimit(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1] ?? ASSUMED_LIMIT);
  } catch {
    return ASSUMED_LIMIT;
  }
}

export function shareDescriptors(
  wanted: { workers: number; lanes: number; threads: number },
  limit = descriptorLimit(),
): { threads: number; lanes: number; idleConnections: number } {
  const { workers } = wanted;
  const mostThreads = Math.floor(((limit - RESERVED.base) * THREADS_SHARE) / RESERVED.perThread);
  const threads = Math.max(1, Math.min(wanted.threads, mostThreads));
  const available = limit - RESERVED.base - RESERVED.perThread * threads;
  const lanes = Math.max(1, Math.min(wanted.lanes, Math.floor((available * 0.8) / PER_LANE / workers)));
  const unused = Math.min(
    available - PER_LANE * lanes * workers,
    Math.max(MOST_IDLE.least, MOST_IDLE.perLane * lanes * workers),
  );
  return { threads, lanes, idleConnections: Math.max(1, Math.floor(unused / threads)) };
}
