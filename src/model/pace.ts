/** What has been learned of how fast a host may be asked. It is plain data, and times are in milliseconds. */

/** The time that a connection took to open lies between these two. */
export type RoundTrip = [least: number, most: number];

/** How long one answer took, as its worker saw it. */
export interface Timing {
  /** From the writing of the request to the last byte of the answer. */
  took: number;
  /** About how much of that was our own doing: a busy thread or core, or `--limit-rate`. */
  ownDelay: number;
  /** The network's share, where the request has opened a connection. */
  roundTrip?: RoundTrip | undefined;
}

/** The delay that a host has earned with `--min-delay`. */
export interface Earned {
  delay: number;
  /** The shortest that its server is known to have room for; 0 if there is no such bound. */
  bound: number;
  /** It has lost its pace once, and earns it back more slowly. */
  hasFallen: boolean;
  /** In place of `delay`, before and after the second request of a pair. */
  nextGap?: number | undefined;
}

/** What bare 429s and 503s have taught. */
export interface RateLimit {
  /** The gap that keeps under the limit; 0 until there were two refusals. */
  gap: number;
  /** The share of it that each good answer takes off. */
  step: number;
  /** Since the last refusal that came after good answers. */
  answers: number;
  elapsed: number;
  /** The good answers between that refusal and the one before. */
  answersBefore: number;
}

/** What the answers of one address say of its server. */
export interface ServerFacts {
  answers: number;
  /** The network's share of an answer's time, and the most that it can be. */
  roundTrip?: number | undefined;
  mostRoundTrip?: number | undefined;
  /** Running means of the server's time for an answer, and of the gap between our requests. */
  meanTime: number;
  meanGap: number;
  /** Of the logarithm of its time: what is usual, and a mean of the last few. */
  usual: { mean: number; variance: number };
  recent: number;
  /** The evidence that it has become slower, and for how much longer it counts as unwell. */
  slowing: number;
  unwellFor: number;
  /** The evidence that the second request of a pair is no slower than a single one, and than the first of its pair. */
  parallel: [single: number, first: number];
  /** For a server that answers several at once: the gap that is kept since our pace made it slower. */
  overloadGap: number;
}
