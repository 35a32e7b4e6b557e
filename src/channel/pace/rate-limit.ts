/**
 * Finds the rate that a host allows from its bare 429s and 503s. A refusal doubles the gap for a moment. The mean gap of the
 * good answers between two refusals is one that the host accepts, so the pace settles a little above that. From there each
 * good answer takes a step off, and the steps get smaller with each refusal that they lead to.
 */
import type { HostState } from "../../model/host.js";

/** Good answers take the doubling back: gently while no limit is known, since they are looking for it. */
const BACKOFF = { first: 250, most: 30_000, recovery: 0.9, recoveryToLimit: 0.5 };

/** With fewer good answers between them, two refusals are one. */
const LEAST_ANSWERS = 3;

const MARGIN = 1.05;

/** Where a slower pace does not make refusals rarer, they are not our pace's doing, and the steps grow again. */
const STEP = { most: 0.1, least: 0.00005, smaller: 1 / 4, larger: 32, helped: 0.8 };

/** A gap of fewer milliseconds counts as 0. */
const LEAST_GAP = 0.5;

/** `gap` is the one that the host's requests have had. */
export function refused(state: HostState, gap: number, delay: number): void {
  state.limit ??= { gap: 0, answersBefore: 0, step: STEP.most, answers: 0, elapsed: 0 };
  const { limit } = state;
  const isNew = limit.answers >= LEAST_ANSWERS;
  limit.elapsed += gap;
  if (isNew) {
    const hasHelped = limit.answers >= STEP.helped * limit.answersBefore;
    limit.step = Math.min(Math.max(limit.step * (hasHelped ? STEP.smaller : STEP.larger), STEP.least), STEP.most);
    limit.answersBefore = limit.answers;
    if (hasHelped) limit.gap = Math.min((MARGIN * limit.elapsed) / limit.answers, BACKOFF.most);
    limit.answers = limit.elapsed = 0;
  }
  const doubled = isNew ? 2 * Math.max(limit.gap, delay) : Math.max(BACKOFF.first, 2 * state.slowdown, 2 * delay);
  state.slowdown = Math.min(doubled, Math.max(BACKOFF.most, 2 * delay));
}

export function accepted(state: HostState, gap: number): void {
  const { limit } = state;
  state.slowdown *= limit?.gap ? BACKOFF.recoveryToLimit : BACKOFF.recovery;
  if (state.slowdown < LEAST_GAP) state.slowdown = 0;
  if (!limit) return;
  limit.answers++;
  limit.elapsed += gap;
  limit.gap = limit.gap < LEAST_GAP ? 0 : limit.gap * (1 - limit.step);
}
