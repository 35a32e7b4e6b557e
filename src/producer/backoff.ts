const LONGEST_BACKOFF = 60_000;

/** The wait before retry number `retry`, from 1. The jitter only lengthens it, by up to a quarter. */
export function backoff(retry: number, first: number, random = Math.random()): number {
  const wait = first * 2 ** Math.min(retry - 1, 40) * (1 + random / 4);
  return Math.min(wait, Math.max(LONGEST_BACKOFF, first));
}
