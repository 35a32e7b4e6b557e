/** When the frontier commits next. */

/**
 * New rows can be handed out only once they are committed, so a `few` wait very little. Many are better committed
 * together, since each commit then rewrites many pages.
 */
const COMMIT_EVERY = { usual: 200, reading: 850, fewRows: 20, few: 1024 };

export interface CommitState {
  /** The lists have been read, and a program may still send requests. */
  read: boolean;
  open: boolean;
  /** New fetches that wait for a commit. */
  unsaved: number;
  committedAt: number;
  /** Before this moment nothing is handed out while lists are read. */
  supplyFrom: number;
}

export function commitTime({ read, open, unsaved, committedAt, supplyFrom }: CommitState): number {
  if (read && !open && unsaved > 0) return 0;
  if (!read && committedAt < supplyFrom) return supplyFrom;
  if (unsaved > 0 && unsaved < COMMIT_EVERY.few) return committedAt + COMMIT_EVERY.fewRows;
  return committedAt + (read ? COMMIT_EVERY.usual : COMMIT_EVERY.reading);
}
