/** Every reason for which a request is made again at no cost to its row, and how often that may happen in one run. */

const MOST_REPEATS = {
  /** It was handed back before it was written, so no server has seen it. */
  unsent: Infinity,
  /** This machine lacked a descriptor, a port or a route. If that lasts, the run halts. */
  local: Infinity,
  /** Its thread or machine is gone. One handler's crashes can take a long download with them many times. */
  lost: 64,
  /** Its thread died while a handler had its file, among others. The next time it runs alone. */
  handling: 4,
  /** The server had closed the kept-alive connection. Each worker may have such a connection. */
  stale: 32,
  /** The answer needs the lenient parser. */
  malformed: 8,
  /** The address did not connect, and the host has another. */
  address: 32,
  /** The server left a certificate out, which is fetched first. Each hop may do so. */
  issuer: 16,
  /** A redirect's target was refused after a wait. It may lose the next free worker to each of the others that wait. */
  expired: 32,
  /** Its token was refused, and may have expired. */
  token: 8,
  /** The part of the file that is on disk is of no use. */
  afresh: 4,
  /** Pieces of the file are missing, and it has not grown. */
  unfinished: 3,
  /** A cut file has left its first bytes on disk. */
  begun: 1,
} as const;

export type RepeatReason = keyof typeof MOST_REPEATS;

/** How often each has happened. */
export type Repeats = Partial<Record<RepeatReason, number>>;

/** Counts one more repeat, and returns whether it is within the bound. */
export function mayRepeat(owner: { repeats?: Repeats }, reason: RepeatReason): boolean {
  const count = (owner.repeats?.[reason] ?? 0) + 1;
  if (reason !== "unsent") owner.repeats = { ...owner.repeats, [reason]: count };
  return count <= MOST_REPEATS[reason];
}

/** A file that has grown gets its repeats back, except those that start it from nothing: it could grow again for ever. */
export function afterProgress({ afresh = 0, unfinished = 0, begun = 0 }: Repeats = {}): Repeats {
  return { afresh, unfinished, begun };
}
